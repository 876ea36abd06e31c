// Just enough OpenGL to fill a texture with a fragment shader.
#pragma once

#include "common/window.h"
#include "hunch/editor_panels.h"

/// An RGBA8 texture that can be drawn into. It lasts as long as the OpenGL context.
class Target {
 public:
  Target(int width, int height);

  /// The shader gets `size` and `time` as uniforms, and `source` as its only sampler.
  void fill(GLuint shader, float time, GLuint source = 0) const;
  /// In decibels, against another of the same size. Waits for the GPU.
  double psnr(const Target& truth) const;

  GLuint texture = 0;

 private:
  int width_;
  int height_;
  GLuint framebuffer_ = 0;
  GLuint vertex_array_ = 0;
};

GLuint make_shader(const char* fragment_source);

/// For the pictures of tensors in the editor's panels.
extern const hunch::PanelTextures panel_textures;
