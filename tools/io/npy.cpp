#include "tools/io/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "internal.h"
#include "tools/io/elements.h"

namespace hunch::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";

/// NumPy's code is the first letter of the type's name, and its size: "f4", "u1", "b1".
std::string code_of(DataType type) { return text("{}{}", to_string(type)[0], size_of(type)); }

/// `undefined` if no type has that code. The types end before bfloat16, which NumPy lacks.
DataType type_with_code(std::string_view code) {
  for (int number = 0; number < static_cast<int>(DataType::bfloat16); ++number) {
    const auto type = static_cast<DataType>(number);
    if (size_of(type) > 0 && code_of(type) == code) return type;
  }
  return DataType::undefined;
}

struct Header {
  DataType type = DataType::undefined;
  bool big_endian = false;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

/// Reads the Python dictionary {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view source) : rest_(source) {}

  Header parse() {
    expect("{");
    items("}", [&] { entry(); });
    if (header_.type == DataType::undefined) damaged("'descr'");
    return header_;
  }

 private:
  [[noreturn]] static void damaged(std::string_view expected) {
    fail(ErrorCode::bad_format, "the .npy header is damaged: expected {}", expected);
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged(text("'{}'", token));
  }

  template <class Item>
  void items(std::string_view closing, Item item) {
    while (!accept(closing)) {
      item();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : '"';
    if (quote == '"' && !accept("\"")) damaged("a string");
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) damaged("the end of a string");
    const std::string_view value = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return value;
  }

  void entry() {
    const std::string_view key = string();
    expect(":");
    if (key == "descr") {
      type();
    } else if (key == "shape") {
      shape();
    } else if (key == "fortran_order") {
      const bool fortran = accept("True");
      if (!fortran) expect("False");
      header_.fortran_order = fortran;
    } else {
      damaged("'descr', 'fortran_order' or 'shape'");
    }
  }

  void type() {
    if (accept("[")) fail(ErrorCode::unsupported, "a structured .npy array is not a tensor");
    const std::string_view name = string();
    header_.type = type_with_code(name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0));
    require_supported(header_.type != DataType::undefined,
                      "the .npy element type is '{:.20}'; expected floats, integers or booleans",
                      name);
    header_.big_endian = name.starts_with('>');
  }

  void shape() {
    std::vector<int64_t> extents;
    expect("(");
    items(")", [&] {
      int64_t extent = 0;
      const char* begin = std::to_address(rest_.begin());
      const auto [end, error] = std::from_chars(begin, begin + rest_.size(), extent);
      if (error != std::errc() || extent < 0) damaged("an extent");
      rest_.remove_prefix(static_cast<size_t>(end - begin));
      accept("L");  // Python 2's long integers
      extents.push_back(extent);
    });
    require_supported(extents.size() <= max_rank, "the array has rank {}; the most is {}",
                      extents.size(), max_rank);
    header_.shape = Shape(extents);
  }

  std::string_view rest_;
  Header header_;
};

/// Takes the header's text off the front of `file`.
std::string_view take_header(std::string_view& file) {
  const auto take = [&](size_t count) {
    require_format(file.size() >= count, "the .npy file is truncated in its header");
    const std::string_view front = file.substr(0, count);
    file.remove_prefix(count);
    return front;
  };
  take(magic.size());
  const std::string_view numbers = take(2);
  const int version = static_cast<unsigned char>(numbers[0]);
  const int minor = static_cast<unsigned char>(numbers[1]);
  require_supported(version >= 1 && version <= 3 && minor == 0,
                    "the .npy version is {}.{}; expected 1.0, 2.0 or 3.0", version, minor);
  const std::string_view field = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return take(length);
}

/// Where the element at row-major `index` lies when the first axis varies fastest.
size_t fortran_index(const Shape& shape, int64_t index) {
  int64_t result = 0;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    result = result * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return static_cast<size_t>(result);
}

}  // namespace

bool is_npy(std::span<const std::byte> bytes) { return as_text(bytes).starts_with(magic); }

Tensor decode_npy(std::span<const std::byte> bytes) {
  if (!is_npy(bytes)) fail(ErrorCode::bad_format, "not a .npy file");
  std::string_view data = as_text(bytes);
  const Header header = HeaderParser(take_header(data)).parse();
  require_format(header.shape && header.fortran_order,
                 "the .npy header is damaged: expected 'fortran_order' and 'shape'");
  const bool fortran = *header.fortran_order;
  const TensorView declared(header.type, *header.shape, nullptr);
  if (!declared.shape.valid()) fail(ErrorCode::limit_exceeded, "the array's shape is too large");
  if (declared.size_bytes() != data.size()) {
    fail(ErrorCode::bad_format, "the .npy file is {}: {} takes {} bytes, found {}",
         data.size() < declared.size_bytes() ? "truncated" : "too long", describe(declared),
         declared.size_bytes(), data.size());
  }

  Tensor tensor = unwrap(Tensor::zeros(header.type, declared.shape));
  const size_t size = size_of(header.type);
  const int64_t count = tensor.count();
  std::byte* element = tensor.mutable_bytes().data();
  for (int64_t i = 0; i < count; ++i, element += size) {
    const size_t source = fortran ? fortran_index(declared.shape, i) : static_cast<size_t>(i);
    std::memcpy(element, &data[source * size], size);
    if (header.big_endian) std::reverse(element, element + size);
    if (header.type == DataType::boolean && *element != std::byte{0}) *element = std::byte{1};
  }
  return tensor;
}

DataType npy_type(DataType type) { return type == DataType::bfloat16 ? DataType::float32 : type; }

std::vector<std::byte> encode_npy(const TensorView& tensor) {
  const DataType type = npy_type(tensor.type);
  if (size_of(type) == 0) fail(ErrorCode::invalid_argument, "a tensor has no element type");
  const Tensor widened = type == tensor.type ? Tensor() : convert(tensor, type);
  const std::span<const std::byte> data = type == tensor.type ? tensor.bytes() : widened.bytes();

  std::string header = text("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                            size_of(type) == 1 ? '|' : '<', code_of(type), join(tensor.shape),
                            tensor.shape.rank() == 1 ? "," : "");
  // The format starts the elements at a multiple of 64 bytes.
  const size_t unpadded = magic.size() + 4 + header.size() + 1;
  header.append((64 - unpadded % 64) % 64, ' ').push_back('\n');
  const std::string front =
      std::string(magic) +
      std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)} +
      header;

  std::vector<std::byte> file(front.size() + data.size());
  std::ranges::copy(data, std::ranges::copy(std::as_bytes(std::span(front)), file.begin()).out);
  return file;
}

}  // namespace hunch::io
