// TensorProto in each of its encodings.
#include <algorithm>

#include "importing.h"

namespace hunch::test {
namespace {

Proto header(DataType type, const Ints& dims) {
  return Proto().packed(1, dims).number(2, static_cast<int64_t>(type));
}

Result<NamedTensor> read(const Proto& proto) { return import_tensor_proto(bytes_of(proto.str())); }
Tensor tensor_of(const Proto& proto) { return unwrap(read(proto)).tensor; }

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// A model whose output is a sparse initializer.
OnnxModel sparse(const Tensor& indices, const Ints& dims) {
  Proto tensor;
  tensor.bytes(1, encode_tensor("y", floats({2}, {5, 7}))).bytes(2, encode_tensor("", indices));
  OnnxModel file = x_to_y({});
  file.graph.extra.bytes(15, tensor.packed(3, dims).str());
  return file;
}

TEST_CASE("raw data of every type is read as it is") {
  using enum DataType;
  for (const DataType type : {float32, float64, float16, bfloat16, int8, int16, int32, int64, uint8,
                              uint16, uint32, uint64}) {
    const std::string data = std::string("abcdefghijklmnop").substr(0, 2 * size_of(type));
    const NamedTensor named = unwrap(read(header(type, {1, 2}).bytes(8, "a/b:0").bytes(9, data)));
    CHECK(named.name == "a/b:0");
    CHECK(named.tensor.data_type() == type);
    CHECK(named.tensor.shape() == Shape{1, 2});
    CHECK(std::ranges::equal(named.tensor.bytes(), bytes_of(data)));
  }
}

TEST_CASE("typed data is read packed, unpacked, or both") {
  using enum DataType;
  check_floats(tensor_of(header(float32, {3}).real(4, 1.5F).bytes(4, raw(Floats{2, -3}))), {3},
               {1.5F, 2, -3});
  CHECK(values_of<double>(tensor_of(header(float64, {1}).bytes(10, raw(std::vector{0.1})))) ==
        std::vector{0.1});
  CHECK(values_of<int64_t>(tensor_of(header(int64, {3}).packed(7, {INT64_MIN, 1}).number(7, -2))) ==
        Ints{INT64_MIN, 1, -2});
  CHECK(values_of<int8_t>(tensor_of(header(int8, {2}).packed(5, {-128, 127}))) ==
        std::vector<int8_t>{-128, 127});
  CHECK(tensor_of(header(uint16, {}).number(5, 65535)).as<uint16_t>()[0] == 65535);
  CHECK(tensor_of(header(uint32, {}).number(11, UINT32_MAX)).as<uint32_t>()[0] == UINT32_MAX);
  CHECK(tensor_of(header(uint64, {}).number(11, -1)).as<uint64_t>()[0] == UINT64_MAX);
  CHECK(to_float(tensor_of(header(float16, {}).number(5, 0xC000)).as<Float16>()[0]) == -2);
  CHECK(to_float(tensor_of(header(bfloat16, {}).number(5, 0x3FC0)).as<BFloat16>()[0]) == 1.5F);
}

TEST_CASE("every true becomes 1") {
  const std::string expected("\0\1\1", 3);
  for (const Proto& proto : {header(DataType::boolean, {3}).packed(5, {0, 1, 256}),
                             header(DataType::boolean, {3}).bytes(9, std::string("\0\1\xff", 3))}) {
    CHECK(std::ranges::equal(tensor_of(proto).bytes(), bytes_of(expected)));
  }
}

TEST_CASE("an empty tensor needs no data") {
  CHECK(tensor_of(header(DataType::float32, {2, 0})).shape() == Shape{2, 0});
  CHECK(tensor_of(header(DataType::int64, {0}).bytes(9, "")).shape() == Shape{0});
}

TEST_CASE("a tensor whose data does not fit its shape is refused before it is allocated") {
  using enum DataType;
  const ErrorCode bad = ErrorCode::bad_format;
  check_refused(read(header(float32, {2}).bytes(9, "12345")), bad, {"8 bytes", "found 5"});
  check_refused(read(header(int32, {2}).packed(5, {1, 2, 3})), bad, {"2 values", "found 3"});
  check_refused(read(header(float32, {1}).bytes(4, "12345")), bad, {"damaged"});
  check_refused(read(header(float32, {1}).number(4, 1)), bad, {"wire type"});
  check_refused(read(header(float32, {1 << 20, 1 << 20})), bad, {"found 0"});
  check_refused(read(header(float32, {INT64_MAX, 4})), bad, {"not a valid shape"});
  check_refused(read(header(float32, {-1})), bad, {"[-1] is not a valid shape"});
  check_refused(read(Proto()), bad, {"empty"});
}

TEST_CASE("tensors that Hunch cannot hold are refused by name") {
  const ErrorCode unsupported = ErrorCode::unsupported;
  check_refused(read(Proto().number(2, 8)), unsupported, {"string"});
  check_refused(read(Proto().number(2, 17)), unsupported, {"float8e4m3fn"});
  check_refused(read(Proto().number(2, 22)), unsupported, {"int4"});
  check_refused(read(Proto().number(2, 257)), unsupported, {"257"});
  check_refused(read(header(DataType::int8, Ints(9, 1))), unsupported, {"rank 9"});
  check_refused(read(header(DataType::int8, {}).bytes(3, "")), unsupported, {"segments"});
  check_refused(x_to_y({{"Cast", {"x"}, {"y"}, {{"to", 19}}}}), unsupported, {"float8e5m2"});
}

TEST_CASE("a sparse initializer is made dense") {
  for (const Tensor& indices : {longs({2}, {1, 5}), longs({2, 2}, {0, 1, 1, 2})}) {
    const Model model = imported(sparse(indices, {2, 3}));
    check_floats(*model.layers()[1]->constant(), {2, 3}, {0, 5, 0, 0, 0, 7});
  }
  const ErrorCode bad = ErrorCode::bad_format;
  check_refused(sparse(longs({2}, {1, 6}), {2, 3}), bad, {"initializer 'y'", "[6] is outside"});
  check_refused(sparse(longs({2, 2}, {0, 3, 1, 0}), {2, 3}), bad, {"[0, 3] is outside"});
  check_refused(sparse(longs({2}, {-1, 0}), {2, 3}), bad, {"[-1] is outside"});
  check_refused(sparse(longs({1}, {0}), {2, 3}), bad, {"int64 [2] or [2, 2]"});
  check_refused(sparse(longs({2}, {0, 1}), {1 << 20, 1 << 20}), ErrorCode::limit_exceeded,
                {"raise tensor_bytes"});
  const std::string file = encode(sparse(longs({2}, {0, 1}), {1000, 1000}));
  CHECK(import_model_memory(bytes_of(file), {.limits = {.memory_bytes = 4'100'000}}));
  check_refused(import_model_memory(bytes_of(file), {.limits = {.memory_bytes = 4'000'000}}),
                ErrorCode::limit_exceeded, {"initializer 'y'", "raise memory_bytes"});
}

TEST_CASE("long lists count as the memory that they take, and not as their bytes in the file") {
  constexpr size_t count = 20'000;
  OnnxModel axes = x_to_y({{"Relu", {"x"}, {"y"}}});
  Proto shape;
  for (size_t i = 0; i < count; ++i) shape.bytes(1, "");
  const Proto type = Proto().bytes(1, Proto().bytes(2, shape.str()).str());
  axes.graph.extra.bytes(13, Proto().bytes(2, type.str()).str());
  OnnxModel dims = x_to_y({{"Relu", {"x"}, {"y"}}});
  dims.graph.extra.bytes(5, header(DataType::float32, Ints(count, 1)).str());
  for (const OnnxModel& model :
       {axes, dims, x_to_y({{"Relu", std::vector<std::string>(count), {"y"}}}),
        x_to_y({{"Relu", {"x"}, {"y"}, {{"numbers", Ints(count)}}}}),
        x_to_y({{"Relu", {"x"}, {"y"}, {{"words", std::vector<std::string>(count)}}}})}) {
    check_refused(
        import_model_memory(bytes_of(encode(model)), {.limits = {.memory_bytes = 100'000}}),
        ErrorCode::limit_exceeded, {"raise memory_bytes"});
  }
}

TEST_CASE("each form of Constant becomes a Constant layer") {
  const auto constant = [](const OnnxAttribute& value) {
    const Model model = imported(x_to_y({{"Constant", {}, {"y"}, {value}, "c"}}));
    return *layer_of(model, "c").constant();
  };
  check_floats(constant({"value", floats({1, 2}, {1, 2})}), {1, 2}, {1, 2});
  check_floats(constant({"value_float", 3.0F}), {}, {3});
  check_floats(constant({"value_floats", Floats{3}}), {1}, {3});
  check_floats(constant({"value_floats", Floats{}}), {0}, {});
  CHECK(constant({"value_int", 4}).shape() == Shape{});
  CHECK(values_of<int64_t>(constant({"value_ints", Ints{4, -5}})) == Ints{4, -5});

  // Packed, and without the type field.
  CHECK(values_of<int64_t>(constant(
            OnnxAttribute(Proto().bytes(1, "value_ints").packed(8, {6, 7})))) == Ints{6, 7});
  // Without the value field.
  CHECK(values_of<int64_t>(constant(OnnxAttribute(Proto().bytes(1, "value_int").number(20, 2)))) ==
        Ints{0});

  Proto tensor;
  tensor.bytes(1, encode_tensor("", floats({1}, {9}))).bytes(2, encode_tensor("", longs({1}, {1})));
  tensor.number(3, 2);
  check_floats(constant(OnnxAttribute(Proto().bytes(1, "sparse_value").bytes(22, tensor.str()))),
               {2}, {0, 9});

  check_refused(x_to_y({{"Constant", {}, {"y"}, {{"value_string", "a"}}}}), ErrorCode::unsupported,
                {"string"});
  check_refused(x_to_y({{"Constant", {}, {"y"}}}), ErrorCode::invalid_model, {"one attribute"});
}

}  // namespace
}  // namespace hunch::test
