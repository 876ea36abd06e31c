// Finds the nodes between `dequantize` and `quantize` that can work on the codes themselves.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "backends/cpu/narrow/integer_window.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/narrow/panels.h"
#include "backends/cpu/narrow/requantization.h"
#include "backends/cpu/windows.h"
#include "ir/ops.h"

namespace hunch {
namespace {

using namespace kernels;

/// Weights that are no more than this many stay in L2 as int16, which saves widening them.
constexpr int64_t max_widened_weights = 65'536;

/// From this many channels on, a patch is filled in vectors, if they are neighbours in memory.
constexpr int64_t fewest_vector_channels = 8;

/// [N, G * C, spatial...] as [N, G, y, x, C].
Value grouped_image(const Value& image, int64_t groups) {
  const Value plane = image.rank() == 3 ? insert_axis(image, 2) : image;
  return move_axis(split_axis(plane, 1, {groups, plane.dim(1) / groups}), 2, 4);
}

/// Sets the window of `integer` to that of `node`, a Conv or Pool over one or two axes.
void take_window(Node& integer, IntegerWindowParams& params, const Node& node, int64_t groups) {
  const auto [y, x] = axes_of(node);
  params.y = {y.kernel, y.stride, y.dilation};
  params.x = {x.kernel, x.stride, x.dilation};
  integer.sizes = {y.pad_before, x.pad_before};
  Value& data = integer.inputs[integer_data];
  Value& out = integer.outputs[0];
  data = grouped_image(data, groups);
  out = grouped_image(out, groups);

  // A window of one pixel that stays inside the image is a matrix product.
  const auto is_point = [&](const IntegerWindowParams::Axis& along, int i) {
    return along.kernel == 1 && integer.sizes[static_cast<size_t>(i)].is(0) &&
           (out.dim(2 + i) - 1) * along.stride < data.dim(2 + i);
  };
  params.has_window = params.op != IntegerOp::product || groups > 1 || !is_point(params.y, 0) ||
                      !is_point(params.x, 1);
  if (params.has_window) return;
  data = slice(slice(data, 2, 0, out.dim(2), params.y.stride), 3, 0, out.dim(3), params.x.stride);
  params.y = params.x = {};
  integer.sizes = {};
}

/// The sum of each column of `codes` [groups, columns, depth...], less its zero point; or none, if
/// a weight is too large for a byte product.
std::vector<double> sum_small_weights(const Value& codes, const std::vector<double>& zeros,
                                      bool saturates) {
  const Buffer& buffer = codes.builder->sketch().buffer(codes);
  const Weights::Lease lease = buffer.weights ? buffer.weights->lease() : nullptr;
  const std::byte* bytes = lease ? lease.get() : buffer.known;
  if (!bytes) return {};
  std::vector<int64_t> places = {codes.offset.planned()};
  for (int axis = 2; axis < codes.rank(); ++axis) {
    for (const int64_t place : std::exchange(places, {})) {
      for (int64_t i = 0; i < codes.dim(axis).planned(); ++i) {
        places.push_back(place + i * codes.stride(axis).planned());
      }
    }
  }
  const int flip = codes.type == DataType::int8 ? 128 : 0;
  const int64_t columns = codes.dim(1).planned();
  std::vector<double> sums;
  for (int64_t i = 0; const double zero : zeros) {
    const int64_t first =
        i / columns * codes.stride(0).planned() + i % columns * codes.stride(1).planned();
    const int middle = static_cast<int>(zero) + flip;
    int sum = 0;
    for (const int64_t place : places) {
      const int weight = (std::to_integer<int>(bytes[first + place]) ^ flip) - middle;
      if (saturates ? std::abs(weight) > max_saturating_weight : !std::in_range<int8_t>(weight)) {
        return {};
      }
      sum += weight;
    }
    sums.push_back(sum);
    ++i;
  }
  return sums;
}

/// How many taps of each `run` a product should take at a time, if its weights fit int8.
int64_t taps_together(ByteProducts kind, int64_t run) {
  const auto passes = [&](int64_t together) { return (run + together - 1) / together; };
  // With plain AVX2, four taps together take as long as three in pairs.
  const bool quads_lose = kind == ByteProducts::saturating_quads && passes(4) * 3 > passes(2) * 2;
  if (kind == ByteProducts::none || quads_lose) return 2;
  return kind == ByteProducts::octets && passes(8) < passes(4) ? 8 : 4;
}

/// Packs `codes` [groups, columns, channels, kernel...], and says in `params` in what order.
Value pack_integer_weights(Value codes, const std::vector<double>& zeros, Node& integer,
                           IntegerWindowParams& params) {
  Builder& builder = *codes.builder;
  const int64_t taps = params.y.kernel * params.x.kernel;
  if (params.op == IntegerOp::depthwise) {
    return pack_codes(move_axis(codes, 1, 0), zeros, DataType::int16, {taps, 2});
  }
  const Value& data = integer.inputs[integer_data];
  const bool dense_rows = params.x.dilation == 1;
  params.planar = params.has_window && dense_rows && params.x.kernel > 1 && data.stride(3).is(1) &&
                  params.channels < fewest_vector_channels;
  params.run = (params.planar ? 1 : params.channels) * (dense_rows ? params.x.kernel : 1);
  if (!params.planar) codes = move_axis(codes, 2, codes.rank() - 1);

  const ByteProducts kind = vector_kernels(builder.sketch()).byte_products;
  if (const int64_t together = taps_together(kind, params.run); together > 2) {
    const auto sums = sum_small_weights(codes, zeros, kind == ByteProducts::saturating_quads);
    if (!sums.empty()) {
      params.op = IntegerOp::byte_product;
      params.together = together;
      integer.inputs[integer_weight_sums] =
          panel_table<int32_t>(builder, sums, codes.dim(0).planned());
      return pack_codes(codes, zeros, DataType::int8, {params.run, together, together});
    }
  }
  const double middle = codes.type == DataType::uint8 ? 128 : 0;
  const Value& out = integer.outputs[0];
  const bool few_rows = out.count().planned() <= 8 * std::ssize(zeros);
  const bool bytes = std::ranges::count(zeros, middle) == std::ssize(zeros) &&
                     (few_rows || codes.count().planned() > max_widened_weights);
  return pack_codes(codes, zeros, bytes ? DataType::int8 : DataType::int16, {params.run, 2, 2});
}

class IntegerRewriter {
 public:
  IntegerRewriter(Builder& builder, Nodes& nodes)
      : builder_(builder), sketch_(builder.sketch()), nodes_(nodes), uses_(sketch_, nodes) {}

