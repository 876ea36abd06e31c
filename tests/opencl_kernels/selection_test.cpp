#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

LayerCall best(const Operand& x, int64_t k, int64_t largest = 1, int64_t axis = -1) {
  return layer("TopK", {x, list({k})}, {{"largest", largest}, {"axis", axis}}, 2);
}

TEST_CASE("TopK puts the earlier of equal elements first, and NaN above all") {
  const Tensor odd = floats({7}, {0.0, -0.0, not_a_number, -infinity, infinity, 0.0, -1});
  for (const int64_t largest : {0, 1}) {
    check_kernels("top_k rank", best(odd, 7, largest), 0);
    check_kernels("top_k rank", best(noise({9, 3}), 4, largest, 0), 0);
    check_kernels("top_k select, top_k rank", best(noise({2, 150}), 11, largest), 0);
  }
  check_kernels("top_k select, top_k rank, top_k merge", best(noise({140}), 131), 0);
  check_kernels("top_k select",
                best(whole_numbers({130}, -(int64_t{1} << 40), int64_t{1} << 40), 3));
  check_rebinding("top_k select", best(dynamic("x", {"n", "m"}), 3),
                  {{"n", {2, 1, 0}}, {"m", {140, 3, 9}}});
}

TEST_CASE("NonZero") {
  check_kernels("compact", layer("NonZero", {whole_numbers({3, 400}, -1, 1, DataType::float32)}));
  check_kernels("compact", layer("NonZero", {floats({1, 2}, {0, 0})}));
  check_rebinding("compact", layer("NonZero", {dynamic("x", {"n", 5})}), {{"n", {60, 1, 0}}});
}

}  // namespace
}  // namespace hunch::test
