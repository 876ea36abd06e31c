#include "editor/panels/tensor_panel.h"

#include <algorithm>
#include <cmath>

#include "tools/io/amounts.h"
#include "tools/io/elements.h"

namespace hunch::editor {
namespace {

using View = TensorPanel::View;

PictureKind picture_kind(View view) {
  return view == View::rgb        ? PictureKind::rgb
         : view == View::channels ? PictureKind::channels
                                  : PictureKind::heat_map;
}

std::span<const std::string> labels_of(const Outline& outline, const OutputSlot& tensor,
                                       const Shape& shape) {
  for (const Port& port : outline.outputs) {
    if (shape.rank() > 0 && std::ssize(port.labels) == shape[shape.rank() - 1] &&
        outline.layer_of(port).input(0).source() == &tensor) {
      return port.labels;
    }
  }
  return {};
}

/// Its colours are those of the pictures, so it is their legend too.
void draw_histogram(const io::MeasuredTensor& value) {
  const io::Interval& range = value.statistics.range;
  ui::Rect box = ui::remaining_box();
  box.max.y = box.min.y + std::round(ui::scaled(58));
  ImGui::InvisibleButton("histogram", box.size());
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(box.min, box.max, theme::canvas, ui::scaled(4));
  if (range.empty()) return;
  const float margin = std::round(ui::scaled(4));
  box = box.shrunk(margin, margin, margin, margin);
  const ColorScale scale(value.statistics);
  const auto bins = static_cast<double>(value.histogram.size());
  const auto most = static_cast<double>(std::ranges::max(value.histogram));
  const float floor = box.max.y - std::round(ui::scaled(7));
  for (double bin = 0; const int64_t count : value.histogram) {
    const auto edge = [&](double at) {
      return std::round(box.min.x + box.width() * static_cast<float>(at / bins));
    };
    // The root keeps rare values visible beside a peak.
    const auto height = static_cast<float>(
        std::ceil(std::sqrt(static_cast<double>(count) / most) * (floor - box.min.y)));
    const bool hovered = ImGui::IsItemHovered() && ImGui::GetIO().MousePos.x >= edge(bin) &&
                         ImGui::GetIO().MousePos.x < edge(bin + 1);
    list.AddRectFilled({edge(bin), floor - height}, {edge(bin + 1), floor},
                       hovered ? theme::accent : theme::line);
    list.AddRectFilled({edge(bin), floor + 1}, {edge(bin + 1), box.max.y},
                       ui::color_of(scale(range.at((bin + 0.5) / bins))));
    if (hovered) {
      ui::show_tip(text("{} from {} to {}", count, io::number_text(range.at(bin / bins)),
                        io::number_text(range.at((bin + 1) / bins))));
    }
    ++bin;
  }
}

}  // namespace

void TensorPanel::follow(const Document& document, const Viewed& viewed) {
  slice_.value = viewed.value;
  if (!viewed.value) return;
  const Shape& shape = viewed.value->tensor.shape();
  const bool other_shape = shape != slice_.slicing.shape;
  if (other_shape) slice_.slicing = Slicing::natural(shape, viewed.slot->descriptor().layout());
  if (std::exchange(slot_, viewed.slot) != viewed.slot || other_shape) slice_.marked = -1;
  slice_.labels = labels_of(*document.outline(), *viewed.slot, shape);
  if (std::exchange(reveals_, document.reveals()) != document.reveals())
    go_to(document.revealed_element());
}

void TensorPanel::go_to(int64_t element) {
  if (element < 0 || element >= slice_.value->tensor.count()) return;
  slice_.marked = element;
  slice_.slicing.go_to(element);
  go_to_mark_ = true;
}

bool TensorPanel::can_show(View view) const {
  return slice_.value && slice_.value->tensor.count() > 0 &&
         Picture::can_show(slice_.slicing, picture_kind(view));
}

View TensorPanel::current_view() const {
  if (chosen_view_ && can_show(*chosen_view_)) return *chosen_view_;
  const Slicing& slicing = slice_.slicing;
  const int64_t rows = slicing.extent(slicing.row_axis);
  const int64_t columns = slicing.extent(slicing.column_axis);
  const int64_t channels = slicing.extent(slicing.channel_axis());
  if (rows * columns * channels <= 32 || !slice_.labels.empty()) return View::table;
  if (rows == 1) return View::plot;
  if (channels == 3 && std::min(rows, columns) > 8) return View::rgb;
  return channels > 1 ? View::channels : View::heat_map;
}

void TensorPanel::draw_export(const std::string& name) {
  ImGui::BeginDisabled(!slice_.value);
  if (ui::button("Export", "Write the tensor, or its picture, to a file"))
    ImGui::OpenPopup("export");
  ImGui::EndDisabled();
  if (!ImGui::BeginPopup("export")) return;
  if (ImGui::MenuItem("All elements as .npy...", nullptr, false, slice_.value != nullptr))
    exports_.npy(name, slice_.value->tensor);
  ui::observe("export npy");
  if (ImGui::MenuItem("The picture as PNG...", nullptr, false, can_show(View::heat_map))) {
    exports_.png(name, slice_, picture_kind(current_view()), picture_.aspect());
  }
  ui::observe("export png");
  ImGui::EndPopup();
}

void TensorPanel::draw_title(Document& document, const Viewed& viewed) {
  const ui::Choice views[] = {
      {"Table", "The numbers. The wheel scrolls, and with Shift sideways.", can_show(View::table)},
      {"Heat map", "One slice. The wheel zooms, a drag pans and a double click fits.",
       can_show(View::heat_map)},
      {"RGB", "Three channels as colours", can_show(View::rgb)},
      {"Channels", "A heat map for each channel", can_show(View::channels)},
      {"Plot", "One row as a line. The wheel zooms.", can_show(View::plot)}};
  const float spacing = ImGui::GetStyle().ItemSpacing.x;
  const float right = ui::remaining_box().max.x;
  const float controls =
      ui::segments_width(views) + (exports_.npy ? spacing + ui::button_width("Export") : 0);
  const std::string name = title_of(*viewed.slot);
  const std::string form = viewed.value ? io::describe(viewed.value->tensor) : "";
  const bool one_line =
      ui::remaining_box().width() > controls + ui::width_of(form) + ui::scaled(110);
  ImGui::AlignTextToFramePadding();
  ui::strong_line(name, (one_line ? controls : 0) + ui::width_of(form) + 3 * spacing);
  ui::observe("tensor name", name);
  ImGui::SameLine();
  ui::line(form, theme::dim_text);
  ui::observe("tensor form", form);
  if (one_line) {
    ImGui::SameLine();
    ImGui::SetCursorScreenPos({right - controls, ImGui::GetCursorScreenPos().y});
  }
  if (View view = current_view(); ui::choose(ui::segments, views, view)) {
    chosen_view_ = view;
    go_to_mark_ = true;
  }
  if (exports_.npy) {
    ImGui::SameLine();
    draw_export(name);
  }
  if (const Comparison* comparison = document.comparison()) {
    const ui::Choice sides[] = {{"This run"},
                                {"Other run", comparison->label.c_str()},
                                {"Difference", "This run less the other"}};
    ui::choose(ui::segments, sides, document.side);
  }
}

void TensorPanel::draw_axes() {
  Slicing& slicing = slice_.slicing;
  const View view = current_view();
  std::vector<int> long_axes;
  std::vector<std::string> names;
  for (int axis = 0; axis < slicing.shape.rank(); ++axis) {
    if (slicing.shape[axis] == 1) continue;
    long_axes.push_back(axis);
    names.push_back(text("axis {}", axis));
  }
  const auto begin_control = [](const std::string& caption, float width) {
    ui::same_line_if_fits(ui::width_of(caption) + ImGui::GetStyle().ItemInnerSpacing.x + width);
    ui::caption(caption, width, ImGui::GetStyle().ItemInnerSpacing.x);
  };
  const auto choose_axis = [&](const char* id, const char* caption, int& axis, int& other) {
    begin_control(caption, ui::button_width("axis 0") + ImGui::GetFrameHeight());
    auto chosen = static_cast<int>(std::ranges::find(long_axes, axis) - long_axes.begin());
    if (!ui::combo(id, names, chosen)) return;
    if (long_axes[static_cast<size_t>(chosen)] == other) other = axis;
    axis = long_axes[static_cast<size_t>(chosen)];
  };
  if (long_axes.size() < 2) return;
  if (view != View::plot) choose_axis("##rows", "Rows", slicing.row_axis, slicing.column_axis);
  choose_axis("##columns", view == View::plot ? "Along" : "Columns", slicing.column_axis,
              slicing.row_axis);
  for (const int axis : long_axes) {
    const bool is_channels = axis == slicing.channel_axis();
    const int64_t first = 0;
    const int64_t last = slicing.shape[axis] - (is_channels && view == View::rgb ? 3 : 1);
    if (axis == slicing.column_axis || (axis == slicing.row_axis && view != View::plot) ||
        (is_channels && view == View::channels) || last == 0) {
      continue;
    }
    begin_control(text("Axis {}", axis), ui::scaled(110));
    int64_t& index = slicing.index[axis];
    const std::string id = text("##axis {}", axis);
    ImGui::SliderScalar(id.c_str(), ImGuiDataType_S64, &index, &first, &last, nullptr,
                        ImGuiSliderFlags_AlwaysClamp);
    ui::observe(id);
    if (ImGui::IsItemHovered())
      index = std::clamp<int64_t>(index - std::lround(ImGui::GetIO().MouseWheel), 0, last);
    ui::tip(text("The slice, from 0 to {}. The wheel steps, and Ctrl+click takes a number.", last));
  }
}

void TensorPanel::draw_elements() {
  if (slice_.value->tensor.count() == 0) return ui::placeholder("It has no elements.");
  const View view = current_view();
  const int64_t clicked = view == View::table
                              ? table_.draw(slice_, std::exchange(go_to_mark_, false))
                          : view == View::plot ? plot_.draw(slice_)
                                               : picture_.draw(slice_, picture_kind(view));
  if (clicked < 0) return;
  slice_.marked = clicked;
  if (view == View::channels) slice_.slicing.go_to(clicked);  // the other views then show it
}

void TensorPanel::draw_statistics() {
  const io::Statistics& found = slice_.value->statistics;
  draw_histogram(*slice_.value);
  ui::Form form("statistics", 0.46f);
  const auto fact = [&](const char* name, const std::string& value, int64_t element,
                        ImU32 color = 0) {
    form.row(name);
    if (ui::link(value, color != 0 ? color : theme::accent, element >= 0)) go_to(element);
    ui::observe(name, value);
    if (element >= 0) ui::tip("Go to " + to_string(io::index_of(slice_.slicing.shape, element)));
  };
  const auto real = [&](double value) {
    return found.range.empty() ? "none" : io::number_text(value);
  };
  fact("Minimum", real(found.range.low), found.lowest);
  fact("Maximum", real(found.range.high), found.highest);
  fact("Mean", real(found.mean), -1);
  fact("Deviation", real(found.deviation), -1);
  fact("Zeros", text("{}", found.zeros), -1);
  fact("NaN", text("{}", found.nans), found.first_nan, theme::error);
  fact("Infinite", text("{}", found.infinities), found.first_infinity, theme::error);
}

void TensorPanel::draw(Document& document) {
  const Viewed viewed = document.viewed();
  follow(document, viewed);
  if (!viewed.slot) return ui::placeholder("Select a layer or a weight to see its tensor.");
  draw_title(document, viewed);
  if (!viewed.value) {
    return viewed.why_not.empty() ? ui::placeholder("Computing...")
                                  : ui::placeholder(viewed.why_not, theme::warning);
  }
  if (viewed.value->tensor.count() > 0) draw_axes();

  const float side = std::round(std::min(ui::scaled(176), ui::remaining_box().width() / 2));
  if (compat::begin_child("elements", {-side - ImGui::GetStyle().ItemSpacing.x, 0}, false,
                          ui::no_scrolling))
    draw_elements();
  ImGui::EndChild();
  ImGui::SameLine();
  if (compat::begin_child("summary")) {
    draw_statistics();
    if (ui::button("Find the first NaN", "Look through every tensor in the order of the run"))
      document.find_first_nan();
  }
  ImGui::EndChild();
}

}  // namespace hunch::editor
