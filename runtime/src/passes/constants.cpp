// Replaces a layer whose inputs are all constant by its outputs.
#include <algorithm>

#include "base/failure.h"
#include "passes/passes.h"
#include "plan/evaluate.h"

namespace hunch {
namespace {

// A result may always be this large; a larger one must not outgrow its inputs.
constexpr int64_t small_result = 16384;

bool may_fold(const Layer& layer) {
  if (layer.type() == "StandIn") return false;
  if (layer.input_count() == 0 || layer.type() == "Output") return false;
  // Folding these would make small weights two or four times as large.
  if (layer.type() == "DequantizeLinear" || widens_weights(layer)) return false;
  // A Transpose costs nothing in a plan, and folding it would untie an embedding.
  if (const Tensor* tied = layer.type() == "Transpose" ? constant_input(layer, 0) : nullptr;
      tied && tied->count() > small_result && source_of(layer, 0)->readers().size() > 1) {
    return false;
  }
  for (int i = 0; i < layer.input_count(); ++i) {
    if (source_of(layer, i) != nullptr && constant_input(layer, i) == nullptr) return false;
  }
  return true;
}

// The constants that `layer` alone reads, the one that has absorbed most first.
std::vector<Layer*> spent_constants(Layer& layer) {
  std::vector<Layer*> spent;
  for (int i = 0; i < layer.input_count(); ++i) {
    Layer* constant = producer_of(layer, i);
    if (constant != nullptr && has_one_reader(*constant)) spent.push_back(constant);
  }
  std::ranges::stable_sort(spent, std::greater(),
                           [](const Layer* c) { return c->absorbed().size(); });
  return spent;
}

std::optional<std::vector<Tensor>> evaluate(const Layer& layer, int64_t room, Limits& limits) {
  std::vector<Tensor> inputs;
  int64_t input_elements = 0;
  for (int i = 0; i < layer.input_count(); ++i) {
    const Tensor* input = constant_input(layer, i);
    input_elements += inputs.emplace_back(input != nullptr ? *input : Tensor()).count();
  }
  std::optional<std::vector<Tensor>> outputs;
  try {
    outputs = evaluate_layer(layer, inputs, std::min(room, std::max(small_result, input_elements)),
                             limits);
  } catch (const Failure&) {
    // The layer may sit in a branch that is never taken. If it is, planning reports the error.
    return std::nullopt;
  }
  if (!outputs) return std::nullopt;
  outputs->resize(static_cast<size_t>(layer.output_count()));
  for (int i = 0; i < layer.output_count(); ++i) {
    const bool missing = (*outputs)[static_cast<size_t>(i)].data_type() == DataType::undefined;
    if (missing && !layer.output(i).readers().empty()) return std::nullopt;
  }
  return outputs;
}

// The constant for the first result takes over the provenance of the spent ones. Reusing the one
// with the longest list keeps a long chain of folds from copying that list at each step.
Layer& make_heir(Model& model, const std::vector<Layer*>& spent) {
  const bool reuse = !spent.empty() && !spent[0]->absorbed().empty();
  Layer& heir = reuse ? *spent[0] : model.add_constant({}, {}).layer();
  heir.set_name({});
  for (const Layer* constant : spent) {
    if (!constant->absorbed().empty()) heir.absorb(*constant);
  }
  return heir;
}

}  // namespace

bool resolve_cast_like(Rewriter& rewriter, Layer& layer) {
  if (layer.type() != "CastLike" || constant_input(layer, 0) == nullptr ||
      constant_input(layer, 1) != nullptr) {
    return false;
  }
  const DataType type = rewriter.known(*source_of(layer, 1)).type;
  if (type == DataType::undefined) return false;
  // With a constant of the same type for its target, the layer folds like any other.
  rewriter.rewire(layer, 1, rewriter.model().add_constant({}, unwrap(Tensor::zeros(type, {}))));
  return true;
}

bool fold_constants(Rewriter& rewriter, Layer& layer) {
  if (!may_fold(layer)) return false;
  const std::vector<Layer*> spent = spent_constants(layer);
  int64_t freed = 0;
  for (const Layer* constant : spent) freed += constant->constant()->count();
  const auto outputs =
      evaluate(layer, std::max<int64_t>(rewriter.spare_elements() + freed, 0), rewriter.limits());
  if (!outputs) return false;

  rewriter.spend_elements(-freed);
  bool first = true;
  for (int i = 0; i < layer.output_count(); ++i) {
    OutputSlot& slot = layer.output(i);
    if (slot.readers().empty()) continue;
    const Tensor& value = (*outputs)[static_cast<size_t>(i)];
    Layer& constant = make_heir(rewriter.model(), first ? spent : std::vector<Layer*>());
    first = false;
    constant.output().set_name(slot.name());
    constant.output().set_descriptor(slot.descriptor());
    constant.set_attribute("value", value);
    constant.absorb(layer);
    rewriter.spend_elements(value.count());
    unwrap(slot.move_readers_to(constant.output()));
  }
  rewriter.remove_if_dead(layer);
  return true;
}

}  // namespace hunch
