// Files as people have them give what clean ones give. files/make.py wrote them, with other tools.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "platform/file.h"
#include "sandbox.h"
#include "tools/io/image.h"
#include "tools/io/tensor_file.h"

namespace hunch::test {
namespace {

using namespace std::string_literals;

const std::string real_files = "tests/cli/files/";

std::string real_file(const std::string& name) {
  return std::string(as_text(read_file(real_files + name).bytes));
}

Tensor real_input(const std::string& name, const TensorDescriptor& input) {
  return io::read_input_file(real_files + name, {.name = "x", .descriptor = input}).tensor;
}

TEST_CASE("every form of a .npy file gives the same tensor") {
  std::vector<float> numbers(24);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  for (const char* form : {"plain", "version2", "version3", "fortran", "big_endian", "float64",
                           "int64", "fortran_big_endian_float64"}) {
    CAPTURE(form);
    CHECK(values_of<float>(real_input(form + ".npy"s, {DataType::float32, {2, 3, 4}})) == numbers);
  }
  for (const char* form : {"float64.npy", "int64.npy"}) {
    CHECK(values_of<int32_t>(real_input(form, {DataType::int32, {2, 3, 4}})) ==
          std::vector<int32_t>(numbers.begin(), numbers.end()));
  }
}

TEST_CASE("every form of a picture gives the same tensor") {
  CHECK(values_of<uint8_t>(real_input("plain.png", {DataType::uint8, {1, 1, 2, 6}})) ==
        std::vector<uint8_t>{0, 0, 51, 51, 102, 102, 153, 153, 204, 204, 255, 255});
  for (const TensorDescriptor& input : {TensorDescriptor(DataType::float32, {1, 3, "h", "w"}),
                                        TensorDescriptor(DataType::float32, {1, 7, 5, 1})}) {
    const std::vector<float> plain = values_of<float>(real_input("plain.png", input));
    for (const char* form : {"grey.png", "grey_keyed.png", "grey16.png", "grey_alpha.png",
                             "alpha.png", "paletted.png", "paletted_alpha.png", "progressive.jpg",
                             "cmyk.jpg", "turned2.jpg", "turned3.jpg", "turned4.jpg", "turned5.jpg",
                             "turned6.jpg", "turned7.jpg", "turned8.jpg", "turned6.png"}) {
      CAPTURE(form);
      // The luma of a grey can be off in its last bit.
      CHECK(std::ranges::equal(values_of<float>(real_input(form, input)), plain,
                               [](float a, float b) { return std::abs(a - b) < 3e-7F; }));
    }
  }
}

TEST_CASE("a damaged EXIF tag is passed over") {
  for (const char* name : {"turned6.jpg", "turned7.jpg", "turned6.png"}) {
    const std::string whole = real_file(name);
    for (size_t at = 0; at < 120; ++at) {
      std::string changed = whole;
      changed[at] = '\xff';
      for (const std::string& file : {changed, whole.substr(0, at)}) {
        const int orientation = io::exif_orientation(bytes_of(file));
        CHECK((orientation == 1 || orientation == name[6] - '0'));
      }
    }
  }
}

TEST_CASE_FIXTURE(Sandbox, "paths may have any letters, and extensions any case or none") {
  const std::string folder = "mes modèles 日本/";
  for (const std::string& name : Words{"A b.ONNX", "é"}) {
    write(folder + name, relu_model({DataType::float32, {2, 3, 4}}));
    for (const std::string& input : Words{"entrée 1.NPY", "entrée 2"}) {
      write(folder + input, real_file("fortran.npy"));
      succeeds({"run", folder + name, "-i", text("x={}{}", folder, input), "-o", "résultat 1"});
      CHECK(read("résultat 1/y.npy") == real_file("plain.npy"));
    }
  }
  write(folder + "LICENSE", "Free to use");
  succeeds({"import", folder, "-o", "assets"});
  CHECK(io::list_folder(path("assets")) == Words{"A b.hunch", "é.hunch"});
}

TEST_CASE_FIXTURE(Sandbox, "text files may come from Windows") {
  const auto utf16 = [](std::string_view ascii) {
    std::string wide = "\xff\xfe";
    for (const char c : ascii) wide += {c, '\0'};
    return wide;
  };
  write("m.onnx", relu_model({DataType::float32, {"n"}}));
  write("m.onnx.import.json", "{\n\"dimensions\": {\"n\": 3}\n}\n");
  succeeds({"import", "m.onnx", "-o", "plain.hunch"});
  const std::string settings = "{\r\n\"dimensions\": {\"n\": 3}\r\n}\r\n";
  for (const std::string& form : {settings, "\xef\xbb\xbf" + settings, utf16(settings)}) {
    write("m.onnx.import.json", form);
    succeeds({"import", "m.onnx", "-o", "other.hunch", "--force"});
    CHECK(read("other.hunch") == read("plain.hunch"));
  }

  write("labels.txt", utf16("cat \r\n \r\nsea lion\t\r\n  \r\n\r\n"));
  succeeds({"import", "m.onnx", "-o", "labelled.hunch", "--labels", "labels.txt"});
  CHECK(unwrap(Model::load(path("labelled.hunch"))).outputs()[0].labels ==
        Words{"cat", " ", "sea lion"});

  write("case/MODEL.ONNX", read("m.onnx"));
  write("case/test_data_set_0/input_0.PB", encode_tensor("x", tensor_of<float>({1}, {1})));
  write("case/test_data_set_0/output_0", encode_tensor("y", tensor_of<float>({1}, {1.25F})));
  fails(1, {"verify", "case"}, {"output 'y'"});
  write("case/case.JSON", utf16("{\r\n\"tolerance\": 0.5}"));
  succeeds({"verify", "case"});
}

}  // namespace
}  // namespace hunch::test
