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
/// `input`. From .npy, float64 and int64 are converted to the input's type if the values fit. Any
/// other difference from the input's type or shape throws.
InputFile read_input_file(std::string_view path, const Port& input,
                          const TextureOptions& image = {}, const Limits& limits = {});

/// The index of the port called `name`. Throws a message that lists the ports if there is none;
/// `kind` is "input" or "output".
size_t port_index(std::span<const Port> ports, std::string_view name, std::string_view kind);

/// The index of the model's only input, for an `argument` that names none. Throws if there are
/// more or fewer.
size_t only_input(std::span<const Port> ports, std::string_view argument,
                  std::string_view kind = "input");

struct InputArgument {
  size_t port = 0;
  std::string_view path;
};

/// Reads [NAME=]FILE. Both names and paths may hold '=', so the model's names and the files that
/// exist decide where the one ends and the other begins.
InputArgument split_input_argument(std::span<const Port> ports, std::string_view argument,
                                   std::string_view kind = "input");

/// "'obs' (float32 [batch, 4]), 'mask' (bool [batch])"
std::string describe(std::span<const Port> ports);

}  // namespace hunch::io
