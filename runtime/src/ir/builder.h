// Collects the buffers and nodes of one plan. Lowerings reach it through the functions of ops.h,
// and directly for constants, for values that they need while planning, and to emit a rare
// primitive.
#pragma once

#include "hunch/tensor.h"
#include "ir/node.h"

namespace hunch {

struct Sketch;

class Builder {
 public:
  explicit Builder(Sketch& sketch) : sketch_(sketch) {}

  Sketch& sketch() const { return sketch_; }
  bool wants_vector_layouts() const;

  /// A new dense buffer, whose axes lie in memory in `order`, or row-major. Every element must be
  /// written before any is read.
  Value allocate(DataType type, const Dims& shape, const std::vector<int>& order = {});
  /// [N, C, spatial...] in the layout that this back end's convolutions write.
  Value allocate_image(DataType type, const Dims& shape);

  /// Nodes that depend only on constants are computed while planning, and unused ones are dropped.
  void emit(Node node);
  template <class Params>
  void emit(Node&& node, const Params& params) {
    node.set_params(params);
    emit(std::move(node));
  }

  /// Call it before filling a list whose length the model decides. Throws past the limits.
  void expect_list(Dim count, size_t bytes_each);
  template <class T>
  std::vector<T> make_list(Dim count) {
    expect_list(count, sizeof(T));
    return std::vector<T>(static_cast<size_t>(count.planned()));
  }

  /// A tensor that outlives the Program, such as a layer's attribute. Not copied.
  Value constant(const Tensor& tensor);
  /// These copy.
  Value table(const TensorView& elements);
  template <class T>
  Value table(const std::vector<T>& elements) {
    return table({elements.data(), {static_cast<int64_t>(elements.size())}});
  }
  /// `value` converted to `type`, of rank 0.
  Value scalar(double value, DataType type);
  Value integer_scalar(int64_t value, DataType type = DataType::int64);
  /// An int64 vector that follows the Dims when the plan is rebound.
  Value sizes(const Dims& elements);
  /// The same, of rank 0.
  Value size(Dim element);

  /// Whether the elements are the same in every run.
  bool is_constant(const Value& value) const;
  /// Whether the plan is for a batch, in which each agent has its own elements of `value`.
  bool is_per_agent(const Value& value) const;

  // The elements, in row-major order, of any value. If they depend on inputs, the plan is tied to
  // those, and if they are only known mid-run, the run is split there; a lowering need not care.
  /// Of an integer or boolean value. Follows shape arithmetic, so the result stays dynamic.
  Dims dims(const Value& value);
  /// These pin what they depend on.
  std::vector<int64_t> integers(const Value& value);
  std::vector<double> reals(const Value& value);
  /// These throw unless there is exactly one element.
  Dim dim(const Value& value);
  int64_t integer(const Value& value);
  double real(const Value& value);

 private:
  Sketch& sketch_;
};

}  // namespace hunch
