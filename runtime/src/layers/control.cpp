// Layers that run subgraphs.
#include "ir/sketch.h"
#include "layers/families.h"
#include "layers/lower_graph.h"
#include "layers/operands.h"

namespace hunch {
namespace {

void lower_if(Lowering& l) {
  require_types(l.input(0).type, Types::booleans, "the condition");
  const bool condition = l.builder().integer(l.input(0)) != 0;
  std::vector<Flow> captures;
  for (int i = 1; i < l.input_count(); ++i) captures.push_back(l.flow(i));
  std::vector<Flow> results =
      lower_subgraph(l.builder(), l.subgraph(condition ? "then_branch" : "else_branch"), captures);
  require(std::ssize(results) == l.output_count(), "has {} outputs, but its branch has {}",
          l.output_count(), results.size());
  for (int i = 0; i < l.output_count(); ++i) {
    l.set_output_flow(i, std::move(results[static_cast<size_t>(i)]));
  }
}

/// A body is planned once, apart from the graph around it, and repeated by
/// worker/subgraph_call.cpp.
void lower_repetition(Lowering&) { throw NeedsRun{}; }

}  // namespace

LayerRows control_layers() {
  return {
      {"If",
       "cond captures?...",
       "outputs...:any",
       {required_attribute("then_branch", AttributeKind::subgraph),
        required_attribute("else_branch", AttributeKind::subgraph)},
       lower_if},
      {"Loop",
       "M? cond? v_initial_and_captures?...",
       "v_final_and_scan_outputs...:any",
       {required_attribute("body", AttributeKind::subgraph), integer_attribute("captures", 0)},
       lower_repetition},
      {"Scan",
       "initial_state_and_scan_inputs_and_captures...",
       "final_state_and_scan_outputs...:any",
       {required_attribute("body", AttributeKind::subgraph), integer_attribute("captures", 0),
        required_attribute("num_scan_inputs", AttributeKind::integer),
        optional_attribute("scan_input_axes", AttributeKind::integers),
        optional_attribute("scan_input_directions", AttributeKind::integers),
        optional_attribute("scan_output_axes", AttributeKind::integers),
        optional_attribute("scan_output_directions", AttributeKind::integers)},
       lower_repetition},
  };
}

}  // namespace hunch
