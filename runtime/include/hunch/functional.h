// Builds models from expressions, so that pre- and post-processing become part of a network.
//
//   using namespace hunch::functional;
//   auto x = input("image", {hunch::DataType::float32, {"batch", 3, 224, 224}});
//   auto probs = softmax(forward(model, (x - mean) / dev)[0]);
//   hunch::Result<hunch::Model> classifier = build({x}, {{"probs", probs}});
//
// Nothing is computed here, and nothing fails until `build`: a wrong expression carries its error
// along. Expressions never change, keep alive what they are made of, and may be shared by threads
// and by any number of models.
#pragma once

#include "hunch/model.h"

namespace hunch::functional {

/// A tensor that a model will compute. Copies are cheap, and stand for the same tensor.
class Expr {
 public:
  /// An optional operand that is left out.
  Expr() = default;
  /// A constant that shares the tensor's elements.
  Expr(Tensor value);
  /// A scalar. In arithmetic, comparisons, `clip` and `where` it takes the element type of the
  /// other operands, so cast integers before you scale them. Elsewhere it is int64 or float32.
  template <std::integral T>
  Expr(T number) : Expr(of_integer(static_cast<int64_t>(number))) {}
  template <std::floating_point T>
  Expr(T number) : Expr(of_real(static_cast<double>(number))) {}

 private:
  friend struct ExprAccess;
  static Expr of_integer(int64_t number);
  static Expr of_real(double number);

  std::shared_ptr<struct ExprNode> node_;
  int index_ = 0;
};

/// The outputs of a layer or a model. Asking for one that is not there gives a wrong expression.
class Outputs {
 public:
  Expr operator[](int index) const;
  /// Finds a model's output by its name.
  Expr operator[](std::string_view name) const;

 private:
  friend struct ExprAccess;
  Expr first_;
};

Expr input(std::string name, TensorDescriptor descriptor);
/// These copy the elements: `constant({0.485f, 0.456f, 0.406f}, {3, 1, 1})`.
Expr constant(const std::vector<float>& elements, const Shape& shape);
/// An int64 vector, as layers take for shapes and axes.
Expr integers(const std::vector<int64_t>& elements);

/// A layer of any type that `layer_types()` lists: `call("LeakyRelu", {x}, {{"alpha", 0.2f}})`.
Expr call(std::string type, std::vector<Expr> inputs, std::vector<Attribute> attributes = {});
Outputs call_many(int output_count, std::string type, std::vector<Expr> inputs,
                  std::vector<Attribute> attributes = {});

/// Applies `model`, as it is now, to one expression for each of its inputs, in order.
Outputs forward(const Model& model, std::vector<Expr> inputs = {});
inline Outputs forward(const Model& model, const Expr& input) {
  return forward(model, std::vector{input});
}

struct NamedExpr {
  std::string name;
  Expr value;
};

/// A model with these ports, in this order. Reports the first wrong expression that the outputs
/// depend on, and wrong layer types and attributes. Shapes are checked by `validate` and by
/// workers.
Result<Model> build(const std::vector<Expr>& inputs, const std::vector<NamedExpr>& outputs);

// Each of these is one layer, with its meaning. Operands are broadcast.

inline Expr operator+(const Expr& a, const Expr& b) { return call("Add", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return call("Sub", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return call("Mul", {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return call("Div", {a, b}); }
inline Expr operator-(const Expr& x) { return call("Neg", {x}); }
inline Expr operator<(const Expr& a, const Expr& b) { return call("Less", {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return call("Greater", {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return call("LessOrEqual", {a, b}); }
inline Expr operator>=(const Expr& a, const Expr& b) { return call("GreaterOrEqual", {a, b}); }
inline Expr equal(const Expr& a, const Expr& b) { return call("Equal", {a, b}); }
inline Expr where(const Expr& condition, const Expr& a, const Expr& b) {
  return call("Where", {condition, a, b});
}

inline Expr abs(const Expr& x) { return call("Abs", {x}); }
inline Expr exp(const Expr& x) { return call("Exp", {x}); }
inline Expr log(const Expr& x) { return call("Log", {x}); }
inline Expr sqrt(const Expr& x) { return call("Sqrt", {x}); }
inline Expr pow(const Expr& x, const Expr& exponent) { return call("Pow", {x, exponent}); }
inline Expr minimum(const Expr& a, const Expr& b) { return call("Min", {a, b}); }
inline Expr maximum(const Expr& a, const Expr& b) { return call("Max", {a, b}); }
inline Expr clip(const Expr& x, const Expr& low, const Expr& high) {
  return call("Clip", {x, low, high});
}
inline Expr cast(const Expr& x, DataType type) {
  return call("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

inline Expr relu(const Expr& x) { return call("Relu", {x}); }
inline Expr sigmoid(const Expr& x) { return call("Sigmoid", {x}); }
inline Expr tanh(const Expr& x) { return call("Tanh", {x}); }
inline Expr softmax(const Expr& x, int64_t axis = -1) {
  return call("Softmax", {x}, {{"axis", axis}});
}
inline Expr matmul(const Expr& a, const Expr& b) { return call("MatMul", {a, b}); }

/// With no axes, these reduce over all of them.
inline Expr reduce_sum(const Expr& x, const std::vector<int64_t>& axes, bool keep_axes = false) {
  return call("ReduceSum", {x, integers(axes)}, {{"keepdims", int64_t{keep_axes}}});
}
inline Expr reduce_mean(const Expr& x, const std::vector<int64_t>& axes, bool keep_axes = false) {
  return call("ReduceMean", {x, integers(axes)}, {{"keepdims", int64_t{keep_axes}}});
}
inline Expr reduce_max(const Expr& x, const std::vector<int64_t>& axes, bool keep_axes = false) {
  return call("ReduceMax", {x, integers(axes)}, {{"keepdims", int64_t{keep_axes}}});
}
inline Expr argmax(const Expr& x, int64_t axis = -1, bool keep_axis = false) {
  return call("ArgMax", {x}, {{"axis", axis}, {"keepdims", int64_t{keep_axis}}});
}

/// An extent of 0 stays as it is, and one of -1 takes the rest.
inline Expr reshape(const Expr& x, const std::vector<int64_t>& shape) {
  return call("Reshape", {x, integers(shape)});
}
inline Expr transpose(const Expr& x, const std::vector<int64_t>& order) {
  return call("Transpose", {x}, {{"perm", order}});
}
inline Expr concat(std::vector<Expr> parts, int64_t axis) {
  return call("Concat", std::move(parts), {{"axis", axis}});
}
/// From `start` to just before `end`. Negative ones count from the end.
inline Expr slice(const Expr& x, int64_t axis, int64_t start, int64_t end) {
  return call("Slice", {x, integers({start}), integers({end}), integers({axis})});
}

}  // namespace hunch::functional
