// The inputs that fuzzers start from and CI replays. Paths are relative to the repository.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hunch::fuzz {

/// A line of corpus/graphs.txt: "GRAPH", "GRAPH => FIRST OUTPUT" or "GRAPH !! PART OF THE ERROR".
struct OwnGraph {
  std::string graph;
  std::string output;
  std::string error;
};

const std::vector<OwnGraph>& own_graphs();

/// The files in corpus/TARGET, and what our graphs and the fixtures of other tests give `target`.
std::vector<std::string> own_inputs(std::string_view target);

}  // namespace hunch::fuzz
