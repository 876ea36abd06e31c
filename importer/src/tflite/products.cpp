// Matrix products and convolutions.
#include <algorithm>

#include "tflite/operators.h"
#include "tflite/weights.h"

namespace hunch::tflite {
namespace {

/// The positions of a product's operands among the operator's inputs.
struct Places {
  int x = 0;
  int weights = 1;
  int bias = 2;
};

/// x, weights and bias, as real numbers of one type.
Terms linear_operands(const Operation& op, const FileTensor& x, const Integers& weight_order,
                      const Places& places = {}) {
  const FileTensor weights = weights_of(op, places.weights, x.type);
  const Term real = x.real();
  const Term bias = bias_of(op, places.bias, x, weights);
  return {real, cast(weights.permuted(weight_order).real(), real.type),
          bias ? cast(bias, real.type) : bias};
}

void convert_fully_connected(Operation& op) {
  const auto& options = op.options<schema::FullyConnectedOptions>();
  require_supported(options.weights_format() == 0, "shuffled weights are not supported");
  // It selects a kernel that reads the weights and rounds the input in a way of its own.
  require_supported(count_of(options.quant_spec()) == 0, "the option quant_spec is not supported");
  const bool keeps_axes = options.keep_num_dims() && op.rank(0) != 2;
  Terms in = linear_operands(op, op.operand(0), keeps_axes ? Integers{1, 0} : Integers{0, 1});
  if (keeps_axes) {
    const Term product = compute("MatMul", {in[0], in[1]});
    return op.set_output(in[2] ? product + in[2] : product, options.activation());
  }
  const Term depth = slice(shape_of(op.operand(1).stored), 0, 1, 2);
  const Integers shape = op.shape(0);
  if (shape.size() != 2 || !depth.is_constant() || integers_of(depth) != Integers{shape[1]}) {
    in[0] = compute("Reshape", {in[0], concat({op.graph().list({-1}), depth}, 0)});
  }
  op.set_output(compute("Gemm", in, {{"transB", 1}}), options.activation());
}

void convert_batch_matmul(Operation& op) {
  const auto& options = op.options<schema::BatchMatMulOptions>();
  const auto matrices = [&](int index, bool transposed) {
    if (!transposed) return op.real(index);
    const int64_t rank = op.rank(index);
    return op.operand(index).permuted(moved_axis(rank, rank - 1, rank - 2)).real();
  };
  const Term x = matrices(0, options.transpose_x());
  const Term y = cast(matrices(1, options.transpose_y()), x.type);
  if (op.output_descriptor().data_type() == DataType::int32 && size_of(op.input(0).type) == 1) {
    // Sums that are not requantised are in steps of the two scales.
    return op.set_output(compute(
        "Round",
        {compute("MatMul", {x, y}) / like(x, op.operand(0).scale() * op.operand(1).scale())}));
  }
  op.set_output(compute("MatMul", {x, y}));
}

Attributes sliding(schema::Padding padding, const Integers& strides, const Integers& dilations) {
  Attributes attributes = window_attributes(padding, strides);
  if (std::ranges::count(dilations, 1) != std::ssize(dilations)) {
    attributes.push_back({"dilations", dilations});
  }
  return attributes;
}

/// Negative if the file does not say.
int64_t last_extent(const Operation& op, int index) {
  const Integers shape = op.shape(index);
  return shape.size() >= 4 ? shape.back() : -1;
}

template <class Options>
void convolve_image(Operation& op, const Integers& weight_order, int64_t groups) {
  const auto& options = op.options<Options>();
  op.use_images();
  Attributes attributes = sliding(options.padding(), {options.stride_h(), options.stride_w()},
                                  {options.dilation_h(), options.dilation_w()});
  if (groups > 1) attributes.push_back({"group", groups});
  op.set_output(compute("Conv", linear_operands(op, op.operand(0), weight_order), attributes),
                options.activation());
}

void convert_conv(Operation& op) {
  const int64_t each = last_extent(op, 1);
  convolve_image<schema::Conv2DOptions>(op, nhwc_to_nchw(),
                                        each > 0 ? last_extent(op, 0) / each : 1);
}

void convert_depthwise_conv(Operation& op) {
  // The interpreter ignores the multiplier, so files may have it wrong.
  const int multiplier = op.options<schema::DepthwiseConv2DOptions>().depth_multiplier();
  const int64_t channels = last_extent(op, 0);
  convolve_image<schema::DepthwiseConv2DOptions>(
      op, {3, 0, 1, 2}, channels > 0 ? channels : last_extent(op, 1) / std::max(multiplier, 1));
}

Integers volume_to_channels_first() { return {0, 4, 1, 2, 3}; }

void convert_conv_3d(Operation& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  const FileTensor x = op.operand(0).permuted(volume_to_channels_first());
  const Term y = compute(
      "Conv", linear_operands(op, x, {4, 3, 0, 1, 2}),
      sliding(options.padding(), {options.stride_d(), options.stride_h(), options.stride_w()},
              {options.dilation_d(), options.dilation_h(), options.dilation_w()}));
  op.set_output(
      transpose(activate(y, options.activation()), inverse_of(volume_to_channels_first())));
}

/// The spatial extents that the output declares, or none if one is dynamic.
Integers declared_extents(const Operation& op, size_t count) {
  const TensorDescriptor declared = op.output_descriptor();
  Integers extents;
  if (declared.shape().size() != count + 2) return {};
  for (size_t i = 1; i <= count; ++i) {
    if (declared.shape()[i].is_dynamic()) return {};
    extents.push_back(declared.shape()[i].extent);
  }
  return extents;
}

/// Input 0 is the shape of the result. What the full result has beyond it is cut off evenly.
Term convolve_transposed(Operation& op, const Terms& in, const Integers& strides,
                         const Integers& dilations) {
  Graph& graph = op.graph();
  const int64_t count = std::ssize(strides);
  const Term wanted = slice(op.list(0), 0, 1, 1 + count);
  Integers extents;
  if (wanted.is_constant()) {
    extents = integers_of(wanted);
  } else if (op.output_tensor().shape_signature()) {
    extents = declared_extents(op, strides.size());
  }
  Attributes attributes =
      sliding(extents.empty() ? schema::Padding::valid : schema::Padding::same, strides, dilations);
  if (!extents.empty()) {
    attributes.push_back({"output_shape", extents});
    return compute("ConvTranspose", in, attributes);
  }

  // The result may be up to a stride larger than the full one.
  Integers spare = strides;
  for (int64_t& stride : spare) --stride;
  attributes.push_back({"output_padding", spare});
  const Term y = compute("ConvTranspose", in, attributes);
  const Term full = slice(shape_of(y), 0, 2, 2 + count) - graph.list(spare);
  const Term begin = compute("Max", {full - wanted, graph.scalar(0)}) / graph.scalar(2);
  return compute("Slice", {y, begin, begin + wanted, iota(graph.scalar(count)) + graph.scalar(2)});
}

constexpr Places transposed_places{.x = 2, .weights = 1, .bias = 3};

void convert_transpose_conv(Operation& op) {
  const auto& options = op.options<schema::TransposeConvOptions>();
  op.use_images(1, transposed_places.x);
  const Terms in =
      linear_operands(op, op.operand(transposed_places.x), {3, 0, 1, 2}, transposed_places);
  op.set_output(convolve_transposed(op, in, {options.stride_h(), options.stride_w()}, {}),
                options.activation());
}

void convert_conv_3d_transpose(Operation& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  const FileTensor x = op.operand(transposed_places.x).permuted(volume_to_channels_first());
  const Term y =
      convolve_transposed(op, linear_operands(op, x, {4, 3, 0, 1, 2}, transposed_places),
                          {options.stride_d(), options.stride_h(), options.stride_w()},
                          {options.dilation_d(), options.dilation_h(), options.dilation_w()});
  op.set_output(
      transpose(activate(y, options.activation()), inverse_of(volume_to_channels_first())));
}

/// MediaPipe's. Its options are the bytes of a C struct.
void convert_transpose_conv_with_bias(Operation& op) {
  struct {
    int32_t padding, stride_w, stride_h;
  } options{};
  const std::span<const std::byte> bytes = op.file().custom_options_of(op.source());
  require(bytes.size() >= sizeof options, "the options should have {} bytes, but have {}",
          sizeof options, bytes.size());
  std::memcpy(&options, bytes.data(), sizeof options);
  constexpr int32_t same = 1;
  Attributes attributes =
      window_attributes(options.padding == same ? schema::Padding::same : schema::Padding::valid,
                        {options.stride_h, options.stride_w});
  if (const Integers extents = declared_extents(op, 2); !extents.empty()) {
    attributes.push_back({"output_shape", extents});
  }
  op.use_images();
  op.set_output(
      compute("ConvTranspose", linear_operands(op, op.operand(0), {3, 0, 1, 2}), attributes));
}

}  // namespace

OperatorRows product_operators() {
  return {
      {"BATCH_MATMUL", convert_batch_matmul},
      {"CONV_2D", convert_conv},
      {"CONV_3D", convert_conv_3d},
      {"CONV_3D_TRANSPOSE", convert_conv_3d_transpose},
      {"Convolution2DTransposeBias", convert_transpose_conv_with_bias, OperatorKind::custom},
      {"DEPTHWISE_CONV_2D", convert_depthwise_conv},
      {"FULLY_CONNECTED", convert_fully_connected},
      {"TRANSPOSE_CONV", convert_transpose_conv},
  };
}

}  // namespace hunch::tflite
