#include "base/limit_checks.h"

#include <algorithm>

#include "base/failure.h"

namespace hunch {

std::span<const NamedLimit> named_limits() {
  static constexpr NamedLimit all[] = {
      {"file_bytes", &Limits::file_bytes},
      {"layers", &Limits::layers},
      {"subgraph_depth", &Limits::subgraph_depth},
      {"tensor_bytes", &Limits::tensor_bytes},
      {"memory_bytes", &Limits::memory_bytes},
      {"folding_operations", &Limits::folding_operations},
      {"image_pixels", &Limits::image_pixels},
      {"loop_passes", &Limits::loop_passes},
  };
  static_assert(std::size(all) * sizeof(uint64_t) == sizeof(Limits));
  return all;
}

Limits no_limits() {
  Limits limits;
  for (const NamedLimit& limit : named_limits()) limits.*limit.field = UINT64_MAX;
  return limits;
}

void throw_past_limit(const Limits& limits, LimitField field, fmt::string_view pattern,
                      fmt::format_args arguments) {
  fail(ErrorCode::limit_exceeded, "{}, but the limit is {} (raise {} in Limits, or with --limit)",
       format_arguments(pattern, arguments), limits.*field,
       std::ranges::find(named_limits(), field, &NamedLimit::field)->name);
}

void check_file_size(const Limits& limits, uint64_t bytes) {
  check_limit(limits, &Limits::file_bytes, bytes, "the file has at least {} bytes", bytes);
}

void check_layer_count(const Limits& limits, uint64_t layers) {
  check_limit(limits, &Limits::layers, layers, "the model has at least {} layers", layers);
}

void check_subgraph_depth(const Limits& limits, int depth) {
  check_limit(limits, &Limits::subgraph_depth, static_cast<uint64_t>(depth),
              "subgraphs are nested {} deep", depth);
}

void check_tensor_size(const Limits& limits, DataType type, const Shape& shape) {
  const uint64_t bytes = TensorView(type, shape, nullptr).size_bytes();
  if (bytes <= limits.tensor_bytes) return;  // without making the text
  check_limit(limits, &Limits::tensor_bytes, bytes, "a tensor of {} {} takes {} bytes",
              to_string(type), to_string(shape), bytes);
}

void check_image_size(const Limits& limits, int64_t width, int64_t height) {
  const uint64_t pixels =
      saturated_product(static_cast<uint64_t>(width), static_cast<uint64_t>(height));
  check_limit(limits, &Limits::image_pixels, pixels, "an image of {}x{} has {} pixels", width,
              height, pixels);
}

}  // namespace hunch
