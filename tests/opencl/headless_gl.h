// OpenGL for tests.
#pragma once

#include "base/failure.h"
#include "hunch/opengl.h"
#include "platform/library.h"

namespace hunch::test {

using PixelBytes = std::vector<uint8_t>;

/// A current OpenGL context with no window, from Mesa's EGL.
class HeadlessGl {
 public:
  static constexpr int side = 6;  // of its textures

  static GlFunction load(const char* name) {
    return function<GlFunction, const char*>("eglGetProcAddress")(name);
  }

  static bool start() {
    if (!guarded([] { return load_library("libEGL.so.1"); })) return false;
    constexpr unsigned surfaceless = 0x31DD;
    constexpr unsigned opengl = 0x30A2;
    void* const display = function<void*, unsigned, void*, void*>("eglGetPlatformDisplay")(
        surfaceless, nullptr, nullptr);
    if (!function<unsigned, void*, int*, int*>("eglInitialize")(display, nullptr, nullptr))
      return false;
    function<unsigned, unsigned>("eglBindAPI")(opengl);
    void* const context = function<void*, void*, void*, void*, int*>("eglCreateContext")(
        display, nullptr, nullptr, nullptr);
    return context && function<unsigned, void*, void*, void*, void*>("eglMakeCurrent")(
                          display, nullptr, nullptr, context);
  }

  template <class... Arguments>
  static void call(const char* name, Arguments... arguments) {
    reinterpret_cast<void (*)(Arguments...)>(load(name))(arguments...);
  }

  static uint32_t texture(const PixelBytes& bytes, int format = 0x8058) {
    uint32_t name = 0;
    call("glGenTextures", 1, &name);
    draw(name, bytes, format);
    return name;
  }
  static void draw(uint32_t name, const PixelBytes& bytes, int format = 0x8058) {
    call("glBindTexture", texture_2d, name);
    call("glTexImage2D", texture_2d, 0, format, side, side, 0, rgba, unsigned_byte, bytes.data());
  }
  static PixelBytes pixels(uint32_t name) {
    PixelBytes bytes(size_t{side} * side * 4);
    call("glBindTexture", texture_2d, name);
    call("glGetTexImage", texture_2d, 0, rgba, unsigned_byte, bytes.data());
    return bytes;
  }

 private:
  static constexpr unsigned texture_2d = 0x0DE1;
  static constexpr unsigned rgba = 0x1908;
  static constexpr unsigned unsigned_byte = 0x1401;

  template <class Result, class... Arguments>
  static auto function(const char* name) -> Result (*)(Arguments...) {
    return reinterpret_cast<Result (*)(Arguments...)>(
        find_symbol(load_library("libEGL.so.1"), name));
  }
};

}  // namespace hunch::test
