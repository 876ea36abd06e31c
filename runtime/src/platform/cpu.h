// What differs between processors, outside the kernels.
#pragma once

#include <cstdint>

namespace hunch {

/// Whether both the processor and the operating system support what those kernels use.
bool has_avx2();
/// With VNNI. That leaves out the first processors with AVX-512, which slow their clocks the most.
bool has_avx512();
bool has_avx_vnni();
/// Arm's products of bytes.
bool has_dot_product();
bool has_i8mm();

/// For the body of a spin loop.
void relax_cpu();

/// Makes this thread treat denormal floats as zero, which are many times slower than others, and
/// then puts the caller's mode back. Also rounds to nearest, with no traps, whatever the game set.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  uint64_t saved_;
};

/// The same, but denormals are computed as IEEE 754 defines them.
class KeepDenormals {
 public:
  KeepDenormals();
  KeepDenormals(const KeepDenormals&) = delete;
  KeepDenormals& operator=(const KeepDenormals&) = delete;
  ~KeepDenormals();

 private:
  uint64_t saved_;
};

}  // namespace hunch
