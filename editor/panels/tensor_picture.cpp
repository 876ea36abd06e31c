#include <algorithm>
#include <cmath>

#include "editor/panels/tensor_views.h"
#include "internal.h"

namespace hunch::editor {
namespace {

/// Painting this many takes about a millisecond.
constexpr float most_texels = 300'000;
/// Without a texture, pixels are drawn as rectangles, whose corners must fit a 16-bit index.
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

void TensorPicture::Span::move(double new_zoom, float anchor, float drag, float room) {
  // A thin picture is stretched, so that there is something to see.
  new_zoom = std::max(new_zoom,
                      std::floor(std::min(ui::scaled(96), room / 2)) / static_cast<double>(extent));
  start += anchor * (1 / zoom - 1 / new_zoom) - drag / new_zoom;
  zoom = new_zoom;
  const double beyond = static_cast<double>(extent) - room / zoom;
  start = beyond > 0 ? std::clamp(start, 0.0, beyond) : std::round(beyond / 2 * zoom) / zoom;
}

void TensorPicture::steer(const Picture& picture, const ui::Rect& canvas, bool hovered) {
  const ImGuiIO& io = ImGui::GetIO();
  fitted_ |= across_.extent != picture.width() || down_.extent != picture.height() ||
             (hovered && ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left));
  across_.extent = picture.width();
  down_.extent = picture.height();
  const double closest = ui::scaled(96);
  const auto fitting = [](float room, int64_t extent) {
    return std::max(room - ui::scaled(12), 1.f) / static_cast<double>(extent);
  };
  double fit = std::min(
      {fitting(canvas.width(), across_.extent), fitting(canvas.height(), down_.extent), closest});
  if (fit > 4) fit = std::floor(fit);  // so that all elements are of one size
  if (fitted_) zoom_ = fit;
  ImVec2 anchor;
  if (hovered && io.MouseWheel != 0) {
    zoom_ = std::clamp(zoom_ * std::pow(1.3, io.MouseWheel), fit, closest);
    fitted_ = zoom_ == fit;
    anchor = {io.MousePos.x - canvas.min.x, io.MousePos.y - canvas.min.y};
  }
  const ImVec2 drag = ImGui::IsItemActive() && ui::was_dragged() ? io.MouseDelta : ImVec2();
  across_.move(zoom_, anchor.x, drag.x, canvas.width());
  down_.move(zoom_, anchor.y, drag.y, canvas.height());
}

void TensorPicture::show(const Picture& picture, const TensorSlice& slice, PictureKind kind,
                         const ui::Rect& canvas) {
  // Only what is in view is painted, at the screen's resolution if there is time for that.
  const auto visible = [](const Span& side, float room) {
    return std::max(
        std::min(static_cast<float>(static_cast<double>(side.extent) * side.zoom), room), 1.f);
  };
  const ImVec2 size{visible(across_, canvas.width()), visible(down_, canvas.height())};
  const ImVec2 corner{canvas.min.x + std::max(across_.to_canvas(0), 0.f),
                      canvas.min.y + std::max(down_.to_canvas(0), 0.f)};
  const float texel =
      std::ceil(std::sqrt(size.x * size.y / (textures_.create ? most_texels : most_rectangles)));
  const auto sampling = [&](const Span& side) {
    return Sampling{std::max(side.start, 0.0), texel / side.zoom};
  };
  const Raster wanted{slice.value,
                      slice.slicing,
                      kind,
                      sampling(across_),
                      sampling(down_),
                      static_cast<int>(std::ceil(size.x / texel)),
                      static_cast<int>(std::ceil(size.y / texel))};
  if (wanted != raster_) {
    raster_ = wanted;
    pixels_.resize(static_cast<size_t>(wanted.columns) * static_cast<size_t>(wanted.rows));
    picture.paint(wanted.x, wanted.y, static_cast<size_t>(wanted.columns), pixels_);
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
  const ui::Rect canvas = ui::remaining_box();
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
    const ImVec2 middle{canvas.min.x + across_.to_canvas(static_cast<double>(x) + 0.5),
                        canvas.min.y + down_.to_canvas(static_cast<double>(y) + 0.5)};
    const ImVec2 reach{std::max(static_cast<float>(across_.zoom), least) / 2 + 1,
                       std::max(static_cast<float>(down_.zoom), least) / 2 + 1};
    compat::add_outline(list, {middle.x - reach.x, middle.y - reach.y},
                        {middle.x + reach.x, middle.y + reach.y}, color, 0, ui::scaled(1.5f));
  };
  if (const auto place = slice.marked >= 0 ? picture.place_of(slice.marked) : std::nullopt) {
    outline(place->first, place->second, theme::text, ui::scaled(10));
  }
  std::optional<int64_t> element;
  if (const ImGuiIO& io = ImGui::GetIO(); hovered && !ui::was_dragged()) {
    const auto x =
        static_cast<int64_t>(std::floor(across_.to_picture(io.MousePos.x - canvas.min.x)));
    const auto y = static_cast<int64_t>(std::floor(down_.to_picture(io.MousePos.y - canvas.min.y)));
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
