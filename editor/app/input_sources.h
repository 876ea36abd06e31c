// Where the values of a model's inputs come from.
#pragma once

#include "hunch/model.h"
#include "tools/io/made_up.h"

namespace hunch::editor {

struct InputSource {
  enum class Kind { random, constant, typed, file, initial_state };

  Kind kind = Kind::random;
  uint64_t seed = 0;
  std::string constant = "0";
  /// Numbers between spaces or commas, repeated until the tensor is full.
  std::string typed = "1";
  std::string path;
  TextureOptions texture;  // if the file is an image
  /// Extents between spaces or commas, if the model declares no rank.
  std::string shape = "1";
};

struct InputValue {
  Tensor tensor;
  bool is_image = false;
  std::string error;              // in place of a tensor
  TensorDescriptor descriptor{};  // the input's, with the dimensions that the settings fix
};

/// One value for each input of `model`. A dynamic dimension takes the extent that it has in a file,
/// else that in `extents`, else a guess.
std::vector<InputValue> make_inputs(const Model& model, std::span<const InputSource> sources,
                                    io::NamedExtents extents);

/// The input that a file is most likely meant for. Throws if it fits none.
size_t input_for_file(const std::string& path, std::span<const Port> inputs,
                      std::span<const InputSource> sources);

}  // namespace hunch::editor
