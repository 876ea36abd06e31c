// The products, windows and recurrences of ops.h.
#include <algorithm>

#include "base/failure.h"
#include "ir/ops.h"
#include "ir/quantized.h"
#include "ir/sketch.h"

namespace hunch {
namespace {

/// Keeps every product of window sizes and coordinates far from overflow.
constexpr int64_t max_window_size = int64_t{1} << 24;

void check_fits(bool fits, const char* what, const Value& a, const Value& b) {
  if (!fits || a.type != b.type) {
    fail(ErrorCode::invalid_model, "{}: {} and {} do not fit", what, to_string(a), to_string(b));
  }
}

void check_real(const Value& value) {
  if (!is_floating_point(value.type)) {
    fail(ErrorCode::invalid_model, "expected floating point, but found {}", to_string(value));
  }
}

Dims leading(const Dims& dims, int dropped) { return {dims.begin(), dims.end() - dropped}; }

Dims extended(Dims dims, const Dims& more) {
  dims.insert(dims.end(), more.begin(), more.end());
  return dims;
}

int64_t tap_count(const WindowShape& window) {
  return product(Dims(window.kernel.begin(), window.kernel.end())).planned();
}

kernels::Window make_window(const Value& data, const WindowShape& shape) {
  const size_t rank = shape.kernel.size();
  if (rank == 0 || rank > kernels::max_window_dims || data.shape.size() != rank + 2 ||
      shape.strides.size() != rank || shape.dilations.size() != rank ||
      shape.pads_before.size() != rank || shape.pads_after.size() != rank) {
    fail(ErrorCode::invalid_model, "a window over {} axes does not fit {}", rank, to_string(data));
  }
  kernels::Window window{static_cast<int64_t>(rank)};
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto [least, most] =
        std::minmax({shape.kernel[axis], shape.strides[axis], shape.dilations[axis]});
    const Dim pad = max(max(shape.pads_before[axis], -shape.pads_before[axis]),
                        max(shape.pads_after[axis], -shape.pads_after[axis]));
    if (least < 1 || most > max_window_size || pad > max_window_size) {
      fail(ErrorCode::invalid_model,
           "kernel [{}], strides [{}], dilations [{}] and pads {} are not all in range, 1 to {}",
           join(shape.kernel), join(shape.strides), join(shape.dilations),
           to_string(extended(shape.pads_before, shape.pads_after)), max_window_size);
    }
    window.kernel[axis] = shape.kernel[axis];
    window.stride[axis] = shape.strides[axis];
    window.dilation[axis] = shape.dilations[axis];
  }
  // Padding takes no memory, but a kernel visits it, and cannot pause inside a window.
  const int64_t pixels = product(std::span(data.shape).subspan(2)).planned();
  if (tap_count(shape) > std::max(pixels, max_window_size)) {
    fail(ErrorCode::limit_exceeded,
         "the kernel [{}] is larger than {}, and has more than {} places", join(shape.kernel),
         to_string(data), max_window_size);
  }
  return window;
}

int64_t rough_product(Dim a, Dim b) {
  return static_cast<int64_t>(
      std::min(static_cast<double>(a.planned()) * static_cast<double>(b.planned()), 1e18));
}

/// `value`, copied if need be so that tuned kernels find its last axis contiguous.
Value with_rows(const Value& value) {
  if (!value || !value.builder->wants_vector_layouts() || value.is_contiguous(-1)) return value;
  return copy(value);
}

/// Whether there are many products of matrices too small to fill a vector, as in skinning.
bool is_many_and_tiny(const Value& a, const Value& b, const Dims& batch) {
  const int64_t lanes = a.builder->sketch().prefers.lanes;
  const Dim depth = a.dim(-1);
  const int64_t results = a.dim(-2).planned() * b.dim(-1).planned();
  return lanes > 0 && a.type == DataType::float32 && depth.is_static() && !depth.is(0) &&
         depth.planned() <= 8 && results <= 16 && b.dim(-1).planned() <= 4 &&
         without_repeats(b, 2).count().planned() >= 64 * (depth * b.dim(-1)).planned() &&
         batch.size() + 3 <= kernels::max_dims && !is_dequantized(a);
}

/// With the batch along the vector, each term is one multiplication in a Map.
Value multiply_across_batch(const Value& a, const Value& b, const Dims& batch) {
  const auto batch_last = [&](const Value& matrices) {
    const Value all = broadcast_to(matrices, extended(batch, {matrices.dim(-2), matrices.dim(-1)}));
    std::vector<int> order = all_axes(all.rank());
    std::rotate(order.begin(), order.end() - 2, order.end());
    return broadcast_to(hunch::copy(without_repeats(all), order), all.shape);
  };
  const Value left = batch_last(a);
  const Value right = batch_last(b);
  const int rows = left.rank() - 2;
  Value sum;
  for (int64_t k = 0; k < a.dim(-1).planned(); ++k) {
    const Value term = slice(left, rows + 1, k, 1) * slice(right, rows, k, 1);
    sum = sum ? sum + term : term;
  }
  return sum;
}

}  // namespace

