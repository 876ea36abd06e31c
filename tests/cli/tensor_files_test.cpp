// .npy files, images, and the conversions on the way to a model's input.
#include <cmath>

#include "sandbox.h"
#include "tools/io/elements.h"
#include "tools/io/image_tensor.h"
#include "tools/io/npy.h"
#include "tools/io/tensor_file.h"

namespace hunch::test {
namespace {

using namespace std::string_literals;
using enum DataType;
using Bytes = std::vector<uint8_t>;

std::string npy_file(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string header(std::string_view type, std::string_view shape,
                   std::string_view order = "False") {
  return text("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, order, shape);
}

Tensor decode(const std::string& file) { return io::decode_npy(bytes_of(file)); }

TEST_CASE("npy: writes the bytes that NumPy writes") {
  const std::string expected = "\x93NUMPY\x01\x00v\x00"s +
                               "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }" +
                               std::string(60, ' ') + "\n\x00\x00\x01\x00"s;
  CHECK(npy(tensor_of<int16_t>({2}, {0, 1})) == expected);
}

TEST_CASE("npy: every type and rank comes back, bfloat16 as float32") {
  for (const DataType type : {float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8,
                              uint16, uint32, uint64, boolean}) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0, 2}, Shape{1, 1, 1, 2, 1, 1, 1, 3}}) {
      Tensor tensor = unwrap(Tensor::zeros(type, shape));
      for (int64_t i = 0; i < tensor.count(); i += 2) io::set_element(tensor, i, 1);
      const Tensor back = decode(npy(tensor));
      CHECK(back.data_type() == (type == bfloat16 ? float32 : type));
      REQUIRE(back.shape() == shape);
      for (int64_t i = 0; i < back.count(); ++i) CHECK(io::get_element(back, i) == (i + 1) % 2);
    }
  }
}

TEST_CASE("npy: versions, axis order and byte order") {
  for (const char version : {1, 2, 3}) {
    CHECK(values_of<uint8_t>(decode(npy_file(header("'|u1'", "(2,)"), "\1\2", version))) ==
          Bytes{1, 2});
  }
  const Tensor fortran = decode(npy_file(header("'|u1'", "(2, 1, 3)", "True"), "\1\4\2\5\3\6"));
  CHECK(values_of<uint8_t>(fortran) == Bytes{1, 2, 3, 4, 5, 6});
  CHECK(decode(npy_file(header("'>f4'", "()"), "\x3f\xc0\0\0"s)).as<float>()[0] == 1.5F);
  CHECK(decode(npy_file(header("'|b1'", "(1L,)"), "\7")).bytes()[0] == std::byte{1});
}

TEST_CASE("npy: a bad file is refused with its cause") {
  const std::vector<std::pair<std::string, std::string>> files{
      {npy_file(header("'<f4'", "(2,)"), "1234"), "truncated"},
      {npy_file(header("'<f4'", "()"), "12345"), "too long"},
      {npy_file(header("'<f4'", "(1000000000000,)"), ""), "truncated"},
      {npy_file(header("'<f4'", "(4294967296, 4294967296)"), ""), "too large"},
      {npy_file(header("'<f4'", "(-1,)"), ""), "an extent"},
      {npy_file(header("'<f4'", "(1,1,1,1,1,1,1,1,1)"), "1234"), "rank 9"},
      {npy_file(header("'|O'", "()"), ""), "'|O'"},
      {npy_file(header("[('a', '<f4')]", "()"), ""), "structured"},
      {npy_file("{'descr': '<f4'}", ""), "'shape'"},
      {npy_file(header("'<f4'", "()"), "1234", 4), "version is 4.0"},
      {"\x93NUMPY\1\1", "version is 1.1"},
  };
  for (const auto& file : files)
    check_contains(error_of([&] { decode(file.first); }), {file.second});

  const std::string whole = npy(tensor_of<float>({2}, {1, 2}));
  for (size_t size = 6; size < whole.size(); ++size) {
    check_contains(error_of([&] { decode(whole.substr(0, size)); }), {"truncated"});
  }
}

