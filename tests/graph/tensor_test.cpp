#include <doctest/doctest.h>

#include <cmath>

#include "base/aligned_memory.h"
#include "hunch/tensor_descriptor.h"

namespace hunch {

TEST_CASE("every 16-bit float survives a round trip, and halfway values round to even") {
  int wrong = 0;
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float low = to_float(Float16{bits});
    const float middle = (low + to_float(Float16{static_cast<uint16_t>(bits + 1)})) / 2;
    wrong += to_float16(low).bits != bits || to_float16(-low).bits != (bits | 0x8000) ||
             to_float16(middle).bits != bits + (bits & 1) ||
             to_float16(std::nextafter(middle, 1e9F)).bits != bits + 1 ||
             to_bfloat16(to_float(BFloat16{bits})).bits != bits;
  }
  CHECK(wrong == 0);
  CHECK(to_float(Float16{0x3c00}) == 1);
  CHECK(to_float(Float16{1}) == 0x1p-24F);
  CHECK(to_float16(65519).bits == 0x7bff);
  CHECK(to_float16(65520).bits == 0x7c00);
  CHECK(to_bfloat16(1 + 0x1p-8F).bits == 0x3f80);
  CHECK(to_bfloat16(1 + 0x3p-8F).bits == 0x3f82);
  CHECK(std::isnan(to_float(to_float16(NAN))));
  CHECK(std::isnan(to_float(to_bfloat16(NAN))));
}

TEST_CASE("shapes that are too long, negative or too large are refused") {
  CHECK(Shape().count() == 1);
  CHECK(Shape{2, 0, 3}.count() == 0);
  constexpr int64_t big = int64_t{1} << 40;
  for (const Shape& shape :
       {Shape{1, 1, 1, 1, 1, 1, 1, 1, 1}, Shape{2, -1}, Shape{big, big}, Shape{0, big, big}}) {
    CHECK(!shape.valid());
    CHECK(!Tensor::zeros(DataType::float32, shape));
  }
  CHECK(!Tensor::zeros(static_cast<DataType>(8), {1}));
}

TEST_CASE("tensors own or borrow their elements") {
  float values[] = {1, 2, 3, 4};
  Tensor owned = *Tensor::copy_of({values, {4}});
  Tensor borrowed = *Tensor::borrow({values, {4}});
  values[0] = 9;
  CHECK(owned.as<float>()[0] == 1);
  CHECK(borrowed.as<float>()[0] == 9);
  CHECK(is_aligned(owned.view().data, 64));
  CHECK(owned.mutable_bytes().size() == 16);
  CHECK(borrowed.mutable_bytes().empty());
  CHECK(owned.reshaped({2, 2})->view().data == owned.view().data);
  CHECK(!owned.reshaped({3}));
  CHECK(!Tensor::copy_of({DataType::float32, {1}, nullptr}));
  CHECK(!Tensor::borrow({DataType::float32, {1}, owned.bytes().data() + 1}));
}

TEST_CASE("a descriptor accepts the shapes that it declares") {
  const TensorDescriptor image(DataType::float32, {"batch", 3, Dimension()});
  CHECK(to_string(image) == "float32 [batch, 3, ?]");
  CHECK(image.accepts({5, 3, 0}));
  CHECK(!image.accepts({5, 4, 1}));
  CHECK(!image.accepts({5, 3}));
  CHECK(!image.fixed_shape());
  CHECK(TensorDescriptor().accepts({1, 2}));
  CHECK(*TensorDescriptor(DataType::int8, {2, 3}).fixed_shape() == Shape{2, 3});
}

}  // namespace hunch
