// Refuses what is past one of the Limits, in the same words everywhere.
#pragma once

#include <span>

#include "base/format.h"
#include "hunch/resource_limits.h"
#include "hunch/tensor.h"

namespace hunch {

using LimitField = uint64_t Limits::*;

struct NamedLimit {
  const char* name;
  LimitField field;
};

std::span<const NamedLimit> named_limits();
/// For a model that is in memory already.
Limits no_limits();

/// `pattern` says what was asked for: "the file has 12 bytes".
[[noreturn]] void throw_past_limit(const Limits& limits, LimitField field, fmt::string_view pattern,
                                   fmt::format_args arguments);

template <class... Args>
void check_limit(const Limits& limits, LimitField field, uint64_t amount,
                 fmt::format_string<const Args&...> pattern, const Args&... args) {
  if (amount > limits.*field) {
    throw_past_limit(limits, field, pattern, fmt::make_format_args(args...));
  }
}

void check_file_size(const Limits& limits, uint64_t bytes);
void check_layer_count(const Limits& limits, uint64_t layers);
/// The outermost graph is at depth 0.
void check_subgraph_depth(const Limits& limits, int depth);
void check_tensor_size(const Limits& limits, DataType type, const Shape& shape);
/// Neither side may be negative.
void check_image_size(const Limits& limits, int64_t width, int64_t height);

// Amounts stop at UINT64_MAX.
constexpr uint64_t saturated_sum(uint64_t a, uint64_t b) {
  return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}
constexpr uint64_t saturated_product(uint64_t a, uint64_t b) {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

}  // namespace hunch
