// Counter-based random bits.
#pragma once

#include <cstdint>

namespace hunch::kernels {

inline constexpr uint64_t first_scrambler = 0xbf58476d1ce4e5b9;
inline constexpr uint64_t second_scrambler = 0x94d049bb133111eb;
inline constexpr uint64_t counter_stride = 0x9e3779b97f4a7c15;

/// Output number `counter` of a SplitMix64 generator seeded with a scrambled `key`.
constexpr uint64_t random_bits(uint64_t key, uint64_t counter) {
  const auto scramble = [](uint64_t x) {
    x = (x ^ (x >> 30)) * first_scrambler;
    x = (x ^ (x >> 27)) * second_scrambler;
    return x ^ (x >> 31);
  };
  return scramble(scramble(key) + (counter + 1) * counter_stride);
}

}  // namespace hunch::kernels
