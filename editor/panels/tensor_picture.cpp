#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "editor/panels/tensor_views.h"

namespace hunch::editor {
namespace {

/// Painting this many takes about a millisecond.
constexpr float most_texels = 300'000;
/// With no texture. Their corners can be counted by a 16-bit index.
constexpr float most_rectangles = 12'000;

void draw_as_rectangles(std::span<const Pixel> pixels, int columns, ImVec2 corner, float size) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const auto width = static_cast<size_t>(columns);
  for (size_t first = 0, end = 0; first < pixels.size(); first = end) {
    for (end = first + 1; end % width != 0 && pixels[end] == pixels[first];) ++end;
    if (pixels[first] == 0) continue;
    const size_t row = first / width;
    const ImVec2 at{corner.x + static_cast<float>(first % width) * size,
                    corner.y + static_cast<float>(row) * size};
    list.AddRectFilled(at, {at.x + static_cast<float>(end - first) * size, at.y + size},
                       ui::color_of(pixels[first]));
  }
}

}  // namespace

void TensorPicture::drop_texture() {
  if (texture_ != 0 && textures_.destroy) textures_.destroy(texture_, textures_.user);
  texture_ = 0;
}

void TensorPicture::steer(const Picture& picture, const ui::Box& canvas, bool hovered) {
  const ImGuiIO& io = ImGui::GetIO();
  const auto width = static_cast<double>(picture.width());
  const auto height = static_cast<double>(picture.height());
  const float margin = ui::scaled(12);
  const double closest = ui::scaled(96);
  double fit = std::min({std::max(canvas.width() - margin, 1.f) / width,
                         std::max(canvas.height() - margin, 1.f) / height, closest});
  if (fit > 4) fit = std::floor(fit);  // so that all elements are of one size
  const std::pair size(picture.width(), picture.height());
  if (std::exchange(size_, size) != size ||
      (hovered && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left))) {
    fitted_ = true;
  }
  if (fitted_) zoom_ = fit;
  if (hovered && io.MouseWheel != 0) {
    const double closer = std::clamp(zoom_ * std::pow(1.3, io.MouseWheel), fit, closest);
    left_ += (io.MousePos.x - canvas.min.x) * (1 / zoom_ - 1 / closer);
    top_ += (io.MousePos.y - canvas.min.y) * (1 / zoom_ - 1 / closer);
    zoom_ = closer;
    fitted_ = closer == fit;
  }
  if (ImGui::IsItemActive() && ImGui::IsMouseDragging(ImGuiMouseButton_Left)) {
    left_ -= io.MouseDelta.x / zoom_;
    top_ -= io.MouseDelta.y / zoom_;
  }
  const auto hold = [&](double& start, double extent, float room) {
    const double beyond = extent - room / zoom_;
    start = beyond > 0 ? std::clamp(start, 0.0, beyond) : std::round(beyond / 2 * zoom_) / zoom_;
  };
  hold(left_, width, canvas.width());
  hold(top_, height, canvas.height());
}

void TensorPicture::show(const Picture& picture, const TensorSlice& slice, PictureKind kind,
                         const ui::Box& canvas) {
  // Only what is in view is painted, at the screen's resolution if there is time for that. A
  // picture thinner than a pixel is drawn a pixel thick.
  const auto visible = [&](double start, int64_t extent, float room) {
    return static_cast<float>(
        std::clamp<double>((static_cast<double>(extent) - std::max(start, 0.0)) * zoom_, 1, room));
  };
  const ImVec2 size{visible(left_, picture.width(), canvas.width()),
                    visible(top_, picture.height(), canvas.height())};
  const ImVec2 corner{canvas.min.x + static_cast<float>(std::max(-left_, 0.0) * zoom_),
                      canvas.min.y + static_cast<float>(std::max(-top_, 0.0) * zoom_)};
  const float texel =
      std::ceil(std::sqrt(size.x * size.y / (textures_.create ? most_texels : most_rectangles)));
  const double step = texel / zoom_;
  const auto start_at = [&](double start, int64_t extent) {
    const double spare = static_cast<double>(extent) - step;
    return spare < 0 ? spare / 2 : std::max(start, 0.0);
  };
  const Raster wanted{slice.value,
                      slice.slicing,
                      kind,
                      start_at(left_, picture.width()),
                      start_at(top_, picture.height()),
                      step,
                      static_cast<int>(std::ceil(size.x / texel)),
                      static_cast<int>(std::ceil(size.y / texel))};
  if (wanted != raster_) {
    raster_ = wanted;
    pixels_.resize(static_cast<size_t>(wanted.columns) * static_cast<size_t>(wanted.rows));
    picture.paint(wanted.x, wanted.y, wanted.step, static_cast<size_t>(wanted.columns), pixels_);
    drop_texture();
    if (textures_.create) {
      texture_ = textures_.create(reinterpret_cast<const uint8_t*>(pixels_.data()), wanted.columns,
                                  wanted.rows, textures_.user);
    }
  }
  if (!textures_.create) return draw_as_rectangles(pixels_, wanted.columns, corner, texel);
  if (texture_ == 0) return;
  ImGui::GetWindowDrawList()->AddImage(compat::texture_id(texture_), corner,
                                       {corner.x + static_cast<float>(wanted.columns) * texel,
                                        corner.y + static_cast<float>(wanted.rows) * texel});
}

int64_t TensorPicture::draw(const TensorSlice& slice, PictureKind kind) {
  const ui::Box canvas = ui::remaining_box();
  const bool pressed = ImGui::InvisibleButton("picture", canvas.size());
  ui::observe("tensor picture");
  const bool hovered = ImGui::IsItemHovered();
  aspect_ = canvas.width() / canvas.height();
  const Picture picture(*slice.value, slice.slicing, kind, aspect_);
  steer(picture, canvas, hovered);

  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(canvas.min, canvas.max, theme::canvas, ui::scaled(4));
  list.PushClipRect(canvas.min, canvas.max, true);
  show(picture, slice, kind, canvas);
  const auto outline = [&](int64_t x, int64_t y, ImU32 color, float least) {
    const ImVec2 middle{
        canvas.min.x + static_cast<float>((static_cast<double>(x) + 0.5 - left_) * zoom_),
        canvas.min.y + static_cast<float>((static_cast<double>(y) + 0.5 - top_) * zoom_)};
    const float reach = std::max(static_cast<float>(zoom_), least) / 2 + 1;
    compat::add_outline(list, {middle.x - reach, middle.y - reach},
                        {middle.x + reach, middle.y + reach}, color, 0, ui::scaled(1.5f));
  };
  if (const auto place = slice.marked >= 0 ? picture.place_of(slice.marked) : std::nullopt) {
    outline(place->first, place->second, theme::text, ui::scaled(10));
  }
  std::optional<int64_t> element;
  if (const ImGuiIO& io = ImGui::GetIO(); hovered && !ui::was_dragged()) {
    const auto x = static_cast<int64_t>(std::floor(left_ + (io.MousePos.x - canvas.min.x) / zoom_));
    const auto y = static_cast<int64_t>(std::floor(top_ + (io.MousePos.y - canvas.min.y) / zoom_));
    element = picture.element_at(x, y);
    if (element && zoom_ >= 4) outline(x, y, theme::accent, 0);
  }
  list.PopClipRect();
  if (!element) return -1;
  std::string words = slice.describe(*element);
  for (int c = 1; kind == PictureKind::rgb && c < 3; ++c) {
    words += '\n' + slice.describe(*element + c * picture.channel_stride());
  }
  ui::show_tip(words);
  return pressed ? *element : -1;
}

}  // namespace hunch::editor
