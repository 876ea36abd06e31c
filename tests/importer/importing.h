// Shorthand for the importer's tests.
#pragma once

#include <doctest/doctest.h>

#include "base/failure.h"
#include "hunch/import.h"
#include "support/onnx_writer.h"
#include "support/run_layer.h"

namespace hunch::test {

inline constexpr ErrorCode invalid = ErrorCode::invalid_model;
inline constexpr ErrorCode unsupported = ErrorCode::unsupported;

using Floats = std::vector<float>;
using Ints = std::vector<int64_t>;

template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  return {tensor.as<T>().begin(), tensor.as<T>().end()};
}

/// A float32 value of any shape.
OnnxValue any_floats(std::string name);
/// A model from the float32 input "x" to the output "y".
OnnxModel x_to_y(std::vector<OnnxNode> nodes, int64_t opset = 27);

Model imported(const OnnxModel& file);

/// Checks that there is an error, and that its message holds every one of `parts`.
void check_error(const Error* error, ErrorCode code, const std::vector<std::string>& parts);
template <class T>
void check_refused(const Result<T>& result, ErrorCode code, const std::vector<std::string>& parts) {
  check_error(result ? nullptr : &result.error(), code, parts);
}
void check_refused(const OnnxModel& file, ErrorCode code, const std::vector<std::string>& parts);

/// The names of the tensors that `layer` reads, with "-" for a slot without a source: "x - w".
std::string sources_of(const Layer& layer);
/// Throws if there is no such layer.
const Layer& layer_of(const Model& model, std::string_view name);

/// Imports `file` and gives its outputs on the reference back end.
std::vector<Tensor> run(const OnnxModel& file, const std::vector<Tensor>& inputs);
void check_floats(const Tensor& found, const Shape& shape, const Floats& expected);

}  // namespace hunch::test
