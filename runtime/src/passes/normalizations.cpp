// Recognises LayerNormalization and RMSNormalization, and then their scale and bias.
#include <algorithm>
#include <numeric>

#include "base/failure.h"
#include "passes/passes.h"
#include "passes/pattern.h"

namespace hunch {
namespace {

/// value / sqrt(mean(value * value) + epsilon)
Pattern normalized(const Pattern& value) {
  const Pattern square = either({apply("Pow", {value, number(2)}), value * value});
  const Pattern variance =
      apply("ReduceMean", {square, tensor("")}).named("variance") + scalar("epsilon");
  const Pattern root = apply("Sqrt", {variance});
  return either({value / root, value * either({apply("Reciprocal", {root}), number(1) / root,
                                               apply("Rsqrt", {variance}),
                                               apply("Pow", {variance, number(-0.5)})})});
}

/// How many axes `mean` reduces and keeps, if they are the last ones; else 0.
int64_t trailing_axes(const Layer& mean, int64_t rank) {
  const auto axes = constant_integers(mean, 1);
  if (!axes || axes->size() > max_rank || attribute_or<int64_t>(mean, "keepdims", 1) == 0) return 0;
  const int64_t count = std::ssize(*axes);
  for (int64_t axis = -count; axis < 0; ++axis) {
    const auto is_axis = [&](int64_t listed) {
      return listed == axis || (listed >= 0 && listed == rank + axis);
    };
    if (std::ranges::none_of(*axes, is_axis)) return 0;
  }
  return count;
}

/// The one axis that `mean` reduces and keeps, if it is known to come before the last; else -1.
int64_t inner_axis(const Layer& mean, int64_t rank) {
  const auto axes = constant_integers(mean, 1);
  if (!axes || axes->size() != 1 || attribute_or<int64_t>(mean, "keepdims", 1) == 0) return -1;
  const int64_t axis = (*axes)[0] < 0 ? (*axes)[0] + rank : (*axes)[0];
  return axis >= 0 && axis < rank - 1 ? axis : -1;
}

bool fuse(Rewriter& rewriter, Layer& layer, const Pattern& pattern, const char* type) {
  const std::optional<Match> match = find_match(pattern, layer);
  if (!match || !match->scalars_suit(rewriter, "x")) return false;
  const int64_t rank = rewriter.known(*match->slot("x")).shape.rank;
  const auto axes_of = [&](const Layer& mean) {
    return std::pair(trailing_axes(mean, rank), inner_axis(mean, rank));
  };
  const auto [trailing, inner] = axes_of(match->layer("variance"));
  if ((trailing == 0 && inner < 0) ||
      (match->slot("mean") && axes_of(match->layer("mean")) != std::pair(trailing, inner))) {
    return false;
  }
  const float epsilon = match->value("epsilon");
  Model& model = rewriter.model();
  Tensor one = unwrap(Tensor::zeros(DataType::float32, {}));
  one.as_mutable<float>()[0] = 1;
  OutputSlot* const scale = &model.add_constant({}, one);
  if (trailing > 0) {
    match->replace(rewriter, type, {match->slot("x"), scale})
        .set_attribute("axis", -trailing)
        .set_attribute("epsilon", epsilon);
    return true;
  }
  // Over channels, as in ConvNeXt. Transposes are only views.
  std::vector<int64_t> there(static_cast<size_t>(rank));
  std::iota(there.begin(), there.end(), 0);
  std::vector<int64_t> back = there;
  std::rotate(there.begin() + inner, there.begin() + inner + 1, there.end());
  std::rotate(back.begin() + inner, back.end() - 1, back.end());
  Layer& moved = *unwrap(model.add_layer("Transpose", "", {match->slot("x")}));
  moved.set_attribute("perm", there);
  Layer& norm =
      *unwrap(model.add_layer(type, text("{}/norm", layer.name()), {&moved.output(), scale}));
  norm.set_attribute("epsilon", epsilon);
  match->replace(rewriter, "Transpose", {&norm.output()}).set_attribute("perm", back);
  return true;
}

bool has_unit_scale(const Layer& norm) {
  const Tensor* scale = constant_input(norm, 1);
  return scale != nullptr && scale->shape().rank() == 0 && scale->as_if<float>().size() == 1 &&
         scale->as_if<float>()[0] == 1;
}

/// Makes the other input of `layer` the operand `role` of the normalisation at `input`.
bool fold_operand(Rewriter& rewriter, Layer& layer, int input, int role) {
  Layer* norm = producer_of(layer, input);
  if (norm == nullptr || !has_one_reader(*norm) || source_of(layer, input)->index() != 0) {
    return false;
  }
  const bool has_room = role == 1 ? has_unit_scale(*norm) : norm->type() == "LayerNormalization";
  if ((norm->type() != "LayerNormalization" && norm->type() != "RMSNormalization") || !has_room ||
      source_of(*norm, 2) != nullptr) {
    return false;
  }
  // Mul and Add may also broadcast the normalised tensor, which the layer's own operands may not.
  const Tensor* operand = constant_input(layer, 1 - input);
  if (operand == nullptr || operand->data_type() != DataType::float32 ||
      operand->shape().rank() != 1 || operand->count() <= 1) {
    return false;
  }
  const KnownTensor y = rewriter.known(norm->output());
  if (y.type != DataType::float32 || y.shape.last_extent != operand->count()) return false;
  rewriter.rewire(*norm, role, *layer.input(1 - input).source());
  rewriter.merge_into(layer, norm->output());
  return true;
}

}  // namespace

bool fuse_layer_norm(Rewriter& rewriter, Layer& layer) {
  static const Pattern x = tensor("x");
  static const Pattern pattern = normalized(x - apply("ReduceMean", {x, tensor("")}).named("mean"));
  return fuse(rewriter, layer, pattern, "LayerNormalization");
}

bool fuse_rms_norm(Rewriter& rewriter, Layer& layer) {
  static const Pattern pattern = normalized(tensor("x"));
  return fuse(rewriter, layer, pattern, "RMSNormalization");
}

bool fold_into_norm(Rewriter& rewriter, Layer& layer) {
  if (layer.type() != "Mul" && layer.type() != "Add") return false;
  const int role = layer.type() == "Mul" ? 1 : 2;
  return fold_operand(rewriter, layer, 0, role) || fold_operand(rewriter, layer, 1, role);
}

}  // namespace hunch