  void rewrite(int index) {
    const Node& old = node(index);
    if (old.kernel) return;
    sketch_.layer = old.layers.empty() ? nullptr : old.layers[0];
    if (old.is(kernels::matmul) && !builder_.is_constant(old.inputs[product_weights])) {
      rewrite_product_of_activations(index);
    } else if (old.is(kernels::conv) || old.is(kernels::matmul)) {
      rewrite_product(index);
    } else if (old.is(kernels::pool)) {
      rewrite_max_pool(index);
    } else if (old.is(kernels::copy)) {
      rewrite_copies(index);
    } else if (old.is(kernels::quantize)) {
      rewrite_round_trip(index);
    }
  }

 private:
  Node& node(int index) { return nodes_[static_cast<size_t>(index)]; }

  std::optional<Activations> find_activations(const Value& value) {
    const std::optional<QuantizedTensor> tensor = find_quantized(value, &nodes_, &uses_);
    if (!has_byte_codes(tensor) || tensor->scaling.block > 1) return std::nullopt;
    const std::optional<double> scale = only_number(tensor->scaling.scales, 1);
    if (!scale) return std::nullopt;
    return Activations{tensor->codes, tensor->scaling.zeros, *scale};
  }

  /// The one zero point, of rank 0; or in a batch, a vector of each agent's. Absent for any other.
  Value zero_point_of(const Activations& data) {
    if (const std::optional<double> number = only_number(data.zeros, 0)) {
      return builder_.scalar(*number, data.codes.type);
    }
    Value zero = data.zeros;
    const std::vector<int> axes = varying_axes(zero);
    if (!axes.empty() && (axes.back() != 0 || !same(zero.dim(0), sketch_.agents))) return {};
    zero.shape.resize(axes.size());
    zero.strides.resize(axes.size());
    return zero;
  }

