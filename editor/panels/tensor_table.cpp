#include <algorithm>
#include <cmath>

#include "editor/panels/tensor_views.h"
#include "tools/io/amounts.h"
#include "tools/io/elements.h"

namespace hunch::editor {

std::string TensorSlice::describe(int64_t element) const {
  const Shape index = io::index_of(slicing.shape, element);
  const std::string words =
      text("{} = {}", to_string(index), io::element_text(value->tensor, element));
  return labels.empty()
             ? words
             : text("{}  ({})", words, labels[static_cast<size_t>(element) % labels.size()]);
}

int64_t TensorTable::draw(const TensorSlice& slice, bool go_to_mark) {
  const Slicing& slicing = slice.slicing;
  const Tensor& tensor = slice.value->tensor;
  // A vector reads better downwards.
  const bool upright = slicing.row_axis == Slicing::none;
  const int row_axis = upright ? slicing.column_axis : slicing.row_axis;
  const int column_axis = upright ? Slicing::none : slicing.column_axis;
  const int64_t rows = slicing.extent(row_axis);
  const int64_t columns = slicing.extent(column_axis);
  const bool labelled = !slice.labels.empty() && row_axis == slicing.shape.rank() - 1;

  const ui::Rect canvas = ui::remaining_box();
  const float bar = ImGui::GetStyle().ScrollbarSize;
  const float padding = std::round(ui::scaled(6));
  const float row_height = ImGui::GetFontSize() + std::round(ui::scaled(4));
  const float gutter =
      std::round(labelled ? ui::scaled(190) : ui::width_of(text("{}", rows * 10))) + 2 * padding;
  const bool is_real = is_floating_point(tensor.data_type());
  const io::Interval& range = slice.value->statistics.range;
  const float widest = is_real
                           ? ui::width_of("-0.00012345")
                           : std::max({ui::width_of(text("{:.0f}", range.low)),
                                       ui::width_of(text("{:.0f}", range.high)),
                                       ui::width_of(text("{}", columns)), ui::width_of("false")});
  float column_width = std::ceil(widest) + 2 * padding;
  const ui::Rect body = canvas.shrunk(gutter, row_height, bar, bar);
  const auto visible_rows = static_cast<int64_t>(std::max(body.height() / row_height, 1.f));
  const auto visible_columns = static_cast<int64_t>(std::max(body.width() / column_width, 1.f));

  if (columns > visible_columns)
    column_width =
        std::max(column_width, std::floor(body.width() / static_cast<float>(visible_columns)));

  const bool clicked = compat::background_button("table", canvas.size());
  ui::observe("tensor table");
  const bool hovered = ImGui::IsItemHovered();
  const ImGuiIO& io = ImGui::GetIO();
  if (hovered) {
    (io.KeyShift ? first_column_ : first_row_) -= std::lround(io.MouseWheel * 3);
    first_column_ -= std::lround(io.MouseWheelH);
  }
  if (go_to_mark && slice.marked >= 0) {
    const Shape index = io::index_of(slicing.shape, slice.marked);
    first_row_ = row_axis == Slicing::none ? 0 : index[row_axis] - visible_rows / 2;
    first_column_ = column_axis == Slicing::none ? 0 : index[column_axis] - visible_columns / 2;
  }
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(canvas.min, canvas.max, theme::canvas, ui::scaled(4));
  ui::scrollbar("rows", {{body.max.x, body.min.y}, {canvas.max.x, body.max.y}}, first_row_,
                visible_rows, rows);
  ui::scrollbar("columns", {{body.min.x, body.max.y}, {body.max.x, canvas.max.y}}, first_column_,
                visible_columns, columns);

  const int64_t shown_rows = std::min(visible_rows + 1, rows - first_row_);
  const int64_t shown_columns = std::min(visible_columns, columns - first_column_);
  const auto cell_of = [&](int64_t row, int64_t column) {
    const ImVec2 corner{body.min.x + static_cast<float>(column) * column_width,
                        body.min.y + static_cast<float>(row) * row_height};
    return ui::Rect{corner, {corner.x + column_width, corner.y + row_height}};
  };
  const auto write = [&](const ui::Rect& cell, std::string_view words, ImU32 color) {
    ui::draw_text({cell.min.x, cell.min.y + std::round(ui::scaled(2))}, words, color,
                  cell.width() - padding, 1);
  };
  list.PushClipRect(canvas.min, body.max, true);
  for (int64_t c = 0; c < shown_columns; ++c) {
    write(cell_of(-1, c), column_axis == Slicing::none ? "value" : text("{}", first_column_ + c),
          theme::dim_text);
  }
  const ColorScale scale(slice.value->statistics);
  const int64_t first = slicing.first_element({row_axis, column_axis});
  int64_t under_mouse = -1;
  for (int64_t r = 0; r < shown_rows; ++r) {
    const int64_t row = first_row_ + r;
    const ui::Rect start = cell_of(r, 0);
    write({{canvas.min.x, start.min.y}, {body.min.x, start.max.y}},
          labelled ? text("{}  {}", slice.labels[static_cast<size_t>(row)], row) : text("{}", row),
          theme::dim_text);
    for (int64_t c = 0; c < shown_columns; ++c) {
      const int64_t element = first + row * slicing.stride(row_axis) +
                              (first_column_ + c) * slicing.stride(column_axis);
      const double value = io::get_element(tensor, element);
      const ui::Rect cell = cell_of(r, c);
      const std::string words =
          is_real ? io::number_text(value) : io::element_text(tensor, element);
      list.AddRectFilled(cell.min, {cell.max.x - 1, cell.max.y - 1},
                         ui::color_of(scale(value), 64));
      write(cell, words, std::isfinite(value) ? theme::text : theme::error);
      if (element == slice.marked)
        compat::add_outline(list, cell.min, cell.max, theme::accent, 0, ui::scaled(1.5f));
      if (hovered && cell.contains(io.MousePos) && body.contains(io.MousePos))
        under_mouse = element;
      if (ui::observer())
        ui::observer()("cell " + to_string(io::index_of(slicing.shape, element)), cell, words);
    }
  }
  list.PopClipRect();
  if (under_mouse >= 0) ui::show_tip(slice.describe(under_mouse));
  return clicked ? under_mouse : -1;
}

}  // namespace hunch::editor
