#include "tools/io/image.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "internal.h"
#include "tools/io/stb_memory.h"

namespace hunch::io {
namespace {

/// stb makes up the missing pixels of a JPEG or BMP that ends early. Feeding it through callbacks
/// shows when it asked for more than there is.
struct StbInput {
  std::string_view rest;
  bool overrun = false;

  static int read(void* user, char* data, int size) {
    StbInput& source = *static_cast<StbInput*>(user);
    const size_t count = source.rest.copy(data, static_cast<size_t>(std::max(size, 0)));
    source.rest.remove_prefix(count);
    if (size > 0 && count == 0) source.overrun = true;
    return static_cast<int>(count);
  }
  static void skip(void* user, int count) {
    std::string_view& rest = static_cast<StbInput*>(user)->rest;
    rest.remove_prefix(std::min(static_cast<size_t>(count), rest.size()));
  }
  static int at_end(void* user) { return static_cast<StbInput*>(user)->overrun ? 1 : 0; }
};

}  // namespace

bool is_image(std::span<const std::byte> bytes) {
  const std::string_view file = as_text(bytes);
  return file.starts_with("\x89PNG") || file.starts_with("\xFF\xD8\xFF") || file.starts_with("BM");
}

Image decode_image(std::span<const std::byte> bytes, const Limits& limits) {
  StbInput source{as_text(bytes)};
  const stbi_io_callbacks callbacks{StbInput::read, StbInput::skip, StbInput::at_end};
  int width = 0;
  int height = 0;
  int channels = 0;
  size_t most_bytes = 4 * bytes.size() + (size_t{1} << 20);
  // A BMP whose rows run from the top has a negative height.
  if (StbInput header = source;
      stbi_info_from_callbacks(&callbacks, &header, &width, &height, &channels) != 0) {
    check_image_size(limits, std::abs(int64_t{width}), std::abs(int64_t{height}));
    // Eight bytes a pixel, in whole JPEG blocks, in a buffer that doubles.
    most_bytes += static_cast<size_t>(20 * (std::abs(int64_t{width}) + 32) *
                                      (std::abs(int64_t{height}) + 32));
  }
  stb_memory_bound() = {most_bytes};
  const std::unique_ptr<stbi_us, void (*)(void*)> samples(
      stbi_load_16_from_callbacks(&callbacks, &source, &width, &height, &channels, 0),
      stbi_image_free);
  const bool exceeded = std::exchange(stb_memory_bound(), {}).exceeded;
  if (source.overrun) fail(ErrorCode::bad_format, "the image is truncated");
  if (!samples && exceeded) {
    fail(ErrorCode::bad_format, "the image is damaged: it holds far more than its {}x{} pixels",
         width, height);
  }
  if (!samples) {
    const char* reason = stbi_failure_reason();
    fail(ErrorCode::bad_format, "the image is damaged, truncated or unsupported: {}",
         reason != nullptr ? reason : "no reason given");
  }
  const std::string_view file = as_text(bytes);
  const bool lacks_scan = file.starts_with("\xFF\xD8") && file.find("\xFF\xDA") == file.npos;
  require_format(width > 0 && height > 0 && !lacks_scan, "the image has no pixels");
  const int64_t count = int64_t{width} * height * channels;
  return upright({width, height, channels, {samples.get(), samples.get() + count}},
                 exif_orientation(bytes));
}

std::vector<std::byte> encode_png(const Image& image) {
  // stb counts bytes in an int, in a buffer that it doubles.
  constexpr size_t most_samples = size_t{1} << 28;
  constexpr int64_t widest = int64_t{1} << 20;
  if (image.samples.empty() || image.samples.size() > most_samples || image.width > widest) {
    fail(ErrorCode::limit_exceeded, "cannot write a PNG of {}x{} pixels", image.width,
         image.height);
  }
  std::vector<uint8_t> samples(image.samples.size());
  std::ranges::transform(image.samples, samples.begin(),
                         [](uint16_t value) { return static_cast<uint8_t>((value + 128) / 257); });
  std::vector<std::byte> file;
  const auto append = [](void* user, void* data, int size) {
    auto& target = *static_cast<std::vector<std::byte>*>(user);
    const auto* begin = static_cast<const std::byte*>(data);
    target.insert(target.end(), begin, begin + size);
  };
  if (stbi_write_png_to_func(append, &file, static_cast<int>(image.width),
                             static_cast<int>(image.height), static_cast<int>(image.channels),
                             samples.data(), 0) == 0) {
    fail(ErrorCode::out_of_memory, "out of memory for a PNG");
  }
  return file;
}

}  // namespace hunch::io
