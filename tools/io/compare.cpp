#include <algorithm>
#include <cmath>
#include <limits>

#include "internal.h"
#include "tools/io/cases.h"
#include "tools/io/elements.h"
#include "tools/io/statistics.h"

namespace hunch::io {
namespace {

/// An error may be up to relative * |expected| + absolute.
struct Allowance {
  double relative = 0;
  double absolute = 0;
};

Allowance allowance_for(const TensorView& expected, std::optional<double> tolerance) {
  const Interval range = measure(expected).range;
  const double largest = range.empty() ? 0 : std::max(-range.low, range.high);
  if (tolerance) return {0, *tolerance * std::max(largest, 0.01)};
  if (!is_floating_point(expected.type)) return {};
  const double scale = std::max(largest, 1.0);
  if (expected.type == DataType::float16) return {1e-2, 1e-3 * scale};
  if (expected.type == DataType::bfloat16) return {2e-2, 1e-2 * scale};
  return {1e-3, 1e-6 * scale};
}

/// Subtracts before rounding, since a double cannot tell large neighbours apart.
template <class T>
double integer_error(const TensorView& found, const TensorView& expected, int64_t index) {
  const T a = static_cast<const T*>(found.data)[index];
  const T b = static_cast<const T*>(expected.data)[index];
  return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) -
                             static_cast<uint64_t>(std::min(a, b)));
}

double error_at(const TensorView& found, const TensorView& expected, int64_t index) {
  if (found.type == DataType::int64) return integer_error<int64_t>(found, expected, index);
  if (found.type == DataType::uint64) return integer_error<uint64_t>(found, expected, index);
  const double a = get_element(found, index);
  const double b = get_element(expected, index);
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b)
                                              : std::numeric_limits<double>::infinity();
}

}  // namespace

std::optional<std::string> find_difference(const TensorView& found, const TensorView& expected,
                                           std::optional<double> tolerance, double outliers) {
  if (found.type != expected.type || found.shape != expected.shape) {
    return text("expected {}, found {}", describe(expected), describe(found));
  }
  const Allowance allowance = allowance_for(expected, tolerance);
  const int64_t count = expected.shape.count();
  int64_t wrong = 0;
  int64_t worst = 0;
  double worst_error = 0;
  double worst_allowed = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double value = get_element(expected, i);
    const double allowed =
        std::isfinite(value) ? allowance.relative * std::abs(value) + allowance.absolute : 0;
    const double error = error_at(found, expected, i);
    if (error <= allowed && std::isfinite(error)) continue;
    ++wrong;
    if (error > worst_error) {
      worst = i;
      worst_error = error;
      worst_allowed = allowed;
    }
  }
  if (static_cast<double>(wrong) <= outliers * static_cast<double>(count)) return std::nullopt;
  return text(
      "{} of {} values differ; worst at {}: expected {}, found {} (error {:.3g}, allowed {:.3g})",
      wrong, count, to_string(index_of(expected.shape, worst)), element_text(expected, worst),
      element_text(found, worst), worst_error, worst_allowed);
}

}  // namespace hunch::io
