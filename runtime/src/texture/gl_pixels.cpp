// The few names of OpenGL that this needs are declared here, so that building needs no header of
// it.
#include "texture/gl_pixels.h"

#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "image/checks.h"

namespace hunch {
namespace gl {
namespace {

using Enum = uint32_t;

constexpr Enum texture_binding = 0x8069;
constexpr Enum texture_width = 0x1000;
constexpr Enum texture_height = 0x1001;
constexpr Enum texture_format = 0x1003;
constexpr Enum red = 0x1903;
constexpr Enum rgba = 0x1908;
constexpr Enum unsigned_byte = 0x1401;
constexpr Enum stream_draw = 0x88E0;
constexpr Enum stream_read = 0x88E1;
constexpr Enum map_read = 1;

struct Format {
  int internal;
  PixelFormat format;
  Enum channels;
  Enum type;
};

constexpr Format formats[] = {{0x8229, PixelFormat::r8, red, unsigned_byte},
                              {red, PixelFormat::r8, red, unsigned_byte},
                              {0x8058, PixelFormat::rgba8, rgba, unsigned_byte},
                              {rgba, PixelFormat::rgba8, rgba, unsigned_byte},
                              {0x8C43, PixelFormat::rgba8, rgba, unsigned_byte},
                              {0x881A, PixelFormat::rgba16f, rgba, 0x140B},
                              {0x8814, PixelFormat::rgba32f, rgba, 0x1406}};

/// Packing is reading from OpenGL.
struct Way {
  Enum buffer;
  Enum binding;
  Enum settings[5];  // swap bytes, row length, skip rows, skip pixels, alignment
};

constexpr Way pack = {0x88EB, 0x88ED, {0x0D00, 0x0D02, 0x0D03, 0x0D04, 0x0D05}};
constexpr Way unpack = {0x88EC, 0x88EF, {0x0CF0, 0x0CF2, 0x0CF3, 0x0CF4, 0x0CF5}};
constexpr int dense_settings[] = {0, 0, 0, 0, 1};

#ifdef _WIN32
#define HUNCH_GL_CALL __stdcall
#else
#define HUNCH_GL_CALL
#endif

template <class Result, class... Arguments>
struct Function {
  Function(GlLoader loader, const char* name)
      : call(reinterpret_cast<decltype(call)>(loader(name))) {
    if (!call) fail(ErrorCode::unsupported, "OpenGL lacks {}; is a 3.3 context current?", name);
  }
  Result operator()(Arguments... arguments) const { return call(arguments...); }

  Result(HUNCH_GL_CALL* call)(Arguments...);
};

}  // namespace
}  // namespace gl

struct GlPixels::Functions {
  template <class... Types>
  using F = gl::Function<Types...>;
  using Enum = gl::Enum;

  GlLoader loader;
  F<void, Enum, int*> get_integer{loader, "glGetIntegerv"};
  F<uint8_t, uint32_t> is_texture{loader, "glIsTexture"};
  F<void, Enum, uint32_t> bind_texture{loader, "glBindTexture"};
  F<void, Enum, int, Enum, int*> get_level{loader, "glGetTexLevelParameteriv"};
  F<void, Enum, int, Enum, Enum, void*> get_image{loader, "glGetTexImage"};
  F<void, Enum, int, int, int, int, int, Enum, Enum, const void*> set_image{loader,
                                                                            "glTexSubImage2D"};
  F<void, Enum, int> pixel_store{loader, "glPixelStorei"};
  F<void, int, uint32_t*> make_buffers{loader, "glGenBuffers"};
  F<void, int, const uint32_t*> delete_buffers{loader, "glDeleteBuffers"};
  F<void, Enum, uint32_t> bind_buffer{loader, "glBindBuffer"};
  F<void, Enum, ptrdiff_t, const void*, Enum> buffer_data{loader, "glBufferData"};
  F<void*, Enum, ptrdiff_t, ptrdiff_t, Enum> map_buffer{loader, "glMapBufferRange"};
  F<uint8_t, Enum> unmap_buffer{loader, "glUnmapBuffer"};
  F<void> finish{loader, "glFinish"};

