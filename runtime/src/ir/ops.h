// The core primitives as functions of Values: the vocabulary of lowerings. Each checks its
// operands' types and shapes, and throws a Failure that the caller's layer is then named in.
#pragma once

#include "ir/builder.h"

namespace hunch {

using kernels::Fused, kernels::Op;

// Moving elements

/// A new buffer with the same elements, in `order` or row-major.
Value copy(const Value& value, const std::vector<int>& order = {});
/// Fills `target`, a view of a buffer from `allocate`, with `source` broadcast. Views filled this
/// way must not overlap. Where it can, the planner has the source's producer write there directly.
void copy_into(const Value& source, const Value& target);
/// The same, over elements that were written before and have not been read since.
void overwrite(const Value& source, const Value& target);
/// A view if possible, else a copy.
Value reshape(const Value& value, const Dims& shape);
Value concat(const std::vector<Value>& parts, int axis);
/// The bits as another type of the same size.
Value bit_cast(const Value& value, DataType type);
/// int64 [0, 1, ..., count - 1]
Value iota(Builder& builder, Dim count);

/// `indices[j]` selects along `axes[j]` of `data`.
struct Indexing {
  std::vector<int> axes;
  std::vector<Value> indices;  // integers, each broadcast to `shape`
  Dims shape;                  // of the result, or of the updates
  /// For each axis of `shape`, the axis of `data` that advances with it, or -1 if none does. Every
  /// axis of `data` is either here or in `axes`.
  std::vector<int> follows;
};

/// Carries Gather, GatherElements, GatherND and table look-ups. A negative index counts from the
/// end; one outside its axis fails the run.
Value gather(const Value& data, const Indexing& indexing);
/// A copy of `data` into which `updates` are combined, in row-major order.
Value scatter(const Value& data, const Indexing& indexing, const Value& updates,
              kernels::ScatterOp op);

// Elementwise arithmetic, with broadcasting. Write long formulas freely: chains are fused.

/// Operands have one type, apart from the boolean condition of `select`.
Value map(Op op, const std::vector<Value>& operands);
/// x * gate, where `gate` is the function of `x` that makes the product `activation`. A back end
/// with a kernel for that activation runs it in place of the whole formula.
Value gated(Fused activation, const Value& x, const Value& gate);
Value cast(const Value& value, DataType type);
/// `number` as a scalar of `value`'s type.
Value like(const Value& value, double number);

inline Value map(Op op, const Value& a) { return map(op, std::vector{a}); }
inline Value map(Op op, const Value& a, const Value& b) { return map(op, {a, b}); }
inline Value map(Op op, const Value& a, double b) { return map(op, {a, like(a, b)}); }
inline Value map(Op op, double a, const Value& b) { return map(op, {like(b, a), b}); }
inline Value select(const Value& condition, const Value& a, const Value& b) {
  return map(Op::select, {condition, a, b});
}

template <class A, class B>
concept MapOperands = std::same_as<A, Value> || std::same_as<B, Value>;

template <class A, MapOperands<A> B>
Value operator+(const A& a, const B& b) {
  return map(Op::add, a, b);
}
template <class A, MapOperands<A> B>
Value operator-(const A& a, const B& b) {
  return map(Op::sub, a, b);
}
template <class A, MapOperands<A> B>
Value operator*(const A& a, const B& b) {
  return map(Op::mul, a, b);
}
template <class A, MapOperands<A> B>
Value operator/(const A& a, const B& b) {
  return map(Op::div, a, b);
}
inline Value operator-(const Value& a) { return map(Op::neg, a); }

// Products, windows and reductions

/// [..., M, K] times [..., K, N], with the leading axes broadcast, plus an optional bias [N].
Value matmul(const Value& a, const Value& b, const Value& bias = {});

/// One entry per spatial axis. Padding may be negative.
struct WindowShape {
  std::vector<int64_t> kernel;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  Dims pads_before;
  Dims pads_after;
};

/// What an element of a Conv's or Pool's result reads.
enum class Reads { window, one_channel, one_pixel };

/// A buffer for the result of a Conv or Pool of `data`, in the layout that suits the back end.
Value allocate_result(const Value& data, const Dims& shape, Reads reads);

/// Convolves `data` [N, G * C, spatial...] with `weights` [G, M, C, kernel...] and adds an optional
/// `bias` [G * M]. `target` [N, G * M, spatial...] is a buffer from `allocate_result` or a slice of
/// one along its spatial axes; its extents say how far the window slides, and whatever the window
/// covers outside `data` counts as zero. A transposed convolution is one of these for each phase of
/// its stride, with flipped weights, into a strided slice.
void conv_into(const Value& data, const Value& weights, const Value& bias,
               const WindowShape& window, const Value& target);

/// `extents` are the result's spatial ones. With `places`, a max pool also gives the int64
/// row-major place of each maximum among the spatial axes.
Value pool(const Value& data, kernels::PoolOp op, const WindowShape& window, const Dims& extents,
           Value* places = nullptr);

/// Over distinct `axes`. Over no elements, gives the operation's identity.
Value reduce(const Value& value, kernels::ReduceOp op, const std::vector<int>& axes,
             bool keep_dims);
struct Moments {
  Value mean;  // absent without `center`, and then taken as zero
  Value variance;
};
/// They keep the reduced axes.
Moments moments(const Value& value, const std::vector<int>& axes, bool center = true);
Value softmax(const Value& value, int axis, bool log = false);
/// (x - mean) / sqrt(variance + epsilon) over the axes from `first_axis` on.
Value normalize(const Value& value, int first_axis, float epsilon, bool center = true);
/// Whether that is one kernel, in rows of at most `longest`, rather than `moments` and a Map.
bool normalizes_rows(const Value& value, int first_axis, int64_t longest = INT64_MAX);
/// The order of axes for a result that is made from `value` row by row.
std::vector<int> order_like(const Value& value);
/// Narrow integers and booleans as int32 or int64, if the back end scans and sorts only those.
Value widen_integers(const Value& value);
/// If `value` is the copy that a `reshape` made, what it copied: the same elements in row-major
/// order, under another shape. Only for a back end that prefers `rows_anywhere`.
std::optional<Value> before_reshape(const Value& value);

/// One direction of a recurrent layer. `inputs` is indexed by kernels::RecurrentInput, and absent
/// initial states are zeros. Writes `y` [T, B, H], a view of a buffer from `allocate`, and returns
/// the last h and c.
std::pair<Value, Value> recurrent_into(const kernels::RecurrentParams& params,
                                       std::vector<Value> inputs, const Value& y);

/// float32 samples, standard normal or uniform inside (0, 1), new in each run. Each index of the
/// first axis has its own stream, so an agent's samples don't depend on the others'. `salt` tells
/// calls apart: use Lowering::random_salt.
Value random(Builder& builder, const Dims& shape, bool normal, uint64_t salt);

}  // namespace hunch
