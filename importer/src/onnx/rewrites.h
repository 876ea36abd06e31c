// How operators that are not in their opset 27 form become layers.
#pragma once

#include "onnx/draft.h"

namespace hunch::onnx {

inline constexpr int64_t newest_opset = 27;

struct Rewrite {
  std::string_view type;
  int64_t last_opset;  // it applies up to this one
  void (*apply)(Draft& draft);
};

/// For ONNX's own domain. The first row that applies to a node is the only one used.
std::span<const Rewrite> upgrades();
/// For ONNX Runtime's domain, com.microsoft.
std::span<const Rewrite> onnx_runtime_rewrites();

}  // namespace hunch::onnx
