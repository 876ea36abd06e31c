#include "corpus.h"

#include "../tflite/fixtures.h"
#include "graph_text.h"
#include "platform/file.h"
#include "support/onnx_writer.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/npy.h"

namespace hunch::fuzz {
namespace {

std::string content_of(std::string_view path) {
  return std::string(as_text(read_file(path).bytes));
}

void add_files(Words& inputs, const std::string& folder, std::string_view extension = {}) {
  if (!io::is_folder(folder)) return;
  for (const std::string& name : io::list_folder(folder)) {
    if (name.ends_with(extension)) inputs.push_back(content_of(io::join_path(folder, name)));
  }
}

test::OnnxGraph to_onnx(const Model& model) {
  const auto name_of = [](const OutputSlot* slot) {
    return slot ? text("{}.{}", slot->layer().name(), slot->index()) : "";
  };
  test::OnnxGraph graph;
  for (const Layer* layer : model.layers()) {
    test::OnnxNode node{layer->type()};
    for (int i = 0; i < layer->input_count(); ++i) {
      node.inputs.push_back(name_of(layer->input(i).source()));
    }
    for (int i = 0; i < layer->output_count(); ++i) {
      node.outputs.push_back(name_of(&layer->output(i)));
    }
    if (node.type == "Input") {
      graph.inputs.push_back({node.outputs[0], layer->output().descriptor()});
    } else if (node.type == "Output") {
      graph.outputs.push_back({node.inputs[0]});
    } else if (layer->constant()) {
      graph.initializers.push_back({node.outputs[0], *layer->constant()});
    } else {
      for (const auto& [name, value] : layer->attributes()) {
        const auto* body = std::get_if<Subgraph>(&value);
        node.attributes.push_back(body ? test::OnnxAttribute(name, to_onnx(**body))
                                       : test::OnnxAttribute(name, value));
      }
      graph.nodes.push_back(std::move(node));
    }
  }
  return graph;
}

void add_graphs(Words& inputs, std::string_view target) {
  for (const OwnGraph& own : own_graphs()) {
    if (target == "graph") {
      inputs.push_back(own.graph);
    } else if (own.error.empty()) {
      const Model model = build_graph(own.graph).model;
      inputs.emplace_back(target == "onnx" ? test::encode({.graph = to_onnx(model)})
                                           : as_text(unwrap(model.serialize())));
    }
  }
}

void add_tensors(Words& inputs, std::string_view target) {
  for (const TypeName& type : type_names()) {
    for (const Words& shape : {Words{}, Words{"0", "2"}, Words{"2", "1", "3"}}) {
      const Tensor tensor = TensorText{.type = type.name, .shape = shape}.tensor();
      inputs.emplace_back(target == "npy" ? as_text(io::encode_npy(tensor))
                                          : test::encode_tensor("x", tensor));
    }
  }
}

}  // namespace

const std::vector<OwnGraph>& own_graphs() {
  static const std::vector<OwnGraph> graphs = [] {
    std::vector<OwnGraph> all;
    for (std::string line : split(content_of("tests/fuzz/corpus/graphs.txt"), "\n")) {
      std::erase(line, '\r');
      if (line.empty() || line.starts_with('#')) continue;
      const Words refused = split(line, " !! ");
      const Words gives = split(refused[0], " => ");
      all.push_back(
          {gives[0], gives.size() > 1 ? gives[1] : "", refused.size() > 1 ? refused[1] : ""});
    }
    return all;
  }();
  return graphs;
}

std::vector<std::string> own_inputs(std::string_view target) {
  Words inputs;
  add_files(inputs, io::join_path("tests/fuzz/corpus", target));
  if (target == "asset") add_files(inputs, "tests/asset/format1", ".hunch");
  if (target == "tflite") {
    for (const test::Fixture& fixture : test::tflite_fixtures()) {
      inputs.emplace_back(as_text(fixture.file));
    }
  } else if (target == "npy" || target == "tensor_proto") {
    add_tensors(inputs, target);
  } else {
    add_graphs(inputs, target);
  }
  return inputs;
}

}  // namespace hunch::fuzz
