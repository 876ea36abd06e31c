// Counter-based random bits.
#pragma once

#include <cstdint>

namespace hunch::kernels {

/// Output number `counter` of a SplitMix64 generator seeded with a scrambled `key`.
constexpr uint64_t random_bits(uint64_t key, uint64_t counter) {
  const auto scramble = [](uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
  };
  return scramble(scramble(key) + (counter + 1) * 0x9e3779b97f4a7c15ULL);
}

}  // namespace hunch::kernels
