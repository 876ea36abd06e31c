// OpenGL textures as a worker's inputs and outputs, on any back end.
//
//   auto scene = hunch::GlTexture::wrap(context, glfwGetProcAddress, scene_texture);
//   auto shown = hunch::GlTexture::wrap(context, glfwGetProcAddress, shown_texture);
//   or_exit(shown->receive(worker, "upscaled"));
//   ...
//   if (worker.idle()) {
//     or_exit(scene->feed(worker, "image"));
//     or_exit(worker.schedule());
//   }
//   if (worker.step(2ms) == hunch::Progress::done) or_exit(shown->present());
//
// With `OpenClOptions::share_with_opengl` and a driver that has cl_khr_gl_sharing, the pixels never
// leave the device. Otherwise they pass through a pixel buffer. Every call, and the destructor,
// needs the texture's OpenGL 3.3 context to be current, and leaves its bindings as they were. Each
// port that the texture feeds gets its own copy of the pixels.
#pragma once

#include "hunch/context.h"
#include "hunch/texture.h"
#include "hunch/xlib_names.h"

namespace hunch {

using GlFunction = void (*)();
using GlLoader = GlFunction (*)(const char* name);

class GlTexture {
 public:
  /// Level 0 of a GL_TEXTURE_2D of format R8, RGBA8, SRGB8_ALPHA8, RGBA16F or RGBA32F. If its size
  /// or format changes, calls fail until it is wrapped again. Row 0 comes first, so a rendered
  /// frame wants `TextureOptions::flip_y`. The float formats are linear and the others sRGB, unless
  /// the options give an `image_space`.
  static Result<GlTexture> wrap(const Context& context, GlLoader loader, uint32_t texture);
  GlTexture(GlTexture&& other) noexcept;
  GlTexture& operator=(GlTexture&& other) noexcept;
  ~GlTexture();

  /// Whether `opencl` workers reach it without a copy through the CPU's memory.
  bool shared() const;

  /// Starts to copy the texture as it is now, for the next `feed`, which then need not wait for the
  /// GPU. Optional.
  Status capture();
  /// Sets an idle worker's input to the captured pixels, or else to the present ones. The game may
  /// go on drawing into the texture. Here and in `receive`, `options` override the port's.
  Result<ImageMapping> feed(Worker& worker, Binding input, const TextureOptions& options = {});

  /// Makes every later run convert the output for this texture. The worker must be idle.
  Status receive(Worker& worker, Binding output, const TextureOptions& options = {});
  /// Puts the result into the texture. Call it after a run has finished, and before the next
  /// starts.
  Status present();

 private:
  explicit GlTexture(std::unique_ptr<class GlTextureState> state);
  std::unique_ptr<class GlTextureState> state_;
};

}  // namespace hunch
