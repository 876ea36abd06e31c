// Cameras store pixels as the sensor lay, and say in an EXIF tag how to turn them.
#include <algorithm>

#include "internal.h"
#include "tools/io/image.h"

namespace hunch::io {
namespace {

using namespace std::string_view_literals;

std::string_view part_of(std::string_view bytes, size_t offset,
                         size_t size = std::string_view::npos) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

/// 0 past the end.
size_t number_at(std::string_view bytes, size_t offset, size_t size, bool big_endian = true) {
  const std::string_view field = part_of(bytes, offset, size);
  size_t number = 0;
  for (size_t i = 0; i < size && field.size() == size; ++i) {
    number = number << 8U | static_cast<unsigned char>(field[big_endian ? i : size - 1 - i]);
  }
  return number;
}

std::string_view exif_of_jpeg(std::string_view file) {
  constexpr std::string_view mark = "Exif\0\0"sv;
  constexpr size_t fill = 0xFF;
  constexpr size_t app1 = 0xE1;
  constexpr size_t start_of_scan = 0xDA;
  for (std::string_view rest = part_of(file, 2); rest.starts_with('\xFF');) {
    const size_t marker = number_at(rest, 1, 1);
    if (marker == start_of_scan) break;
    const size_t length = marker == fill ? 1 : 2 + number_at(rest, 2, 2);
    const std::string_view content = part_of(rest.substr(0, length), 4);
    if (marker == app1 && content.starts_with(mark)) return content.substr(mark.size());
    rest = part_of(rest, length);
  }
  return {};
}

/// A chunk is a length, a type, the content and a checksum.
std::string_view exif_of_png(std::string_view file) {
  for (std::string_view rest = part_of(file, 8); !rest.empty();) {
    const std::string_view content = part_of(rest, 8, number_at(rest, 0, 4));
    if (part_of(rest, 4, 4) == "eXIf") return content;
    rest = part_of(rest, 12 + content.size());
  }
  return {};
}

/// EXIF is laid out as a TIFF file, whose first directory is about the main image.
int orientation_in(std::string_view exif) {
  constexpr size_t orientation_tag = 0x112;
  constexpr size_t entry_size = 12;
  constexpr size_t long_type = 4;
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) return 1;
  const std::string_view directory = part_of(exif, number_at(exif, 4, 4, big_endian));
  for (size_t i = 0, count = number_at(directory, 0, 2, big_endian); i < count; ++i) {
    const std::string_view entry = part_of(directory, 2 + i * entry_size, entry_size);
    if (number_at(entry, 0, 2, big_endian) != orientation_tag) continue;
    const size_t size = number_at(entry, 2, 2, big_endian) == long_type ? 4 : 2;
    const size_t value = number_at(entry, 8, size, big_endian);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace

int exif_orientation(std::span<const std::byte> bytes) {
  const std::string_view file = as_text(bytes);
  if (file.starts_with("\xFF\xD8")) return orientation_in(exif_of_jpeg(file));
  return file.starts_with("\x89PNG") ? orientation_in(exif_of_png(file)) : 1;
}

Image upright(Image stored, int orientation) {
  if (orientation == 1) return stored;
  const bool swaps_axes = orientation >= 5;
  // Whether the stored image is read from its right, and from its bottom.
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image image{stored.width, stored.height, stored.channels, {}};
  if (swaps_axes) std::swap(image.width, image.height);
  image.samples.reserve(stored.samples.size());
  for (int64_t row = 0; row < image.height; ++row) {
    for (int64_t column = 0; column < image.width; ++column) {
      int64_t x = swaps_axes ? row : column;
      int64_t y = swaps_axes ? column : row;
      if (from_right) x = stored.width - 1 - x;
      if (from_bottom) y = stored.height - 1 - y;
      const auto pixel = stored.samples.begin() + (y * stored.width + x) * stored.channels;
      image.samples.insert(image.samples.end(), pixel, pixel + stored.channels);
    }
  }
  return image;
}

}  // namespace hunch::io
