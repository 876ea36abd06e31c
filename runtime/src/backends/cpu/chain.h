// Nodes that can run band by band: in each round, each computes the next few indices of one axis.
#pragma once

#include <map>

#include "backends/cpu/backend.h"

namespace hunch {

/// Index i of a node's axis reads `span` indices of an operand from i * stride - pad.
struct Reach {
  int64_t stride = 1;
  int64_t span = 1;
  int64_t pad = 0;
};

/// A node of a chain. In round r it computes `step` indices from r * step + lead.
struct ChainLink {
  Node* node;
  int axis;
  /// If not negative, the rounds start again for each index of this axis, such as each image.
  int outer = -1;
  int64_t step = 1;
  int64_t lead = 0;

  Dim extent() const { return node->outputs[0].dim(axis); }
};

/// An operand that moves with its node's band.
struct Access {
  size_t link;
  Value* view;
  bool writes = false;
  Reach reach;
  int64_t rows = 1;  // of its buffer, for each index
};

/// The operands that move with a band along `axis`. None if the node cannot be cut there.
std::vector<Access> accesses_along(Node& node, int axis, size_t link);

/// A buffer that a chain writes and then reads. It is planes of rows, and each band takes the same
/// rows of every plane.
struct Passage {
  std::vector<Access> accesses;
  Dim row;    // elements
  Dim plane;  // elements
  /// Nothing outside the chain uses it, so it need only hold the rows of one round.
  bool is_inner = false;
  /// Round r touches the rows from r * flow + low to r * flow + high.
  int64_t flow = 0;
  int64_t low = 0;
  int64_t high = 0;

  /// The rows that a round takes over from the one before.
  int64_t carried() const { return high - low - flow; }
};

/// How many times the size of L2 a model can count on having of L3.
inline constexpr int64_t level_three_caches = 8;

struct Chain {
  std::vector<ChainLink> links;
  std::map<int, Passage> passages;  // by buffer
  int64_t first_round = 0;          // negative if some nodes must run ahead of the others
  int64_t full_round = 0;           // one in which no band is cut short
  bool carries = false;             // rows from one round to the next, for a window
  int64_t footprint = 0;            // the bytes that should stay in cache
  int64_t saving = 0;               // the bytes that then do not leave it
};

/// `links` and then `node`, if it can follow them.
std::optional<std::vector<ChainLink>> extend_links(std::vector<ChainLink> links, Node& node);

/// Sizes the bands for a cache of `cache_bytes`. Nothing if the links' views do not line up, or the
/// tensors have too few bands.
std::optional<Chain> schedule_chain(Sketch& sketch, std::vector<ChainLink> links,
                                    const Nodes& nodes, Uses& uses, int64_t cache_bytes);

}  // namespace hunch
