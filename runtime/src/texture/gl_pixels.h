// The pixels of an OpenGL texture, read and written through pixel buffers. Every call leaves the
// context's bindings and pixel-store settings as they were.
#pragma once

#include "hunch/opengl.h"

namespace hunch {

class GlPixels {
 public:
  static constexpr uint32_t texture_2d = 0x0DE1;

  /// Throws unless `texture` is a 2-D one of a format that can be converted.
  GlPixels(GlLoader loader, uint32_t texture);
  ~GlPixels();

  /// The texture's pixels at `data`, with no gaps between rows.
  MutableImageView view(void* data) const { return {data, level_.width, level_.height, format_}; }
  size_t size_bytes() const;
  /// Throws if the texture has another size or format than it had, or is gone.
  void check_unchanged() const;

  void start_reading();
  /// Waits for the latest `start_reading`, and copies its pixels.
  void read(void* target);
  void write(const void* source);
  /// Waits until OpenGL has done all that it was given.
  void finish() const;

 private:
  struct Functions;
  class Scope;
  /// All zero for what is no 2-D texture.
  struct Level {
    int width = 0;
    int height = 0;
    int format = 0;  // OpenGL's internal one

    bool operator==(const Level& other) const = default;
  };

  Level read_level() const;

  std::unique_ptr<Functions> gl_;
  uint32_t texture_;
  Level level_;
  PixelFormat format_ = PixelFormat::rgba8;
  uint32_t channels_ = 0;
  uint32_t type_ = 0;
  uint32_t buffers_[2] = {};  // for reading, and for writing
};

}  // namespace hunch
