// The elements that nearest resizing takes with a framework's arithmetic.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

std::vector<Attribute> nearest_with(const char* arithmetic,
                                    const char* coordinates = "asymmetric") {
  const bool floors = coordinates == std::string_view("asymmetric");
  return {{"nearest_arithmetic", arithmetic},
          {"coordinate_transformation_mode", coordinates},
          {"nearest_mode", floors ? "floor" : "round_prefer_ceil"}};
}

template <class Source>
Tensor sources(int64_t from, int64_t to, const Source& source) {
  std::vector<double> places;
  places.reserve(static_cast<size_t>(to));
  for (int64_t i = 0; i < to; ++i) places.push_back(std::min<double>(source(i), from - 1.0));
  return floats({to}, places);
}

float quotient_of(int64_t a, int64_t b) { return static_cast<float>(a) / static_cast<float>(b); }

}  // namespace

TEST_CASE("nearest: a step in float32 or in fixed point decides the ties") {
  for (const auto& [from, to] : {std::pair<int64_t, int64_t>(224, 96),
                                 {224, 192},
                                 {8, 61},
                                 {3, 123},
                                 {2, 41},
                                 {15, 47},
                                 {499, 500},
                                 {7, 21}}) {
    const auto resized = [from = from, to = to](const std::vector<Attribute>& attributes) {
      return layer("Resize", {ramp({from}), {}, {}, list({to})}, attributes);
    };
    const float step = quotient_of(from, to);
    const float corner_step = quotient_of(from - 1, to - 1);
    const int64_t fixed_step = (from << 16) / to + 1;
    resized(nearest_with("float32")).gives(sources(from, to, [&](int64_t i) {
      return std::floor(static_cast<float>(i) * step);
    }));
    resized(nearest_with("float32", "half_pixel")).gives(sources(from, to, [&](int64_t i) {
      return std::floor((static_cast<float>(i) + 0.5f) * step);
    }));
    resized(nearest_with("float32", "align_corners")).gives(sources(from, to, [&](int64_t i) {
      return std::round(static_cast<float>(i) * corner_step);
    }));
    resized(nearest_with("fixed16")).gives(sources(from, to, [&](int64_t i) {
      return static_cast<double>(i * fixed_step >> 16);
    }));
  }
}

TEST_CASE("nearest: a scale stands for the number that its author wrote") {
  for (const double scale : {1.1, 1.7, 2.3, 0.6, 2.0 / 3}) {
    const auto step = static_cast<float>(1 / scale);
    layer("Resize", {ramp({301}), {}, fixed(floats({1}, {scale}))}, nearest_with("float32"))
        .gives(sources(301, static_cast<int64_t>(301 * scale),
                       [&](int64_t i) { return std::floor(static_cast<float>(i) * step); }));
  }
}

TEST_CASE("nearest: the arithmetic holds for sizes that vary") {
  for (const char* arithmetic : {"float32", "fixed16"}) {
    layer("Resize", {dynamic("x", {"n"}), {}, {}, list({96})}, nearest_with(arithmetic))
        .rebinds({{"n", {499, 224, 56, 28, 14}}});
  }
  layer("Resize", {dynamic("x", {"n"}), {}, fixed(floats({1}, {41}))}, nearest_with("float32"))
      .rebinds({{"n", {9, 3, 2}}});
}

}  // namespace hunch::test
