#include "render.h"

#include <cmath>
#include <vector>

namespace {

// Windows's headers stop at OpenGL 1.1. A game has a loader for the rest; this one looks each
// function up as it is called.
template <class Result = void, class... Arguments>
Result gl(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(glfwGetProcAddress(name))(arguments...);
}
constexpr GLenum framebuffer = 0x8d40, color_attachment = 0x8ce0, link_status = 0x8b82;
constexpr GLenum fragment_shader = 0x8b30, vertex_shader = 0x8b31;
constexpr GLint clamp_to_edge = 0x812f;

constexpr char covering_triangle[] = R"(#version 330
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); })";

GLuint make_texture(int width, int height, GLint filter, const uint8_t* pixels) {
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, clamp_to_edge);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, clamp_to_edge);
  return texture;
}

}  // namespace

const hunch::PanelTextures panel_textures{
    .create = [](const uint8_t* pixels, int width, int height, void*) -> uintptr_t {
      return make_texture(width, height, GL_NEAREST, pixels);
    },
    .destroy =
        [](uintptr_t handle, void*) {
          const auto texture = static_cast<GLuint>(handle);
          glDeleteTextures(1, &texture);
        }};

GLuint make_shader(const char* fragment_source) {
  const auto program = gl<GLuint>("glCreateProgram");
  for (const GLenum kind : {vertex_shader, fragment_shader}) {
    const char* source = kind == vertex_shader ? covering_triangle : fragment_source;
    const auto shader = gl<GLuint>("glCreateShader", kind);
    gl("glShaderSource", shader, 1, &source, static_cast<const GLint*>(nullptr));
    gl("glCompileShader", shader);
    gl("glAttachShader", program, shader);
  }
  gl("glLinkProgram", program);
  GLint linked = 0;
  gl("glGetProgramiv", program, link_status, &linked);
  if (!linked) quit("OpenGL cannot build the sample's shaders.");
  return program;
}

Target::Target(int width, int height)
    : texture(make_texture(width, height, GL_LINEAR, nullptr)), width_(width), height_(height) {
  gl("glGenVertexArrays", 1, &vertex_array_);
  gl("glGenFramebuffers", 1, &framebuffer_);
  gl("glBindFramebuffer", framebuffer, framebuffer_);
  gl("glFramebufferTexture2D", framebuffer, color_attachment, GL_TEXTURE_2D, texture, 0);
  glClear(GL_COLOR_BUFFER_BIT);
  gl("glBindFramebuffer", framebuffer, 0);
}

void Target::fill(GLuint shader, float time, GLuint source) const {
  const auto uniform = [&](const char* name) {
    return gl<GLint>("glGetUniformLocation", shader, name);
  };
  gl("glBindFramebuffer", framebuffer, framebuffer_);
  gl("glBindVertexArray", vertex_array_);
  gl("glUseProgram", shader);
  gl("glUniform2i", uniform("size"), width_, height_);
  gl("glUniform1f", uniform("time"), time);
  glBindTexture(GL_TEXTURE_2D, source);
  glViewport(0, 0, width_, height_);
  glDrawArrays(GL_TRIANGLES, 0, 3);
  gl("glBindFramebuffer", framebuffer, 0);
}

double Target::psnr(const Target& truth) const {
  const auto read = [&](GLuint from) {
    std::vector<uint8_t> pixels(static_cast<size_t>(width_) * height_ * 4);
    glBindTexture(GL_TEXTURE_2D, from);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
    return pixels;
  };
  const std::vector<uint8_t> found = read(texture);
  const std::vector<uint8_t> expected = read(truth.texture);
  double sum = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const int error = i % 4 == 3 ? 0 : found[i] - expected[i];
    sum += error * error;
  }
  return 10 * std::log10(255.0 * 255 * 3 * width_ * height_ / sum);
}
