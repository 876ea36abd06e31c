// Pooling, resizing, and the moves between space, depth and batch.
#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

template <class Pool>
void pool_image(Operation& op, const Pool& pool) {
  const auto& options = op.options<schema::Pool2DOptions>();
  op.use_images();
  Attributes attributes =
      window_attributes(options.padding(), {options.stride_h(), options.stride_w()});
  attributes.push_back({"kernel_shape", Integers{options.height(), options.width()}});
  op.set_output(pool(op.real(0), attributes), options.activation());
}

Term average_pool(const Term& x, const Attributes& a) { return compute("AveragePool", {x}, a); }
Term max_pool(const Term& x, const Attributes& a) { return compute("MaxPool", {x}, a); }
Term l2_pool(const Term& x, const Attributes& a) {
  return compute("Sqrt", {average_pool(x * x, a)});
}

template <class Options, bool nearest>
void convert_resize(Operation& op) {
  const auto& options = op.options<Options>();
  if (options.align_corners() && options.half_pixel_centers()) {
    fail(ErrorCode::unsupported, "align_corners and half_pixel_centers exclude each other");
  }
  const bool shifted = options.align_corners() || options.half_pixel_centers();
  const char* shift = options.align_corners() ? "align_corners" : "half_pixel";
  Attributes attributes = {{"mode", nearest ? "nearest" : "linear"},
                           {"coordinate_transformation_mode", shifted ? shift : "asymmetric"},
                           {"axes", Integers{2, 3}}};
  if (nearest) {
    // LiteRT has a kernel in fixed point for bytes, which takes neither option.
    const bool fixed = !shifted && size_of(op.operand(0).type) == 1;
    attributes.push_back({"nearest_mode", shifted ? "round_prefer_ceil" : "floor"});
    attributes.push_back({"nearest_arithmetic", fixed ? "fixed16" : "float32"});
  }
  op.use_images();
  op.set_output(compute("Resize", {nearest ? op.input(0) : op.real(0), Term(), Term(), op.list(1)},
                        attributes));
}

void convert_local_response_normalization(Operation& op) {
  const auto& options = op.options<schema::LocalResponseNormalizationOptions>();
  const int64_t size = 2 * int64_t{options.radius()} + 1;
  op.use_images();
  // ONNX divides alpha by the size.
  op.set_output(compute("LRN", {op.real(0)},
                        {{"size", size},
                         {"alpha", options.alpha() * static_cast<float>(size)},
                         {"beta", options.beta()},
                         {"bias", options.bias()}}));
}

template <class Options>
void move_blocks(Operation& op, const char* type) {
  op.use_images();
  op.set_output(compute(type, {op.input(0)}, {{"blocksize", op.options<Options>().block_size()}}));
}

template <bool to_batch>
void convert_batch_move(Operation& op) {
  const bool channels_first = op.shape(1) == Integers{2} && op.keep_layout(1);
  const Term x = op.input(0);
  Terms inputs = {x, op.indices(1), op.indices(2)};
  if (to_batch) inputs.push_back(op.operand(0).stored_zero());
  op.set_output(compute(to_batch ? "SpaceToBatchNd" : "BatchToSpaceNd", inputs,
                        {{"axis", channels_first ? 2 : 1}}));
}

}  // namespace

OperatorRows image_operators() {
  return {
      {"AVERAGE_POOL_2D", [](Operation& op) { pool_image(op, average_pool); }},
      {"BATCH_TO_SPACE_ND", convert_batch_move<false>},
      {"DEPTH_TO_SPACE",
       [](Operation& op) { move_blocks<schema::DepthToSpaceOptions>(op, "DepthToSpace"); }},
      {"L2_POOL_2D", [](Operation& op) { pool_image(op, l2_pool); }},
      {"LOCAL_RESPONSE_NORMALIZATION", convert_local_response_normalization},
      {"MAX_POOL_2D", [](Operation& op) { pool_image(op, max_pool); }},
      {"RESIZE_BILINEAR", convert_resize<schema::ResizeBilinearOptions, false>},
      {"RESIZE_NEAREST_NEIGHBOR", convert_resize<schema::ResizeNearestNeighborOptions, true>},
      {"SPACE_TO_BATCH_ND", convert_batch_move<true>},
      {"SPACE_TO_DEPTH",
       [](Operation& op) { move_blocks<schema::SpaceToDepthOptions>(op, "SpaceToDepth"); }},
  };
}

}  // namespace hunch::tflite
