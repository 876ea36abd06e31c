#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

void run_accumulate(const Call& call, int64_t first, int64_t last) {
  constexpr uint32_t nothing = 0;
  const auto* part = reinterpret_cast<const float*>(call.in[0].data);
  const auto* before = call.in[1] ? reinterpret_cast<const uint32_t*>(call.in[1].data) : &nothing;
  auto* after = reinterpret_cast<uint32_t*>(call.out[0].data);
  const int64_t part_stride = call.in[0].strides[0];
  const int64_t before_stride = call.in[1] ? call.in[1].strides[0] : 0;
  const int64_t after_stride = call.out[0].strides[0];
  for (int64_t i = first; i < last; ++i) {
    const auto term = static_cast<int32_t>(part[i * part_stride]);
    after[i * after_stride] = before[i * before_stride] + static_cast<uint32_t>(term);
  }
}

}  // namespace

const Primitive accumulate{"accumulate", run_accumulate};

}  // namespace hunch::kernels
