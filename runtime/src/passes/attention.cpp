// Recognises softmax(q @ k * scale + mask) @ v. ONNX's Attention would need proof that nothing is
// broadcast, so the result is ScaledDotProductAttention, which broadcasts as these layers do.
#include <cmath>

#include "passes/passes.h"
#include "passes/pattern.h"

namespace hunch {
namespace {

Pattern attention_pattern() {
  const Pattern scores = apply("MatMul", {tensor("q"), tensor("k")}).named("scores");
  const Pattern scaled = either({scores, scores * scalar("factor"), scores / scalar("divisor")});
  const Pattern weights = apply("Softmax", {either({scaled, scaled + tensor("mask")})});
  return apply("MatMul", {weights.named("weights"), tensor("v")});
}

}  // namespace

bool fuse_attention(Rewriter& rewriter, Layer& layer) {
  static const Pattern pattern = attention_pattern();
  const std::optional<Match> match = find_match(pattern, layer);
  // A product with constant weights is better left for scales and biases to fold into.
  if (!match || stored_weights(layer, 1) != nullptr) return false;
  const auto axis = attribute_or<int64_t>(match->layer("weights"), "axis", -1);
  if (axis != -1 && (axis < 0 || axis != rewriter.known(*match->slot("weights")).shape.rank - 1)) {
    return false;
  }
  const float scale = match->value("factor", 1) / match->value("divisor", 1);
  const bool has_scalar = match->slot("factor") != nullptr || match->slot("divisor") != nullptr;
  if (!std::isnormal(scale) || (has_scalar && !match->scalars_suit(rewriter, "scores"))) {
    return false;
  }
  match
      ->replace(rewriter, "ScaledDotProductAttention",
                {match->slot("q"), match->slot("k"), match->slot("v"), match->slot("mask")})
      .set_attribute("scale", scale);
  return true;
}

}  // namespace hunch
