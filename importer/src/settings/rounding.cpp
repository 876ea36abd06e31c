// Neighbouring pixels are alike, and what comes out of a Relu is positive, so what a layer gets
// most wrong is the sum of its weights' errors. A few weights are therefore rounded the other way,
// to bring that sum within half a step: first in each kernel, then in each channel. It needs no
// sample data.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <vector>

#include "internal.h"
#include "settings/weights.h"

namespace hunch {
namespace {

constexpr double most_steps = 127;

struct Weight {
  double exact = 0;  // in steps
  double rounded = 0;
  size_t index = 0;

  double error() const { return rounded - exact; }
};

double error_sum(std::span<const Weight> weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0,
                         [](double sum, const Weight& weight) { return sum + weight.error(); });
}

/// Moves at most one weight in each group of `group_size`, in the groups that err most.
void balance(std::span<Weight> weights, size_t group_size) {
  const double excess = std::round(error_sum(weights));
  if (excess == 0) return;
  const double sign = std::copysign(1.0, excess);
  std::vector<std::pair<double, Weight*>> candidates;  // pointers break ties, so the order is total
  for (size_t first = 0; first < weights.size(); first += group_size) {
    const std::span group = weights.subspan(first, group_size);
    Weight& worst =
        *std::ranges::max_element(group, {}, [&](const Weight& w) { return sign * w.error(); });
    if (sign * worst.error() > 0) candidates.emplace_back(-sign * error_sum(group), &worst);
  }
  const auto moved = std::min(std::ssize(candidates), static_cast<ptrdiff_t>(std::abs(excess)));
  std::ranges::partial_sort(candidates, candidates.begin() + moved);
  std::for_each_n(candidates.begin(), moved,
                  [&](const auto& entry) { entry.second->rounded -= sign; });
}

/// Of the finest few scales that reach the channel's largest weight, the one that errs least. The
/// fewer the weights, the more one can be lucky.
BFloat16 best_scale(std::span<const float> channel) {
  const int tries = channel.size() <= 256 ? 32 : 4;
  float largest = 0;
  for (const float value : channel) largest = std::max(largest, std::abs(value));
  // Kernels flush a denormal scale to zero.
  BFloat16 scale =
      to_bfloat16(std::max(largest / float{most_steps}, std::numeric_limits<float>::min()));
  BFloat16 best = scale;
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i < tries; ++i, ++scale.bits) {
    const double step = to_float(scale);
    double squares = 0;
    for (const float value : channel) {
      const double size = std::abs(value);
      const auto steps = static_cast<int>(std::min(size / step + 0.5, most_steps));
      squares += (size - steps * step) * (size - steps * step);
    }
    if (squares < least) std::tie(least, best) = std::pair(squares, scale);
  }
  return best;
}

}  // namespace

RoundedWeights round_to_int8(const Tensor& weights, int axis, int64_t kernel_size) {
  const Shape& shape = weights.shape();
  RoundedWeights result{unwrap(Tensor::zeros(DataType::int8, shape)),
                        unwrap(Tensor::zeros(DataType::bfloat16, {shape[axis]}))};
  const std::span<const float> values = weights.as<float>();
  const std::span<int8_t> integers = result.integers.as_mutable<int8_t>();
  const std::span<BFloat16> scales = result.scales.as_mutable<BFloat16>();
  const auto kernel = static_cast<size_t>(kernel_size);
  size_t inner = 1;
  for (int i = axis + 1; i < shape.rank(); ++i) inner *= static_cast<size_t>(shape[i]);

  std::vector<Weight> channel(values.size() / scales.size());
  std::vector<float> gathered(channel.size());
  for (size_t c = 0; c < scales.size(); ++c) {
    for (size_t i = 0; i < channel.size(); ++i) {
      channel[i].index = (i / inner * scales.size() + c) * inner + i % inner;
      gathered[i] = values[channel[i].index];
    }
    scales[c] = best_scale(gathered);
    const double step = to_float(scales[c]);
    for (Weight& weight : channel) {
      weight.exact = std::clamp(values[weight.index] / step, -most_steps, most_steps);
      weight.rounded = std::round(weight.exact);
    }
    for (size_t first = 0; kernel > 1 && first < channel.size(); first += kernel) {
      balance(std::span(channel).subspan(first, kernel), 1);
    }
    balance(channel, kernel);
    for (const Weight& weight : channel)
      integers[weight.index] = static_cast<int8_t>(weight.rounded);
  }
  return result;
}

}  // namespace hunch
