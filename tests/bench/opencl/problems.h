// The products that a model computes, in a form that both Hunch and CLBlast can take.
#pragma once

#include <array>
#include <variant>

#include "bench/benchmark_set.h"

namespace hunch::bench {

/// `batch` times [rows, depth] by [depth, columns].
struct MatMulProblem {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  /// The weights are known beforehand, so each side may lay them out as it likes.
  bool constant = true;
};

struct ConvProblem {
  /// CLBlast pads both ends alike.
  struct Axis {
    int64_t input = 1;
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;

    int64_t span() const { return (kernel - 1) * dilation + 1; }
    int64_t output() const { return (input + 2 * pad - span()) / stride + 1; }
  };

  int64_t images = 1;
  int64_t groups = 1;
  int64_t inputs = 1;  // these two are of one group
  int64_t outputs = 1;
  Axis y;
  Axis x;

  int64_t pixels() const { return y.output() * x.output(); }
  int64_t depth() const { return inputs * y.kernel * x.kernel; }
};

using Problem = std::variant<MatMulProblem, ConvProblem>;

/// "MatMul", "Conv" or "depthwise"
const char* kind_of(const Problem& problem);
/// Tells any two problems apart.
std::string shape_of(const Problem& problem);
double multiply_adds_of(const Problem& problem);

/// Every float32 MatMul, and Conv over one or two axes, in a run of the case.
std::vector<Problem> problems_of(const Entry& entry);

}  // namespace hunch::bench
