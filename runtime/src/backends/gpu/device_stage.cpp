#include "backends/gpu/device_stage.h"

#include <algorithm>
#include <cstring>

#include "image/checks.h"
#include "image/conversion.h"

namespace hunch::gpu {
namespace {

enum DeviceStep : size_t { step_copy_in, step_move_in, step_convert, step_move_out, step_copy_out };

/// Eight rows of a large image are about one tile of a transfer.
constexpr int64_t rows_per_tile = 8;
/// First guesses, until times have been measured.
constexpr float rows_ns = 5'000;
constexpr double conversion_group_operations = 10'000;

/// Of both planes, for NV12.
int64_t row_count(const ImageView& image) {
  return image.height + (image.format == PixelFormat::nv12 ? (image.height + 1) / 2 : 0);
}

/// The same pixels at DeviceConversion::origin(), with no gaps but what keeps NV12's planes alike.
ImageView dense_form(const ImageView& image) {
  ImageView dense{DeviceConversion::origin(), image.width, image.height, image.format};
  dense.pitch = image.format == PixelFormat::nv12 ? chroma_pitch(dense) : row_pitch(dense);
  dense.yuv = image.yuv;
  return dense;
}

size_t dense_bytes(const ImageView& image) {
  return dense_form(image).pitch * static_cast<size_t>(row_count(image));
}

/// From the first byte to the last.
size_t spanned_bytes(const ImageView& image) {
  const size_t first_plane = row_pitch(image) * static_cast<size_t>(image.height);
  if (image.format != PixelFormat::nv12)
    return first_plane - row_pitch(image) + dense_form(image).pitch;
  return first_plane + chroma_pitch(image) * static_cast<size_t>((image.height - 1) / 2) +
         dense_form(image).pitch;
}

}  // namespace

Pixels retain_pixels(const Driver& device, const DeviceImage& image, Use use) {
  using Kind = Pixels::Kind;
  Pixels pixels{.memory = device.retain(image.memory)};
  if (const std::optional<ImageView> view = device.describe_image(image.memory)) {
    pixels.kind = Kind::image;
    pixels.view = *view;
    pixels.view.data = DeviceConversion::origin();
    return pixels;
  }
  device.require_access(image.memory, use);
  pixels.kind = Kind::buffer;
  pixels.offset = image.offset;
  pixels.view = {DeviceConversion::origin(), image.width, image.height, image.format, image.pitch};
  pixels.view.yuv = image.yuv;
  check_image(pixels.view);
  const size_t room = std::min<size_t>(pixels.memory.size(), INT32_MAX);
  const size_t sample = size_of(format_info(image.format).sample);
  if (image.offset % sample != 0 || image.offset > room ||
      spanned_bytes(pixels.view) > room - image.offset) {
    fail(ErrorCode::invalid_argument,
         "the image needs {} bytes from a multiple of {}, but begins at {} in a buffer of {}",
         spanned_bytes(pixels.view), sample, image.offset, room);
  }
  return pixels;
}

/// Rows between the dense buffer and the pinned memory or the game's image.
class DeviceImageStage::Move final : public Command {
 public:
  Move(const DeviceImageStage& stage, bool inward) : stage_(stage), inward_(inward) {}

  void enqueue(const Submission& to, int64_t first, int64_t last, Event* event) const override {
    const ImageView& view = stage_.pixels_.view;
    const auto begin = static_cast<size_t>(first * rows_per_tile);
    const size_t rows =
        static_cast<size_t>(std::min(last * rows_per_tile, row_count(view))) - begin;
    const size_t pitch = dense_form(view).pitch;
    const DevicePlace dense{stage_.dense_.get(), begin * pitch};
    if (stage_.needs_host()) {
      return to.driver.transfer(inward_ ? Direction::upload : Direction::read_back, dense,
                                stage_.pinned_.data() + dense.offset, rows * pitch, event);
    }
    to.driver.copy_rows(!inward_, stage_.pixels_.memory.get(),
                        {begin, rows, static_cast<size_t>(view.width)}, dense, event);
  }