  static bool fits_window(const Node& old) {
    return old.params<Window>().rank <= 2 && old.outputs.size() == 1 &&
           old.outputs[0].is_contiguous(1);
  }

  /// Starts from sums times `scales`, and takes in the nodes that follow the writer of `output`.
  Requantization follow(const Value& output, std::vector<double> scales,
                        std::vector<double> biases = {}, bool takes_factors = false) {
    biases.resize(scales.size());
    Requantization result{output, std::move(scales), std::move(biases)};
    result.takes_factors = takes_factors;
    if (uses_.writers(output).size() == 1 && same(output.count(), sketch_.buffer(output).count)) {
      result.absorb_readers(nodes_, uses_);
    }
    return result;
  }

  /// Empties the nodes whose work `taker` now does.
  void retire(const Requantization& result, Node& taker) {
    for (const int index : result.absorbed) taker.add_layers_of(std::exchange(node(index), {}));
  }

  Node start_integer_node(const Node& old, const Value& data, const Value& zero,
                          const Value& output) const {
    Node integer{.primitive = old.primitive,
                 .inputs = {data, zero},
                 .outputs = {output},
                 .multiply_adds = old.multiply_adds,
                 .kernel = &integer_window_kernel,
                 .layers = old.layers};
    integer.inputs.resize(integer_input_count);
    return integer;
  }

  void install(int index, Node integer, IntegerWindowParams params, const Requantization& result,
               int64_t groups) {
    if (!result.offsets.empty()) {
      integer.inputs[integer_offsets] = panel_table<int32_t>(builder_, result.offsets, groups);
    }
    integer.inputs[integer_scales] = panel_table<float>(builder_, result.scales, groups);
    integer.inputs[integer_biases] = panel_table<float>(builder_, result.biases, groups);
    const auto bound = [](double end) {
      return std::abs(end) > FLT_MAX ? std::copysign(HUGE_VALF, end < 0 ? -1.0f : 1.0f)
                                     : static_cast<float>(end);
    };
    params.low = bound(result.low);
    params.high = bound(result.high);
    params.encoding = result.encoding.value_or(Encoding());
    integer.set_params(params);
    integer.inputs[integer_factors] = result.factors;
    retire(result, integer);
    // The factors may be computed after the product's own place.
    node(index) = {};
    node(result.factors ? result.absorbed.back() : index) = std::move(integer);
  }

  void rewrite_product(int index) {
    const Node& old = node(index);
    const bool conv = old.is(kernels::conv);
    const Value weights = conv ? old.inputs[product_weights] : shared_weights(old);
    const Value& bias = old.inputs[product_bias];
    if (!builder_.is_constant(weights) || weights.count().is(0) || (conv && !fits_window(old)) ||
        (bias && (!builder_.is_constant(bias) || bias.type == DataType::int32))) {
      return;
    }
    const std::optional<Activations> data = find_activations(old.inputs[product_data]);
    const std::optional<ByteWeights> stored = data ? find_byte_weights(weights) : std::nullopt;
    const int64_t count = (weights.dim(0) * weights.dim(1)).planned();
    if (!stored || !stored->scales.dim(2).is(1) ||
        weights.count().planned() / count > max_integer_depth) {
      return;
    }
    const Value zero = zero_point_of(*data);
    if (!zero) return;
    const std::vector<double> zeros = builder_.reals(stored->zeros);
    std::vector<double> scales = builder_.reals(stored->scales);
    for (double& scale : scales) scale *= data->scale;
    const Requantization result =
        follow(old.outputs[0], scales, builder_.reals(bias), weights.dim(0).is(1));
    if (!result.is_finite()) return;

    const int64_t channels = weights.dim(2).planned();
    const bool depthwise = count > 1 && weights.dim(1).is(1) && channels == 1;
    const int64_t groups = depthwise ? 1 : weights.dim(0).planned();
    IntegerWindowParams params{.op = depthwise ? IntegerOp::depthwise : IntegerOp::product,
                               .channels = channels,
                               .columns = count / groups};
    Node integer = start_integer_node(old, data->codes, zero, result.output);
    if (conv) take_window(integer, params, old, groups);
    integer.inputs[integer_weights] = pack_integer_weights(stored->codes, zeros, integer, params);
    install(index, std::move(integer), params, result, groups);
  }

