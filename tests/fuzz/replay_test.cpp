#include <doctest/doctest.h>

#include <set>

#include "base/failure.h"
#include "corpus.h"
#include "exercise.h"
#include "hunch/layer_types.h"
#include "support/onnx_writer.h"
#include "targets.h"

namespace hunch::fuzz {
namespace {

TEST_CASE("each of our graphs runs alike on both back ends, or is refused as it should be") {
  std::set<std::string> types{"StandIn"};  // which only runs once a game registers it
  for (const OwnGraph& own : own_graphs()) {
    INFO(own.graph);
    const Result<std::vector<Tensor>> outputs = guarded([&] {
      const Graph graph = build_graph(own.graph);
      for (const Layer* layer : graph.model.layers()) {
        if (own.error.empty()) types.insert(layer->type());
      }
      return exercise_graph(graph);
    });
    INFO(outputs.error().message);
    CHECK(outputs.ok() == own.error.empty());
    CHECK((outputs || outputs.error().code != ErrorCode::internal));
    CHECK(outputs.error().message.find(own.error) != std::string::npos);
    if (const auto expected = TensorText::parse(own.output); expected && outputs) {
      CHECK(test::difference(outputs->at(0), expected->tensor(), {1e-5}) == "");
    }
  }
  for (const LayerTypeInfo* type : layer_types()) {
    CHECK_MESSAGE(types.contains(type->name), "corpus/graphs.txt needs a line with ", type->name);
  }
}

TEST_CASE("the corpus, and a few changes of each input, show no defect") {
  for (const FuzzTarget& target : fuzz_targets()) {
    const Words inputs = own_inputs(target.name);
    CHECK(inputs.size() > 30);
    for (size_t i = 0; i < inputs.size(); ++i) {
      std::string input = inputs[i];
      Dice dice(i);
      for (int changes = 0; changes < 4; ++changes) {
        INFO(text("input {} of {}, after {} changes", i, target.name, changes));
        INFO((target.is_binary ? "" : input));
        CHECK(find_defect(target, test::bytes_of(input)) == "");
        target.mutate(input, dice);
      }
    }
  }
}

}  // namespace
}  // namespace hunch::fuzz
