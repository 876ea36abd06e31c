// Two runs on the same inputs, tensor by tensor.
#pragma once

#include "editor/document/capture.h"

namespace hunch::editor {

/// What to compare with.
struct Rival {
  std::string label;
  Backend backend = Backend::reference;
  /// Makes its model from this one, on a job's thread. Without it, the model is the same.
  std::function<Model(const Model&)> make_model{};
};

struct Difference {
  const OutputSlot* tensor = nullptr;
  /// Infinite if the shapes differ, or if only one of two elements is NaN or infinite.
  double largest = 0;
  /// `largest`, divided by the largest finite magnitude in the two tensors.
  double relative = 0;
  double root_mean_square = 0;
  int64_t worst_element = -1;
  std::string note{};  // how the shapes differ
};

/// The two must be of one shape.
Difference difference_between(const TensorView& a, const TensorView& b);

struct Comparison {
  /// The first row whose relative error is above `tolerance`, or null.
  const Difference* first_beyond(double tolerance) const;
  /// The rival's tensor for one of `own`: that of the same output, or of the same name. Null if it
  /// has none.
  const OutputSlot* match(const Outline& own, const OutputSlot& tensor) const;

  std::string label;
  Subject rival;
  std::vector<Difference> rows;  // in the outline's order
  /// Tensors that the rival lacks, or has in a type that cannot be compared.
  size_t unmatched = 0;
};

/// Throws if the rival cannot be made or run, or the two have no tensor in common.
Comparison compare(const Subject& subject, const Rival& rival, EditorJob& job);

/// Makes `a` and `b`, the elements of two tensors, real values unless they are stored alike.
void to_common_units(const OutputSlot& own, Tensor& a, const OutputSlot& other, Tensor& b);

}  // namespace hunch::editor
