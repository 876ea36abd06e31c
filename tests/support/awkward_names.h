// Names that mean something to a terminal, a file system, or a language that Hunch writes.
#pragma once

#include "base/format.h"
#include "support/onnx_writer.h"

namespace hunch::test {

inline std::vector<std::string> awkward_names() {
  return {"\x1b[2J\nforged",
          "../../up",
          "/absolute",
          "C:\\windows",
          "..",
          "CON",
          "aux.txt",
          "Same",
          "same",
          "100%s%n##id",
          R"("]; \N <b>&lt;)",
          "*/ #error \\",
          "{} {0}",
          {"nul\0inside", 10},
          "not \xff UTF-8",
          "\xe6\x97\xa5\xe6\x9c\xac",
          std::string(70000, 'n')};
}

/// One layer and output for each of those names, or for as many plain ones, on a float32 [1, 2].
/// The model's input, its dimension and its metadata have such names too.
inline std::string awkward_model(bool plain = false) {
  const std::string input = plain ? "x" : "in " + awkward_names()[0];
  OnnxModel model{.graph = {.inputs = {{input, {DataType::float32, {Dimension(input), 2}}}}}};
  for (int i = 0; std::string name : awkward_names()) {
    ++i;
    if (plain) name = text("y{}", i);
    model.graph.nodes.push_back({"Elu", {input}, {name}, {{"alpha", static_cast<float>(i)}}, name});
    model.graph.outputs.push_back({name});
  }
  constexpr uint32_t metadata_field = 14;
  return encode(model) +
         Proto().bytes(metadata_field, Proto().bytes(1, input).bytes(2, input).str()).str();
}

}  // namespace hunch::test