Value matmul(const Value& a, const Value& b, const Value& bias) {
  check_fits(a.rank() >= 2 && b.rank() >= 2 && a.dim(-1) == b.dim(-2), "matrix product", a, b);
  // Kernels have one bias for all rows, and the rows may be different agents'.
  if (a.builder->is_per_agent(bias)) return matmul(a, b) + broadcast_to(bias, {b.dim(-1)});
  const Dims batch = broadcast_shapes(leading(a.shape, 2), leading(b.shape, 2));
  if (!bias && is_many_and_tiny(a, b, batch)) return multiply_across_batch(a, b, batch);
  Value result = a.builder->allocate(a.type, extended(batch, {a.dim(-2), b.dim(-1)}));
  if (bias) check_fits(true, "bias", bias, result);
  a.builder->emit({.primitive = &kernels::matmul,
                   .inputs = {broadcast_to(a, extended(batch, {a.dim(-2), a.dim(-1)})),
                              broadcast_to(b, extended(batch, {b.dim(-2), b.dim(-1)})),
                              bias ? broadcast_to(bias, {b.dim(-1)}) : bias,
                              {},
                              {}},
                   .outputs = {result},
                   .units = result.count(),
                   .unit_cost = 4 + a.dim(-1).planned() / 4,
                   .multiply_adds = rough_product(result.count(), a.dim(-1))});
  return result;
}

Value allocate_result(const Value& data, const Dims& shape, Reads reads) {
  const bool per_channel = reads == Reads::one_channel;
  Builder& builder = *data.builder;
  Sketch& sketch = builder.sketch();
  const int64_t lanes = sketch.prefers.lanes;
  // Integer kernels write channels-last.
  if (lanes == 0 || sketch.buffer(data).type != DataType::float32 || is_dequantized(data) ||
      product(std::span(shape).subspan(2)).planned() < lanes) {
    return builder.allocate_image(data.type, shape);
  }
  // With many inputs, Winograd's method wins even if a quarter of its lanes are empty.
  const int64_t channels = shape[1].planned();
  const int64_t most = per_channel ? lanes - 1 : data.dim(1).planned() < 16 ? 12 : 8;
  const bool few = channels <= most && channels % lanes != 0 &&
                   (reads != Reads::one_pixel || data.stride(-1).is(1));
  const bool stays = per_channel && data.stride(-1).is(1) && shape.back().planned() >= 24;
  return few || stays ? builder.allocate(data.type, shape)
                      : builder.allocate_image(data.type, shape);
}