TEST_CASE_FIXTURE(Sandbox, "NumPy's default types are converted where the values fit") {
  const auto as = [&](const Tensor& stored, DataType type) {
    write("x", npy(stored));
    return io::read_input_file(path("x"), {.name = "x", .descriptor = {type, {2}}}).tensor;
  };
  const auto refused = [&](const Tensor& stored, DataType type, const std::string& cause) {
    check_contains(error_of([&] { as(stored, type); }), {"input 'x'", cause});
  };
  CHECK(values_of<float>(as(tensor_of<double>({2}, {0.1, -HUGE_VAL}), float32)) ==
        std::vector{0.1F, -HUGE_VALF});
  CHECK(values_of<uint8_t>(as(tensor_of<int64_t>({2}, {0, 255}), uint8)) == Bytes{0, 255});
  CHECK(to_float(as(tensor_of<float>({2}, {1.5F, 2}), bfloat16).as<BFloat16>()[0]) == 1.5F);
  refused(tensor_of<double>({2}, {0, 1e5}), float16, "does not fit in float16");
  refused(tensor_of<int64_t>({2}, {0, 256}), uint8, "256");
  refused(tensor_of<int64_t>({2}, {-1, 0}), uint64, "-1");
  CHECK(values_of<int64_t>(as(tensor_of<int32_t>({2}, {-1, 7}), int64)) ==
        std::vector<int64_t>{-1, 7});
  CHECK(values_of<bool>(as(tensor_of<double>({2}, {1, 0}), boolean)) == std::vector{true, false});
  refused(tensor_of<int64_t>({2}, {0, 2}), boolean, "value 2 (element 1) does not fit in bool");
  refused(tensor_of<int64_t>({2}, {0, (1 << 24) + 1}), float32, "16777217");
  refused(tensor_of<int64_t>({2}, {0, INT64_MAX}), float64, "does not fit");
  for (const double value : {0.5, 3e9, 1e300, HUGE_VAL, std::nan("")}) {
    refused(tensor_of<double>({2}, {0, value}), int32, "does not fit in int32");
  }
  refused(tensor_of<uint8_t>({2}, {0, 1}), float32, "wrong type");
  refused(tensor_of<float>({2}, {0, 1}), int32, "wrong type");
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

TEST_CASE("images: formats are decoded, and refused when cut short") {
  struct Sample {
    std::string file;
    int64_t channels;
    std::vector<uint16_t> samples;
  };
  const std::string paletted_png = from_hex(
      "89504e470d0a1a0a0000000d4948445200000002000000010103000000ceecedc900000006504c5445ff0000"
      "0033ff98ca98be0000000a49444154789c636800000082008177cd72b60000000049454e44ae426082");
  const std::string grey16_png = from_hex(
      "89504e470d0a1a0a0000000d494844520000000200000001100000000081d9fc150000000d49444154789c63"
      "64609c630f00018400de8a4095e00000000049454e44ae426082");
  const std::string bmp = from_hex(
      "424d3e0000000000000036000000280000000200000001000000010018000000000008000000c40e0000c40e"
      "000000000000000000000000ffff33000000");
  const std::string grey_jpeg = from_hex("ffd8ffdb004300") + std::string(64, '\1') +
                                from_hex("ffc0000b080008000801011100ffc400140001") +
                                std::string(16, '\0') + from_hex("ffc400141001") +
                                std::string(16, '\0') + from_hex("ffda0008010100003f003fffd9");
  const std::vector<Sample> samples{{paletted_png, 3, {0, 51 * 257, 65535, 65535, 0, 0}},
                                    {grey16_png, 1, {1, 40000}},
                                    {bmp, 3, {65535, 0, 0, 0, 51 * 257, 65535}},
                                    {grey_jpeg, 1, std::vector<uint16_t>(64, 128 * 257)}};
  for (const Sample& sample : samples) {
    const std::span<const std::byte> file = bytes_of(sample.file);
    CHECK(io::is_image(file));
    const io::Image image = io::decode_image(file);
    CHECK(image.channels == sample.channels);
    CHECK(image.samples == sample.samples);
    // The last two bytes of the BMP are padding.
    for (size_t size = 4; size < file.size() - 2; ++size) {
      check_contains(error_of([&] { io::decode_image(file.first(size)); }), {"truncated"});
    }
  }
}

TEST_CASE("images: damage shows no other memory, and takes little") {
  const std::string scanless = from_hex("ffd8ffc0000b080008000801011100ffd9");
  check_contains(error_of([&] { io::decode_image(bytes_of(scanless)); }), {"no pixels"});

  // Two pixels with the indices 0 and 200, and a palette of one colour.
  const std::string past_palette = from_hex(
      "89504e470d0a1a0a0000000d4948445200000002000000010803000000c3fc8fb800000003504c5445ff0000"
      "19e209370000000b49444154789c636038010000cb00c969c8c36c0000000049454e44ae426082");
  CHECK(io::decode_image(bytes_of(past_palette)).samples ==
        std::vector<uint16_t>{65535, 0, 0, 0, 0, 0});

  // The header's width and height become 1. Nothing checks a chunk's checksum.
  const std::vector<std::byte> large =
      io::encode_png({2048, 2048, 1, std::vector<uint16_t>(1 << 22)});
  std::string inflating(as_text(large));
  inflating.replace(16, 8, from_hex("0000000100000001"));
  check_contains(error_of([&] { io::decode_image(bytes_of(inflating)); }), {"far more than"});
  CHECK(io::decode_image(large).samples.size() == 1 << 22);
}

io::Image image_of(int64_t width, int64_t height, int64_t channels, const Bytes& samples) {
  io::Image image{width, height, channels, {}};
  for (const uint8_t value : samples) image.samples.push_back(value * 257);
  return image;
}

Bytes pixels(const io::Image& image, const std::vector<Dimension>& shape,
             Layout layout = Layout::unspecified) {
  return values_of<uint8_t>(
      io::image_to_tensor(image, TensorDescriptor(uint8, shape).set_layout(layout)).tensor);
}

TEST_CASE("images: take the input's layout and channels") {
  const io::Image rgba = image_of(2, 1, 4, {255, 0, 0, 9, 0, 255, 51, 8});
  CHECK(pixels(rgba, {"n", 3, "h", "w"}) == Bytes{255, 0, 0, 255, 0, 51});
  CHECK(pixels(rgba, {1, "h", "w", 3}) == Bytes{255, 0, 0, 0, 255, 51});
  CHECK(pixels(rgba, {1, 2, 3}) == Bytes{255, 0, 0, 0, 255, 51});
  CHECK(pixels(rgba, {1, 1, 2, 4}, Layout::nhwc) == Bytes{255, 0, 0, 9, 0, 255, 51, 8});
  CHECK(pixels(rgba, {1, 1, "h", "w"}) == Bytes{76, 155});
  CHECK(pixels(rgba, {1, 2, "h", "w"}) == Bytes{76, 155, 9, 8});
  CHECK(pixels(image_of(1, 1, 1, {7}), {1, 4, "h", "w"}) == Bytes{7, 7, 7, 255});

  const Tensor undeclared = io::image_to_tensor(rgba, {}).tensor;
  CHECK(undeclared.shape() == Shape{1, 3, 1, 2});
  CHECK(values_of<float>(undeclared) == std::vector<float>{1, 0, 0, 1, 0, 0.2F});

  for (const TensorDescriptor& input : std::vector<TensorDescriptor>{{float32, {1, 784}},
                                                                     {float32, {2, 3, 8, 8}},
                                                                     {float32, {1, 8, 8, 8}},
                                                                     {int64, {3, 8, 8}}}) {
    check_contains(error_of([&] { io::image_to_tensor(rgba, input); }), {to_string(input)});
  }
}

TEST_CASE("images: keep 16 bits, and fill any float type") {
  const io::Image deep{1, 1, 2, {1000, 65535}};
  CHECK(values_of<float>(io::image_to_tensor(deep, {float32, {3, 1, 1}}).tensor) ==
        std::vector<float>(3, 1000 / 65535.0F));
  CHECK(io::image_to_tensor(deep, {}).tensor.shape() == Shape{1, 1, 1, 1});
  const io::Image grey = image_of(2, 2, 1, {0, 255, 255, 0});
  for (const DataType type : {float64, bfloat16, float16}) {
    const Tensor tensor = io::image_to_tensor(grey, {type, {1, 1, 2, 2}}).tensor;
    CHECK(tensor.data_type() == type);
    CHECK(io::tensor_to_image(tensor, Layout::unspecified).value().samples == grey.samples);
  }
}

TEST_CASE("images: are resized between pixel centres") {
  CHECK(pixels(image_of(2, 1, 1, {0, 200}), {1, 1, "h", 4}) == Bytes{0, 50, 150, 200});
  CHECK(pixels(image_of(1, 2, 1, {0, 200}), {1, 1, 4, "w"}) == Bytes{0, 50, 150, 200});
  CHECK(pixels(image_of(2, 2, 1, {0, 40, 80, 120}), {1, 1, 1, 1}) == Bytes{60});
}

TEST_CASE("images: only image-shaped tensors become one, clamped") {
  const Tensor tensor = tensor_of<float>({1, 1, 2, 2}, {-1, 0.2F, 7, NAN});
  const auto image = io::tensor_to_image(tensor, Layout::unspecified);
  REQUIRE(image);
  CHECK(io::decode_image(io::encode_png(*image)).samples ==
        image_of(2, 2, 1, {0, 51, 255, 0}).samples);
  for (const Shape& shape : {Shape{1, 10}, Shape{1, 1000, 1, 1}, Shape{2, 3, 8, 8},
                             Shape{1, 3, 0, 8}, Shape{1, 8, 8, 8}}) {
    CHECK(!io::tensor_to_image(unwrap(Tensor::zeros(float32, shape)), Layout::unspecified));
  }
}

}  // namespace
}  // namespace hunch::test
