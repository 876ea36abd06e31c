#include "plan/quantization.h"

#include <doctest/doctest.h>

#include "base/failure.h"
#include "ir/ops.h"
#include "plan/binder.h"

namespace hunch::test {
namespace {

/// Weights [3, 5] of 4 bits, whose codes are 1 to 15 as unsigned ones, in blocks of two columns.
struct FourBitWeights {
  explicit FourBitWeights(DataType type) {
    const uint8_t bytes[] = {0x21, 0x43, 0x65, 0x87, 0xa9, 0xcb, 0xed, 0x0f};
    Value codes = builder.table({type, {8}, bytes});
    codes.shape = {3, 5};
    codes.strides = {5, 1};
    const Value scales = builder.table(std::vector<float>{1, 2, 3, 10, 20, 30, 100, 200, 300});
    tensor = {codes, {reshape(scales, {3, 3}), builder.scalar(1, type), 1, 2}, 4};
  }

  Sketch sketch{.fold = fold_on_reference};
  Builder builder{sketch};
  QuantizedTensor tensor;
};

const std::vector<double> unsigned_reals = {0,   1,   4,    6,    12,   50,   60,  140,
                                            160, 270, 1000, 1100, 2400, 2600, 4200};

}  // namespace

TEST_CASE("dequantize reads codes of 4 bits, of either sign") {
  FourBitWeights plain(DataType::uint8);
  CHECK(plain.builder.reals(dequantize(plain.tensor, DataType::float32)) == unsigned_reals);
  FourBitWeights with_sign(DataType::int8);
  CHECK(
      with_sign.builder.reals(dequantize(with_sign.tensor, DataType::float32)) ==
      std::vector<double>{0, 1, 4, 6, 12, 50, 60, -180, -160, -210, -600, -500, -800, -600, -600});
  plain.tensor.codes.offset = 1;
  CHECK_THROWS_AS(dequantize(plain.tensor, DataType::float32), Failure);
}

TEST_CASE("a view of dequantised weights has the same view of their codes and blocks") {
  FourBitWeights weights(DataType::uint8);
  const Value reals = dequantize(weights.tensor, DataType::float32);
  const Value view = transpose(slice(reals, 0, 0, 2, 2), {1, 0});
  const std::optional<QuantizedTensor> found = find_quantized(view);
  REQUIRE(found);
  CHECK(found->bits == 4);
  CHECK(found->scaling.axis == 0);
  CHECK(found->scaling.block == 2);
  CHECK(weights.builder.reals(dequantize(*found, DataType::float32)) ==
        weights.builder.reals(view));
  CHECK(!find_quantized(slice(reals, 1, 1, 4)));  // it starts inside a block
}

TEST_CASE("codes of 4 bits with scales from the run are expanded into Maps of constants") {
  FourBitWeights weights(DataType::uint8);
  Value& scales = weights.tensor.scaling.scales;
  scales = copy(scales);
  weights.builder.reals(scales);
  weights.sketch.buffer(scales).dependence = Dependence::data;
  const size_t first = weights.sketch.nodes.size();
  const Value reals = dequantize(weights.tensor, DataType::float32);
  Nodes nodes;
  take_running_nodes(weights.sketch, first, nodes);
  expand_quantization(weights.builder, nodes);
  for (Node& node : nodes) {
    CHECK((node.is(kernels::map) || node.is(kernels::copy)));
    weights.builder.emit(std::move(node));
  }
  // Only the nodes that were just emitted again are to compute the result.
  for (Buffer& buffer : weights.sketch.buffers) {
    std::erase_if(buffer.writers,
                  [&](int writer) { return !weights.sketch.node(writer).primitive; });
  }
  CHECK(weights.builder.reals(reals) == unsigned_reals);
}

}  // namespace hunch::test
