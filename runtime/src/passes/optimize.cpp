// Runs the passes over a model and its subgraphs.
#include <algorithm>
#include <array>

#include "base/checkpoint.h"
#include "base/failure.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "layers/check_layer.h"
#include "passes/passes.h"
#include "platform/cpu.h"
#include "tensor/weights.h"

namespace hunch {
namespace {

// The first that applies wins: a LayerNormalization ends in the layers of an RMSNormalization.
constexpr std::array rules{
    remove_identity, resolve_cast_like,    fold_constants,   fold_scale_and_bias,
    fold_pad,        merge_reshapes,       merge_transposes, fuse_layer_norm,
    fuse_rms_norm,   fold_into_norm,       fuse_gelu,        fuse_swish,
    fuse_hard_swish, fuse_channel_shuffle, fuse_attention,   sink_invariants};

// Rules look upstream, so one sweep does nearly everything. Another finds what has lost a reader.
constexpr int max_rounds = 4;

bool apply_rules(Rewriter& rewriter) {
  bool changed = false;
  for (const uint32_t id : rewriter.sorted_ids()) {
    checkpoint();
    while (Layer* layer = rewriter.model().find_layer(id)) {
      const auto apply = [&](auto rule) { return rule(rewriter, *layer); };
      if (is_preserved(*layer) || std::ranges::none_of(rules, apply)) break;
      changed = true;
    }
  }
  return changed;
}

bool optimize_graph(Model& model, bool is_subgraph, Limits& limits);

bool optimize_subgraphs(Layer& layer, Limits& limits) {
  bool changed = false;
  for (const auto& [name, graph] : subgraphs_of(layer)) {
    Model copy = graph.clone();
    if (!with_context([&] { return describe(layer); },
                      [&] { return optimize_graph(copy, true, limits); })) {
      continue;
    }
    layer.set_attribute(name, std::make_shared<const Model>(std::move(copy)));
    changed = true;
  }
  return changed;
}

bool optimize_graph(Model& model, bool is_subgraph, Limits& limits) {
  const std::vector<Port> outputs = model.outputs();
  Rewriter rewriter(model, is_subgraph, limits);
  bool changed = remove_dead_layers(rewriter);
  for (Layer* layer : model.layers()) changed |= optimize_subgraphs(*layer, limits);
  for (int round = 0; round < max_rounds; ++round) {
    const bool rewritten = apply_rules(rewriter);
    if (!merge_duplicates(rewriter) && !rewritten) break;
    changed = true;
  }
  for (const Layer* layer : model.layers()) {
    if (layer->constant()) Weights::take_over(const_cast<Tensor&>(*layer->constant()));
  }
  // An output that takes its descriptor from its source may have another source now.
  for (const Port& port : outputs) {
    InputSlot& slot = model.find_layer(port.layer_id)->input(0);
    if (slot.descriptor() != port.descriptor) slot.override_descriptor(port.descriptor);
  }
  return changed;
}

}  // namespace

Status optimize(Model& model, const Limits& limits) {
  return guarded([&] {
    const KeepDenormals keep;  // folded constants must not depend on the game's mode
    const ReadingWeights reading;
    check_layers(model, limits);
    Limits left = limits;
    optimize_graph(model, false, left);
    ModelAccess::notes(model).optimizer = optimizer_version;
  });
}

}  // namespace hunch
