// Removes layers that hand their first input on unchanged. One that is valid only for some ranks
// stays unless the rank is known: planning must still refuse it, and it costs nothing at run time.
#include <algorithm>

#include "passes/passes.h"

namespace hunch {
namespace {

bool is_inference_dropout(const Layer& layer) {
  if (source_of(layer, 2) == nullptr) return true;
  const Tensor* training = constant_input(layer, 2);
  return training != nullptr && training->as_if<bool>().size() == 1 && !training->as_if<bool>()[0];
}

bool keeps_axis_order(const Rewriter& rewriter, const Layer& layer) {
  const auto* perm = layer.attribute<std::vector<int64_t>>("perm");
  int64_t axis = 0;
  return perm != nullptr &&
         std::ranges::all_of(*perm, [&](int64_t from) { return from == axis++; }) &&
         std::ssize(*perm) == rewriter.known(*source_of(layer, 0)).shape.rank;
}

bool pads_nothing(const Rewriter& rewriter, const Layer& layer) {
  const auto pads = constant_integers(layer, 1);
  if (!pads || !std::ranges::all_of(*pads, [](int64_t pad) { return pad == 0; }) ||
      source_of(layer, 3) != nullptr) {
    return false;
  }
  const auto mode = attribute_or<std::string>(layer, "mode", "constant");
  if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap") return false;
  const KnownTensor x = rewriter.known(*source_of(layer, 0));
  const Tensor* fill = constant_input(layer, 2);
  return std::ssize(*pads) == 2 * x.shape.rank &&
         (source_of(layer, 2) == nullptr ||
          (fill != nullptr && fill->count() == 1 && x.type == fill->data_type()));
}

bool keeps_type(const Rewriter& rewriter, const Layer& cast) {
  const DataType type = rewriter.known(cast.output()).type;
  return type != DataType::undefined && type == rewriter.known(*source_of(cast, 0)).type &&
         cast.find_attribute("round_mode") == nullptr;
}

bool is_identity(const Rewriter& rewriter, const Layer& layer) {
  const std::string& type = layer.type();
  if (type == "Identity") return true;
  if (type == "Dropout") return is_inference_dropout(layer) && only_first_output_is_read(layer);
  if (type == "Transpose") return keeps_axis_order(rewriter, layer);
  if (type == "Pad") return pads_nothing(rewriter, layer);
  if (type == "Cast" || type == "CastLike") return keeps_type(rewriter, layer);
  if (layer.input_count() != 1) return false;
  if (type == "Concat") {
    const auto axis = attribute_or<int64_t>(layer, "axis", 0);
    return (axis < 0 ? -(axis + 1) : axis) < rewriter.known(*source_of(layer, 0)).shape.rank;
  }
  return type == "Sum" || type == "Mean" || type == "Max" || type == "Min";
}

}  // namespace

bool remove_identity(Rewriter& rewriter, Layer& layer) {
  if (source_of(layer, 0) == nullptr || !is_identity(rewriter, layer)) return false;
  rewriter.bypass(layer, *layer.input(0).source());
  return true;
}

}  // namespace hunch
