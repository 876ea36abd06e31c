// A branch or a loop's body under construction. Subgraphs are closed, so what one reads of the
// graph around it arrives through inputs of its own.
#pragma once

#include "tflite/operation.h"

namespace hunch::tflite {

class Closure {
 public:
  explicit Closure(const Operation& op) : graph_(op.file()) { graph_.set_stem(op.graph().stem()); }

  Graph& graph() { return graph_; }
  /// The outer tensors that `capture` has made inputs for, in order.
  const Terms& captures() const { return captures_; }

  /// An input that the layer fills by itself.
  Term parameter(std::string_view name, DataType type) {
    return graph_.add_input(name, TensorDescriptor().set_data_type(type));
  }

  /// `outer`, as seen from inside. Parameters come before any capture.
  Term capture(Term outer) {
    if (outer.slot) {
      captures_.push_back(outer);
      return parameter(outer.slot->name().empty() ? "capture" : outer.slot->name(), outer.type);
    }
    if (outer) outer.graph = &graph_;
    return outer;
  }

  FileTensor capture(FileTensor outer) {
    for (Term* term : {&outer.stored, &outer.block_scales}) *term = capture(*term);
    outer.origin = nullptr;
    return outer;
  }

  Subgraph finish(const Terms& outputs) {
    for (const Term& output : outputs) {
      // A loop that makes no pass has only this to tell the type of what it stacks.
      TensorDescriptor declared = graph_.slot_of(output)->descriptor();
      graph_.add_output("result", output, declared.set_data_type(output.type));
    }
    return std::make_shared<const Model>(std::move(graph_.model()));
  }

 private:
  Graph graph_;
  Terms captures_;
};

}  // namespace hunch::tflite
