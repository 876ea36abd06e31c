// Finds layers by what a user types.
#pragma once

#include "editor/graph/scene.h"

namespace hunch::editor::graph {

/// One spot for each card whose type, name, tensors, weights or absorbed layers contain `query`,
/// whatever the case of its ASCII letters. Those that are called just that come first, and
/// otherwise they are in reading order.
std::vector<Spot> search_scene(const Scene& scene, std::string_view query);

}  // namespace hunch::editor::graph
