#include "fixtures.h"

#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "platform/file.h"

namespace hunch::test {
namespace {

struct FixtureReader {
  std::span<const std::byte> rest;

  std::span<const std::byte> bytes(size_t count) {
    if (count > rest.size()) fail(ErrorCode::bad_format, "the fixtures are truncated");
    const std::span<const std::byte> taken = rest.first(count);
    rest = rest.subspan(count);
    return taken;
  }

  template <class T = uint32_t>
  T number() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  std::vector<Tensor> tensors() {
    std::vector<Tensor> all(number());
    for (Tensor& tensor : all) {
      const auto type = static_cast<DataType>(number());
      std::vector<int64_t> extents(number());
      for (int64_t& extent : extents) extent = number();
      tensor = unwrap(Tensor::zeros(type, Shape(extents)));
      std::ranges::copy(bytes(tensor.bytes().size()), tensor.mutable_bytes().begin());
    }
    return all;
  }

  Fixture fixture() {
    const std::span<const std::byte> name = bytes(number());
    const std::span<const std::byte> file = bytes(number());
    Fixture result{{reinterpret_cast<const char*>(name.data()), name.size()},
                   {file.begin(), file.end()},
                   number<float>(),
                   number()};
    result.runs.resize(number());
    for (FixtureRun& run : result.runs) run = {tensors(), tensors()};
    return result;
  }
};

}  // namespace

const std::vector<Fixture>& tflite_fixtures() {
  static const std::vector<Fixture> fixtures = [] {
    const SharedBytes content = read_file("tests/tflite/fixtures/fixtures.bin");
    std::vector<Fixture> all;
    for (FixtureReader reader{content.bytes}; !reader.rest.empty();) {
      all.push_back(reader.fixture());
    }
    return all;
  }();
  return fixtures;
}

const Fixture& tflite_fixture(std::string_view name) {
  const auto found = std::ranges::find(tflite_fixtures(), name, &Fixture::name);
  if (found == tflite_fixtures().end()) fail(ErrorCode::invalid_argument, "no fixture '{}'", name);
  return *found;
}

}  // namespace hunch::test
