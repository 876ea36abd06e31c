// Nearest resizing follows the framework that exported the model.
#include "importing.h"

namespace hunch::test {
namespace {

/// The element that a file of `producer` puts at `place`, when it resizes 224 to 96.
float resized_element(int64_t opset, std::string_view producer, std::string_view graph,
                      size_t place) {
  const std::vector<OnnxAttribute> attributes = {{"coordinate_transformation_mode", "asymmetric"},
                                                 {"nearest_mode", "floor"}};
  OnnxModel file =
      x_to_y({opset > 10 ? OnnxNode{"Resize", {"x", "", "", "size"}, {"y"}, attributes}
                         : OnnxNode{opset == 10 ? "Resize" : "Upsample", {"x", "scale"}, {"y"}}},
             opset);
  file.graph.initializers = {{"size", longs({1}, {96})}, {"scale", floats({1}, {96.0 / 224})}};
  file.graph.extra.bytes(2, graph);
  const std::string bytes = encode(file) + Proto().bytes(2, producer).str();
  Worker worker = unwrap(Context().make_worker(unwrap(import_model_memory(bytes_of(bytes)))));
  return run(worker, {{"x", ramp({224})}})[0].as<float>()[place];
}

}  // namespace

TEST_CASE("a nearest Resize from PyTorch takes the rows that PyTorch takes") {
  for (const int64_t opset : {9, 10, 13, 18}) {
    CHECK(resized_element(opset, "pytorch", "net", 1) == 2);
    CHECK(resized_element(opset, "pytorch", "net", 27) == 62);
  }
  CHECK(resized_element(13, "onnx.quantize", "main_graph", 27) == 62);
  CHECK(resized_element(13, "other", "net", 27) == 63);
}

}  // namespace hunch::test
