// How fast this machine computes and moves data at best, with the vector kernels' instructions.
#pragma once

#include <string>
#include <vector>

namespace hunch::io {

struct MachineSpeed {
  /// The working sets that are timed. The first fits any core's nearest cache.
  static constexpr size_t set_bytes(size_t index) { return size_t{16 << 10} << index; }

  double operations_per_second = 0;  // multiply-adds of float32
  /// For each working set, which the threads divide. Never empty.
  std::vector<double> bytes_per_second;

  /// That of the largest set that was timed and is no larger, or else of the smallest.
  double bandwidth_for(double bytes) const;
};

/// "130 GFLOP/s; 420 GB/s within 16 KiB, 45 GB/s within 64 MiB"
std::string describe(const MachineSpeed& speed);

/// Times working sets up to `largest_set`, or until they are far larger than any cache. It keeps
/// `threads` cores busy for 5 to 200 ms, and allocates, so it is not for a game's frame.
MachineSpeed measure_machine(int threads, double largest_set);

}  // namespace hunch::io
