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

  /// Without gaps.
  MutableImageView view(void* data) const { return {data, width_, height_, format_}; }
  size_t size_bytes() const;

  void start_reading();
  /// Of the latest `start_reading`, and waits for that.
  void read(void* target);
  void write(const void* source);
  /// Waits until OpenGL has done all that it was given.
  void finish() const;

 private:
  struct Functions;
  class Scope;

  std::unique_ptr<Functions> gl_;
  uint32_t texture_;
  int width_ = 0;
  int height_ = 0;
  PixelFormat format_ = PixelFormat::rgba8;
  uint32_t channels_ = 0;
  uint32_t type_ = 0;
  uint32_t buffers_[2] = {};  // for reading, and for writing
};

}  // namespace hunch
