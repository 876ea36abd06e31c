// Generated ONNX graphs of any size, each with a form that stresses another part of Hunch.
#pragma once

#include "support/onnx_writer.h"

namespace hunch::bench {

struct GraphForm {
  const char* name;
  /// Has about that many nodes. Its inputs are float32, and take any size where they are dynamic.
  test::OnnxGraph (*make)(int nodes);
};

std::span<const GraphForm> graph_forms();

}  // namespace hunch::bench
