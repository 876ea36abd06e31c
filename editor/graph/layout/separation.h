// Puts variables on a line, as close together as their least distances allow. Both the ranks and
// the horizontal positions of a layout are such a problem.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hunch::editor::graph {

/// Demands x[high] - x[low] >= distance, and adds weight * (x[high] - x[low]) to the cost.
struct Separation {
  int low = 0;
  int high = 0;
  int64_t distance = 0;
  int64_t weight = 0;  // not negative
};

/// The cheapest positions, by the network simplex method; each connected group starts at 0. The
/// separations must form no cycle. Past a bound on the work, the result meets them all but may not
/// be the cheapest.
std::vector<int64_t> separate(int variables, std::span<const Separation> separations);

}  // namespace hunch::editor::graph
