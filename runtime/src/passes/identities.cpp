// Removes layers that hand their first input on unchanged.
#include <algorithm>

#include "passes/passes.h"

namespace hunch {
namespace {

bool is_inference_dropout(const Layer& layer) {
  if (source_of(layer, 2) == nullptr) return true;
  const Tensor* training = constant_input(layer, 2);
  return training != nullptr && training->as<bool>().size() == 1 && !training->as<bool>()[0];
}

bool keeps_axis_order(const Layer& layer) {
  const auto* perm = layer.attribute<std::vector<int64_t>>("perm");
  if (perm == nullptr || perm->empty()) return false;
  int64_t axis = 0;
  return std::ranges::all_of(*perm, [&](int64_t from) { return from == axis++; });
}

bool pads_nothing(const Layer& layer) {
  const auto pads = constant_integers(layer, 1);
  return pads && pads->size() % 2 == 0 &&
         std::ranges::all_of(*pads, [](int64_t pad) { return pad == 0; });
}

bool is_identity(const Layer& layer) {
  const std::string& type = layer.type();
  if (type == "Identity") return true;
  if (type == "Dropout") return is_inference_dropout(layer) && only_first_output_is_read(layer);
  if (type == "Transpose") return keeps_axis_order(layer);
  if (type == "Pad") return pads_nothing(layer);
  return layer.input_count() == 1 &&
         (type == "Concat" || type == "Sum" || type == "Mean" || type == "Max" || type == "Min");
}

}  // namespace

bool remove_identity(Rewriter& rewriter, Layer& layer) {
  if (source_of(layer, 0) == nullptr || !is_identity(layer)) return false;
  rewriter.bypass(layer, *layer.input(0).source());
  return true;
}

}  // namespace hunch