  /// The right side has one zero point, and a scale for all or for each column.
  void rewrite_product_of_activations(int index) {
    const Node& old = node(index);
    const Value& bias = old.inputs[product_bias];
    const std::optional<Activations> data = find_activations(old.inputs[product_data]);
    const std::optional<QuantizedTensor> right =
        data ? find_quantized(old.inputs[product_weights], &nodes_, &uses_) : std::nullopt;
    if (!has_byte_codes(right) || right->scaling.block > 1 ||
        (bias && (!builder_.is_constant(bias) || bias.type == DataType::int32))) {
      return;
    }
    const Value matrices = without_repeats(right->codes, 2);
    const std::optional<double> right_zero = only_number(right->scaling.zeros, 0);
    const Value zero = zero_point_of(*data);
    const int64_t depth = matrices.dim(-2).planned();
    const int64_t columns = matrices.dim(-1).planned();
    if (!std::ranges::all_of(matrices.shape, &Dim::is_static) || depth > max_integer_depth ||
        !right_zero || !zero) {
      return;
    }
    std::vector<double> scales = column_scales(right->scaling.scales, columns);
    for (double& scale : scales) scale *= data->scale;
    if (scales.empty()) return;
    Requantization result = follow(old.outputs[0], scales, builder_.reals(bias));
    if (!result.is_finite()) return;

    IntegerWindowParams params{.channels = depth, .columns = columns, .run = depth};
    params.unpacked_zero = static_cast<int64_t>(*right_zero);
    const ByteProducts kind = vector_kernels(sketch_).byte_products;
    if (kind >= ByteProducts::quads &&
        *right_zero == (matrices.type == DataType::uint8 ? 128 : 0)) {
      params.op = IntegerOp::byte_product;
      params.together = taps_together(kind, depth);
    }
    // The tables follow the packed columns, so each matrix has a copy.
    const int64_t count = matrices.count().planned() / (depth * columns);
    builder_.expect_list(count * (columns + panel_width(sketch_)), 3 * sizeof(double));
    for (std::vector<double>* table : {&result.scales, &result.biases, &result.offsets}) {
      const std::vector<double> one = *table;
      for (int64_t i = 1; i < count; ++i) table->insert(table->end(), one.begin(), one.end());
    }
    Node integer = start_integer_node(old, data->codes, zero, result.output);
    integer.inputs[integer_weights] = right->codes;
    install(index, std::move(integer), params, result, count);
  }

  /// None, unless the scales are constant and differ only between columns.
  std::vector<double> column_scales(const Value& scales, int64_t columns) {
    if (const std::optional<double> number = only_number(scales, 1)) {
      return std::vector(static_cast<size_t>(columns), *number);
    }
    const bool fits =
        builder_.is_constant(scales) && varying_axes(scales) == std::vector{scales.rank() - 1};
    return fits ? builder_.reals(without_repeats(scales)) : std::vector<double>();
  }

