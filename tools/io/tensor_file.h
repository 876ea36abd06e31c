// A model's inputs from files.
#pragma once

#include "hunch/model.h"
#include "hunch/texture.h"

namespace hunch::io {

struct InputFile {
  Tensor tensor;
  std::optional<ImageMapping> mapping{};  // if it is an image
};

inline constexpr std::array input_extensions{".png", ".jpg", ".jpeg", ".bmp", ".npy", ".pb"};

/// Whether the file seems meant as an input, not as a model, from its first bytes and its name.
bool is_input_file(std::string_view path);

/// Reads a .npy file, an ONNX TensorProto or an image, recognised by content, as a value for
/// `input`. `image` overrides the input's texture options. Floats are quantised for a quantised
/// input. From .npy, float64 and int64 are converted to the input's type if the values fit. Any
/// other difference from the input's type or shape throws.
InputFile read_input_file(std::string_view path, const Port& input,
                          const TextureOptions& image = {}, const Limits& limits = {});

}  // namespace hunch::io
