// The planner's passes over the nodes that will run. Unlike the passes over a Model, they know
// every shape and layout.
#pragma once

#include <functional>

#include "ir/sketch.h"

namespace hunch {

using Nodes = std::vector<Node>;

/// For each buffer, the nodes that read it and that write it, in order and without repeats.
struct Uses {
  Uses(const Sketch& sketch, const Nodes& nodes);

  std::vector<int>& readers(const Value& value) { return read[static_cast<size_t>(value.buffer)]; }
  std::vector<int>& writers(const Value& value) {
    return written[static_cast<size_t>(value.buffer)];
  }

  std::vector<std::vector<int>> read;
  std::vector<std::vector<int>> written;
};

/// Moves the sketch's nodes from `first` on to `nodes`, but for those that compute constants.
void take_running_nodes(Sketch& sketch, size_t first, Nodes& nodes);

/// Calls `pack(node)` on each node, and puts before it the nodes that this emits and that must run.
/// A node that it empties is dropped.
void pack_each(Sketch& sketch, Nodes& nodes, const std::function<void(Node&)>& pack);

/// Drops the nodes that no output needs, and those that a pass emptied.
void remove_dead_nodes(Sketch& sketch, Nodes& nodes);

/// Joins chains of Maps, and moves what follows a MatMul or Conv into its epilogue.
void fuse_elementwise(Sketch& sketch, Nodes& nodes);

/// Makes producers write straight into the Concat or the output that they would be copied to.
void remove_copies(Sketch& sketch, Nodes& nodes);

struct ArenaLayout {
  size_t bytes = 0;
  std::vector<size_t> alive;  // bytes, for each node
};

/// Gives each temporary buffer its offset in the arena. None lies across a multiple of
/// `page_bytes`.
ArenaLayout lay_out_arena(Sketch& sketch, const Nodes& nodes, size_t page_bytes = SIZE_MAX);

/// Makes the nodes of one agent compute every agent's results. Throws `unsupported`, naming the
/// layer, if a node has no axis for them. The batcher then runs the agents in turn.
void repeat_for_agents(Builder& builder, Nodes& nodes);

}  // namespace hunch