  int integer(Enum name) const {
    int value = 0;
    get_integer(name, &value);
    return value;
  }
};

/// Binds the texture and a pixel buffer, with dense rows, for as long as it lives.
class GlPixels::Scope {
 public:
  Scope(const GlPixels& owner, const gl::Way& way, uint32_t buffer)
      : gl_(*owner.gl_),
        way_(way),
        texture_(gl_.integer(gl::texture_binding)),
        buffer_(gl_.integer(way.binding)) {
    gl_.bind_texture(texture_2d, owner.texture_);
    gl_.bind_buffer(way.buffer, buffer);
    for (size_t i = 0; i < std::size(settings_); ++i) {
      settings_[i] = gl_.integer(way.settings[i]);
      gl_.pixel_store(way.settings[i], gl::dense_settings[i]);
    }
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    for (size_t i = 0; i < std::size(settings_); ++i)
      gl_.pixel_store(way_.settings[i], settings_[i]);
    gl_.bind_buffer(way_.buffer, static_cast<uint32_t>(buffer_));
    gl_.bind_texture(texture_2d, static_cast<uint32_t>(texture_));
  }

 private:
  const Functions& gl_;
  const gl::Way& way_;
  int texture_;
  int buffer_;
  int settings_[5] = {};
};

GlPixels::GlPixels(GlLoader loader, uint32_t texture) : texture_(texture) {
  if (!loader) fail(ErrorCode::invalid_argument, "the OpenGL loader is null");
  gl_ = std::make_unique<Functions>(Functions{loader});
  const auto [width, height, internal] = level_ = read_level();
  require_argument(width > 0 && height > 0,
                   "{} is no 2-D texture with pixels in the current OpenGL context", texture);
  const gl::Format* found = std::ranges::find(gl::formats, internal, &gl::Format::internal);
  require_supported(
      found != std::end(gl::formats),
      "texture {} should be R8, RGBA8, SRGB8_ALPHA8, RGBA16F or RGBA32F, but has format {:#x}",
      texture, internal);
  format_ = found->format;
  channels_ = found->channels;
  type_ = found->type;
  gl_->make_buffers(2, buffers_);
}

GlPixels::~GlPixels() { gl_->delete_buffers(2, buffers_); }

GlPixels::Level GlPixels::read_level() const {
  Level level;
  if (!gl_->is_texture(texture_)) return level;
  const Scope scope(*this, gl::pack, 0);
  if (static_cast<uint32_t>(gl_->integer(gl::texture_binding)) != texture_) return level;
  gl_->get_level(texture_2d, 0, gl::texture_width, &level.width);
  gl_->get_level(texture_2d, 0, gl::texture_height, &level.height);
  gl_->get_level(texture_2d, 0, gl::texture_format, &level.format);
  return level;
}

void GlPixels::check_unchanged() const {
  const Level now = read_level();
  if (now == level_) return;
  fail(ErrorCode::invalid_state,
       "texture {} was {}x{} of format {:#x}, and is now {}x{} of format {:#x}: wrap it again",
       texture_, level_.width, level_.height, level_.format, now.width, now.height, now.format);
}

size_t GlPixels::size_bytes() const {
  return row_pitch(view(nullptr)) * static_cast<size_t>(level_.height);
}

void GlPixels::start_reading() {
  const Scope scope(*this, gl::pack, buffers_[0]);
  gl_->buffer_data(gl::pack.buffer, static_cast<ptrdiff_t>(size_bytes()), nullptr, gl::stream_read);
  gl_->get_image(texture_2d, 0, channels_, type_, nullptr);
}

void GlPixels::read(void* target) {
  const Scope scope(*this, gl::pack, buffers_[0]);
  const void* mapped =
      gl_->map_buffer(gl::pack.buffer, 0, static_cast<ptrdiff_t>(size_bytes()), gl::map_read);
  if (mapped) std::memcpy(target, mapped, size_bytes());
  if (!mapped || !gl_->unmap_buffer(gl::pack.buffer)) {
    fail(ErrorCode::device, "OpenGL could not give the pixels of texture {}", texture_);
  }
}

void GlPixels::write(const void* source) {
  const Scope scope(*this, gl::unpack, buffers_[1]);
  // New storage each time, so that the driver need not wait for the upload before.
  gl_->buffer_data(gl::unpack.buffer, static_cast<ptrdiff_t>(size_bytes()), source,
                   gl::stream_draw);
  gl_->set_image(texture_2d, 0, 0, 0, level_.width, level_.height, channels_, type_, nullptr);
}

void GlPixels::finish() const { gl_->finish(); }

}  // namespace hunch
