#include "kernels/cpu/probes.h"

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

template <int Rows>
float sum_of(const Vec (&sums)[Rows]) {
  Vec total = zero();
  HUNCH_EACH_ROW total = hn::Add(total, sums[i]);
  return hn::GetLane(total);
}

/// `Rows` chains that do not wait for each other.
template <int Rows>
float multiply_in_chains(float factor, int64_t count) {
  const Vec factors = splat(factor);
  Vec sums[Rows];
  HUNCH_EACH_ROW sums[i] = splat(factor * static_cast<float>(i));
  for (int64_t done = 0; done < count; done += Rows * lanes) {
    // Each product needs its own sum, or it would be taken out of the loop.
    HUNCH_EACH_ROW sums[i] = accumulate(sums[i], sums[i], factors);
  }
  return sum_of(sums);
}

template <int Rows>
float stream_vectors(const float* from, float* to, int64_t count) {
  Vec sums[Rows];
  HUNCH_EACH_ROW sums[i] = zero();
  for (int64_t at = 0; at < count; at += Rows * lanes) {
    if (to) {
      HUNCH_EACH_ROW store(load(from + at + i * lanes), to + at + i * lanes);
    } else {
      HUNCH_EACH_ROW sums[i] = hn::Add(sums[i], load(from + at + i * lanes));
    }
  }
  return sum_of(sums);
}

}  // namespace

// The chains are a core's units times their latency, with some to spare: two by four on x86, and
// four by four on Arm.
extern const Probes probes;
const Probes probes = {multiply_in_chains < HWY_ARCH_X86 ? 12 : 20 >, stream_vectors<8>};

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