  void rewrite_max_pool(int index) {
    const Node& old = node(index);
    const auto& [window, op] = old.params<PoolParams>();
    const Dim channels = old.outputs[0].dim(1);
    if (op != PoolOp::max || !fits_window(old) || !channels.is_static() ||
        old.inputs[0].count().is(0) ||
        window.kernel[0] * window.kernel[window.rank - 1] > max_integer_depth) {
      return;
    }
    const auto count = static_cast<size_t>(channels.planned());
    Value codes = old.inputs[0];
    Requantization result{old.outputs[0], std::vector(count, 1.0), std::vector(count, 0.0)};
    result.encoding = make_encoding(element_of(codes.type), 0, -HUGE_VAL, HUGE_VAL);
    if (!result.encoding) {
      const std::optional<Activations> data = find_activations(codes);
      if (!data) return;
      codes = data->codes;
      result = follow(old.outputs[0], std::vector(count, data->scale));
      if (!result.restores(*data)) return;
    }
    // Counted from the lowest code, which is what padding then holds.
    result.encoding->zero = 0;
    const Value lowest = builder_.scalar(-result.encoding->flip, codes.type);
    IntegerWindowParams params{.op = IntegerOp::max, .columns = channels.planned()};
    Node integer = start_integer_node(old, codes, lowest, result.output);
    take_window(integer, params, old, 1);
    install(index, std::move(integer), params, result, 1);
  }

  static bool keeps_codes(const Requantization& result, const Activations& data) {
    return result.restores(data) && result.encoding->low == 0 && result.encoding->high == 255;
  }

  /// If a buffer is quantised as the sources of its copies were, those copies move the codes.
  void rewrite_copies(int index) {
    const Value target = node(index).outputs[0];
    const std::vector<int>& writers = uses_.writers(target);
    if (writers.empty() || writers[0] != index ||
        sketch_.buffer(target).type != DataType::float32) {
      return;
    }
    std::optional<Requantization> result;
    std::vector<Activations> sources;
    for (const int writer : writers) {
      const Node& copy = node(writer);
      const auto data = copy.is(kernels::copy) ? find_activations(copy.inputs[0]) : std::nullopt;
      if (!data) return;
      if (!result) {
        result = {target, {data->scale}, {0}};
        result->absorb_readers(nodes_, uses_);
      }
      sources.push_back(*data);
      if (!keeps_codes(*result, *data) || data->scale != sources[0].scale) return;
    }
    for (size_t i = 0; i < writers.size(); ++i) {
      Node& copy = node(writers[i]);
      copy.inputs = {sources[i].codes};
      copy.outputs[0].buffer = result->output.buffer;
      copy.outputs[0].type = result->output.type;
    }
    retire(*result, node(index));
  }

  /// Quantising what was just dequantised, as around a Reshape, is a copy.
  void rewrite_round_trip(int index) {
    Node& old = node(index);
    const Value& reals = old.inputs[quantize_data];
    const std::optional<Activations> data = find_activations(reals);
    if (!data) return;
    Requantization result{reals, {data->scale}, {0}};
    if (!result.absorb(old) || !keeps_codes(result, *data)) return;
    old = {.primitive = &kernels::copy,
           .inputs = {data->codes},
           .outputs = old.outputs,
           .units = old.units,
           .layers = old.layers};
  }

  Builder& builder_;
  Sketch& sketch_;
  Nodes& nodes_;
  Uses uses_;
};

}  // namespace

void use_integer_kernels(Builder& builder, Nodes& nodes) {
  if (!has_narrow_buffers(builder.sketch())) return;
  IntegerRewriter rewriter(builder, nodes);
  for (int i = 0; i < std::ssize(nodes); ++i) rewriter.rewrite(i);
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    if (node.kernel != &integer_window_kernel) return;
    if (node.params<IntegerWindowParams>().unpacked_zero) pack_in_each_run(builder, node);
    Value& data = node.inputs[integer_data];
    if (data.is_contiguous(data.rank() - 1) || data.dim(-1).planned() < fewest_vector_channels)
      return;
    data = broadcast_to(hunch::copy(without_repeats(data, 1)), data.shape);
  });
  remove_dead_nodes(builder.sketch(), nodes);
}

}  // namespace hunch