void conv_into(const Value& data, const Value& weights, const Value& bias,
               const WindowShape& window, const Value& target) {
  const kernels::Window params = make_window(data, window);
  bool fits = weights.rank() == data.rank() + 1 && weights.dim(0) * weights.dim(2) == data.dim(1);
  for (int axis = 0; fits && axis < params.rank; ++axis) {
    fits = weights.dim(3 + axis) == params.kernel[axis];
  }
  check_fits(fits, "input and grouped weights", data, weights);
  check_fits(target.rank() == data.rank() && target.dim(0) == data.dim(0) &&
                 target.dim(1) == weights.dim(0) * weights.dim(1),
             "output and grouped weights", target, weights);
  if (bias) check_fits(bias.rank() == 1 && bias.dim(0) == target.dim(1), "bias", bias, target);
  data.builder->emit({.primitive = &kernels::conv,
                      .inputs = {data, weights, bias, {}, {}},
                      .outputs = {target},
                      .sizes = extended(window.pads_before, window.pads_after),
                      .units = target.count(),
                      .unit_cost = tap_count(window) * (2 + weights.dim(2).planned() / 4),
                      .multiply_adds = rough_product(target.count(),
                                                     product(std::span(weights.shape).subspan(2)))},
                     params);
}

Value pool(const Value& data, kernels::PoolOp op, const WindowShape& window, const Dims& extents,
           Value* places) {
  // The vector kernel for bytes takes neither volumes nor places, and float32 holds a byte exactly.
  if (size_of(data.type) == 1 && (places || extents.size() > 2) &&
      data.builder->wants_vector_layouts()) {
    return cast(pool(cast(data, DataType::float32), op, window, extents, places), data.type);
  }
  const kernels::PoolParams params{make_window(data, window), op};
  const Dims shape = extended({data.dim(0), data.dim(1)}, extents);
  Value result = allocate_result(data, shape, Reads::one_channel);
  check_fits(result.rank() == data.rank(), "pooling", data, result);
  Node node{.primitive = &kernels::pool,
            .inputs = {data},
            .outputs = {result},
            .sizes = extended(window.pads_before, window.pads_after),
            .units = result.count(),
            .unit_cost = 2 * tap_count(window)};
  if (places) node.outputs.push_back(*places = data.builder->allocate(DataType::int64, shape));
  data.builder->emit(std::move(node), params);
  return result;
}

std::pair<Value, Value> recurrent_into(const kernels::RecurrentParams& params,
                                       std::vector<Value> inputs, const Value& y) {
  using namespace kernels;
  Builder& builder = *y.builder;
  check_real(y);
  inputs.resize(recurrent_reset_bias + 1);
  const bool lstm = params.cell == CellKind::lstm;
  const Dim rows = y.dim(1);
  const Dim size = y.dim(2);
  const Dim columns = size * (lstm ? 4 : params.cell == CellKind::rnn ? 1 : 3);
  const std::pair<const char*, Dims> expected[] = {
      {"the projected input", {y.dim(0), rows, columns}},
      {"the recurrent weights", {size, columns}},
      {"the initial hidden state", {rows, size}},
      {"the initial cell state", {rows, size}},
      {"the sequence lengths", {rows}},
      {"the peepholes", {size * 3}},
      {"the reset bias", {size}}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    if (inputs[i].shape != expected[i].second ||
        (i != recurrent_lengths && inputs[i].type != y.type)) {
      fail(ErrorCode::invalid_model, "{} should be {} {}, but found {}", expected[i].first,
           to_string(y.type), to_string(expected[i].second), to_string(inputs[i]));
    }
    if (i != recurrent_weights && i != recurrent_lengths) inputs[i] = with_rows(inputs[i]);
  }
  const Value h = builder.allocate(y.type, {rows, size});
  const Value c = lstm ? builder.allocate(y.type, {rows, size}) : Value();
  builder.emit({.primitive = &kernels::recurrent,
                .inputs = std::move(inputs),
                .outputs = {y, h, c, builder.allocate(y.type, {columns + size})},
                .units = max(y.dim(0), 1) * rows,
                .unit_cost = (columns * (size + 16)).planned(),
                .multiply_adds = rough_product(y.count(), columns)},
               params);
  return {h, c};
}

}  // namespace hunch
