#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

constexpr int64_t draws = 20'000;

std::vector<double> sample(const LayerCall& call, uint64_t seed = 1,
                           Backend backend = Backend::cpu) {
  const auto outputs = call.run({.backend = backend, .seed = seed});
  REQUIRE_MESSAGE(outputs.ok(), outputs.error().message);
  return numbers(outputs->at(0));
}

/// Checks, to four standard errors, that a sample lies below `bound` with probability `chance`.
void check_share_below(const std::vector<double>& samples, double bound, double chance) {
  const auto count = static_cast<double>(samples.size());
  const auto below =
      static_cast<double>(std::ranges::count_if(samples, [&](double x) { return x < bound; }));
  CAPTURE(bound);
  CHECK(std::abs(below / count - chance) <= 4 * std::sqrt(chance * (1 - chance) / count));
}

Attribute shape_of(std::vector<int64_t> extents) { return {"shape", std::move(extents)}; }

TEST_CASE("normal samples follow their distribution") {
  const LayerCall calls[] = {
      layer("RandomNormal", {}, {shape_of({draws}), {"mean", 3.0f}, {"scale", 2.0f}}),
      layer("RandomNormalLike", {ramp({2, draws / 2})}, {{"mean", 3.0f}, {"scale", 2.0f}})};
  for (const LayerCall& call : calls) {
    const std::vector<double> samples = sample(call);
    for (const double z : {-2.5, -1.0, 0.0, 0.5, 2.0}) {
      check_share_below(samples, 3 + 2 * z, std::erfc(-z / std::sqrt(2.0)) / 2);
    }
  }
}

TEST_CASE("uniform samples follow their distribution") {
  const LayerCall calls[] = {
      layer("RandomUniform", {}, {shape_of({4, draws / 4}), {"low", -1.0f}, {"high", 3.0f}}),
      layer("RandomUniformLike", {ramp({draws}, DataType::int64)},
            {{"low", -1.0f}, {"high", 3.0f}, {"dtype", 11}})};
  for (const LayerCall& call : calls) {
    const std::vector<double> samples = sample(call);
    for (const double share : {0.0, 0.1, 0.5, 0.8, 1.0})
      check_share_below(samples, 4 * share - 1, share);
  }
}

TEST_CASE("Bernoulli") {
  check_share_below(sample(layer("Bernoulli", {floats({draws}, std::vector<double>(draws, 0.3))})),
                    0.5, 0.7);
  layer("Bernoulli", {floats({2}, {0, 1})}, {{"dtype", 9}}).gives(bools({2}, {0, 1}));
}

TEST_CASE("Multinomial follows the softmax of its input") {
  const Tensor logits =
      floats({1, 4}, {50 + std::log(2.0), -INFINITY, 50 + std::log(5.0), 50 + std::log(3.0)});
  const std::vector<double> samples =
      sample(layer("Multinomial", {logits}, {{"sample_size", draws}}));
  check_share_below(samples, 1, 0.2);
  check_share_below(samples, 3, 0.7);
  CHECK(std::ranges::count(samples, 1.0) == 0);
  const Tensor certain = floats({2, 2}, {0, -INFINITY, -INFINITY, 0});
  layer("Multinomial", {certain}).gives(tensor(DataType::int32, {2, 1}, {0, 1}));
}

TEST_CASE("samples depend on the seeds, and not on the back end or the batch") {
  const LayerCall call = layer("RandomUniformLike", {ramp({3, 4})});
  std::vector<double> samples = sample(call);
  CHECK(samples == sample(call, 1, Backend::reference));
  CHECK(samples != sample(call, 2));
  CHECK(samples != sample(layer("RandomUniformLike", {ramp({3, 4})}, {{"seed", 5.0f}})));
  samples.resize(8);
  CHECK(samples == sample(layer("RandomUniformLike", {ramp({2, 4})})));
}

TEST_CASE("two random layers are not merged or folded") {
  const LayerCall noise = layer("RandomNormal", {}, {shape_of({16})});
  CHECK(std::ranges::count(sample(layer("Sub", {noise, noise})), 0.0) == 0);
  CHECK(sample(layer("RandomNormal", {}, {shape_of({})})).size() == 1);
}

TEST_CASE("random layers check their attributes") {
  layer("RandomNormal", {}, {shape_of({-1})}).fails_with("[-1]");
  layer("RandomUniformLike", {longs({}, {1})}).fails_with("floating-point type");
  layer("Multinomial", {ramp({3})}).fails_with("rank 2");
  layer("Multinomial", {ramp({1, 0})}).fails_with("no classes");
  layer("Multinomial", {ramp({1, 2})}, {{"sample_size", 0}}).fails_with("positive");
  layer("Multinomial", {ramp({1, 2})}, {{"dtype", 1}}).fails_with("int32 or int64");
}

}  // namespace
}  // namespace hunch::test
