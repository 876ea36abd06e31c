// A temporary folder in which tests run the built command, and files to give it.
#pragma once

#include <doctest/doctest.h>

#include <vector>

#include "base/failure.h"
#include "support/onnx_writer.h"
#include "support/temporary_folder.h"
#include "tools/io/files.h"

namespace hunch::test {

using Words = std::vector<std::string>;

struct Outcome {
  int status = -1;
  std::string out;
  std::string err;
};

class Sandbox : public TemporaryFolder {
 public:
  /// Names are relative to the folder.
  void write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;
  bool exists(std::string_view name) const;

  Outcome hunch(const Words& arguments) const;
  /// Requires exit status 0, and returns standard output.
  std::string succeeds(const Words& arguments) const;
  /// Checks the status, and that standard error holds each of `causes`.
  Outcome fails(int status, const Words& arguments, const Words& causes) const;
};

void check_contains(const std::string& found, const Words& parts);

/// The message of the Failure that `body` throws.
template <class Body>
std::string error_of(Body body) {
  const auto result = guarded(body);
  return result ? "no error" : result.error().message;
}

template <class T>
Tensor tensor_of(const Shape& shape, const std::vector<T>& values) {
  return unwrap(Tensor::copy_of({values.data(), shape}));
}

template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  return {tensor.as<T>().begin(), tensor.as<T>().end()};
}

/// The content of a .npy file.
std::string npy(const Tensor& tensor);

/// sum = a + b and difference = a - b, all float32 [batch, 2].
std::string sum_model();
/// y = x [1, 64] times the 64 x 64 float32 weights in the file "weights.bin".
std::string external_model();
/// That file, with `gain` on the diagonal.
std::string diagonal_weights(float gain);
/// y = Relu(x).
std::string relu_model(const TensorDescriptor& x);

}  // namespace hunch::test