 private:
  const DeviceImageStage& stage_;
  bool inward_;
};

DeviceImageStage::DeviceImageStage(Driver& device, const Port& port, bool is_input)
    : ImageStage(port, is_input), device_(device) {
  plan_.steps.push_back({copy_rows, &copy_in_, 0, rows_ns});
  plan_.info.push_back({.is_fallback = true});
  add_command(plan_, std::make_shared<Move>(*this, true), "", rows_ns);
  add_command(plan_, conversion_, "", conversion_group_operations / device.limits().speed);
  add_command(plan_, std::make_shared<Move>(*this, false), "", rows_ns);
  plan_.steps.push_back({copy_rows, &copy_out_, 0, rows_ns});
  plan_.info.push_back({.is_fallback = true});
}

void DeviceImageStage::copy_rows(const void* args, const kernels::Env& /*env*/, int64_t first,
                                 int64_t last) {
  const auto& [stage, inward] = *static_cast<const RowCopy*>(args);
  const ImageView& view = stage->pixels_.view;
  const size_t dense_pitch = dense_form(view).pitch;
  const size_t row_bytes = row_pitch({view.data, view.width, view.height, view.format});
  auto* const data = static_cast<std::byte*>(const_cast<void*>(view.data));
  const auto height = static_cast<size_t>(view.height);
  auto* const chroma = view.chroma ? static_cast<std::byte*>(const_cast<void*>(view.chroma))
                                   : data + row_pitch(view) * height;
  const auto end = static_cast<size_t>(std::min(last * rows_per_tile, row_count(view)));
  for (auto row = static_cast<size_t>(first * rows_per_tile); row < end; ++row) {
    std::byte* const own =
        row < height ? data + row * row_pitch(view) : chroma + (row - height) * chroma_pitch(view);
    std::byte* const pinned = stage->pinned_.data() + row * dense_pitch;
    std::memcpy(inward ? pinned : own, inward ? own : pinned,
                row < height ? row_bytes : dense_pitch);
  }
}

void DeviceImageStage::make_room(const Pixels& pixels) {
  if (pixels.kind == Pixels::Kind::buffer) return;
  const size_t bytes = dense_bytes(pixels.view);
  device_.reserve(dense_, bytes);
  if (pixels.kind == Pixels::Kind::host) pinned_.reserve(device_.pinned_allocator(), bytes);
}

void DeviceImageStage::set_step(size_t index, int64_t tiles, const char* name) {
  plan_.steps[index].tiles = tiles;
  plan_.info[index].kernel = tiles > 0 ? name : "";
}

Plan& DeviceImageStage::plan_for(const Held& tensor) {
  const bool in_place = pixels_.kind == Pixels::Kind::buffer;
  const ImageView image = in_place ? pixels_.view : dense_form(pixels_.view);
  const DevicePlace place =
      in_place ? DevicePlace{pixels_.memory.get(), pixels_.offset} : DevicePlace{dense_.get()};
  const Conversion conversion =
      convert(image, {tensor.type, tensor.shape, DeviceConversion::origin()});
  const auto set_kernel = [&] {
    return conversion_->set(device_, conversion.args, is_input_ ? place : tensor.place,
                            is_input_ ? tensor.place : place);
  };
  set_step(step_convert, with_context([&] { return port_; }, set_kernel), step_name());
  plan_.info[step_convert].shape = tensor.shape;

  const int64_t tiles = in_place ? 0 : (row_count(image) + rows_per_tile - 1) / rows_per_tile;
  // A crop leaves pixels as they are, which must therefore go there and back.
  const int64_t inward = is_input_ || options_.crop != Crop() ? tiles : 0;
  const int64_t outward = is_input_ ? 0 : tiles;
  set_step(step_copy_in, needs_host() ? inward : 0, "copy pixels");
  set_step(step_move_in, inward, needs_host() ? "upload" : "copy image");
  set_step(step_move_out, outward, needs_host() ? "read back" : "copy image");
  set_step(step_copy_out, needs_host() ? outward : 0, "copy pixels");
  return plan_;
}

}  // namespace hunch::gpu
