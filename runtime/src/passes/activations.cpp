// Recognises Gelu, Swish and HardSwish.
#include <numbers>

#include "passes/passes.h"
#include "passes/pattern.h"

namespace hunch {
namespace {

Pattern divided(const Pattern& a, double divisor) {
  return either({a / number(divisor), a * number(1 / divisor)});
}

/// x * gate / divisor
Pattern gated(const Pattern& gate, double divisor) {
  const Pattern x = tensor("x");
  return either(
      {divided(x * gate, divisor), x * divided(gate, divisor), divided(x, divisor) * gate});
}

Pattern gelu_pattern() {
  const Pattern x = tensor("x");
  const Pattern exact = apply("Erf", {divided(x, std::numbers::sqrt2)});
  const Pattern weight = number(0.044715);
  const Pattern root = number(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  const Pattern cube = either({apply("Pow", {x, number(3)}), x * x * x});
  const Pattern cubic = either({root * (x + either({weight * cube, weight * x * x * x})),
                                product(root, x, number(1) + product(weight, x, x))});
  return gated(either({exact, apply("Tanh", {cubic}).named("tanh")}) + number(1), 2);
}

Pattern hard_swish_pattern() {
  const Pattern x = tensor("x");
  return either({x * apply("HardSigmoid", {x}).named("ramp"),
                 gated(apply("Clip", {x + number(3), number(0), number(6)}), 6)});
}

}  // namespace

bool fuse_gelu(Rewriter& rewriter, Layer& layer) {
  static const Pattern pattern = gelu_pattern();
  const std::optional<Match> match = find_match(pattern, layer);
  if (!match || !match->scalars_suit(rewriter, "x")) return false;
  const std::string approximate = match->slot("tanh") != nullptr ? "tanh" : "none";
  match->replace(rewriter, "Gelu", {match->slot("x")}).set_attribute("approximate", approximate);
  return true;
}

bool fuse_swish(Rewriter& rewriter, Layer& layer) {
  static const Pattern x = tensor("x");
  static const Pattern pattern = x * apply("Sigmoid", {either({x, x * scalar("alpha")})});
  const std::optional<Match> match = find_match(pattern, layer);
  if (!match || (match->slot("alpha") && !match->scalars_suit(rewriter, "x"))) return false;
  const float alpha = match->value("alpha", 1);
  match->replace(rewriter, "Swish", {match->slot("x")}).set_attribute("alpha", alpha);
  return true;
}

bool fuse_hard_swish(Rewriter& rewriter, Layer& layer) {
  static const Pattern pattern = hard_swish_pattern();
  const std::optional<Match> match = find_match(pattern, layer);
  if (!match || !match->scalars_suit(rewriter, "x")) return false;
  if (match->slot("ramp") != nullptr) {
    const Layer& ramp = match->layer("ramp");
    if (!is_rounding_of(attribute_or(ramp, "alpha", 0.2F), 1.0 / 6) ||
        attribute_or(ramp, "beta", 0.5F) != 0.5F) {
      return false;
    }
  }
  match->replace(rewriter, "HardSwish", {match->slot("x")});
  return true;
}

}  // namespace hunch
