#include "platform/instruction_sets.h"

#include <algorithm>
#include <vector>

#include "base/failure.h"
#include "kernels/cpu/kernel_set.h"
#include "platform/cpu.h"
#include "platform/library.h"

namespace hunch {

// clang-format off
namespace kernels::avx512 { extern const KernelSet kernel_set; extern const Kernel texture_kernel; }
namespace kernels::avx2 { extern const KernelSet kernel_set; extern const Kernel texture_kernel; }
namespace kernels::neon { extern const KernelSet kernel_set; extern const Kernel texture_kernel; }
namespace kernels::baseline { extern const KernelSet kernel_set; extern const Kernel texture_kernel; }
// clang-format on

namespace {

struct InstructionSet {
  const kernels::KernelSet* kernels;
  const kernels::Kernel* texture;
  bool (*is_supported)();
};

/// The best first.
constexpr InstructionSet instruction_sets[] = {
#ifdef HUNCH_HAS_AVX512
    {&kernels::avx512::kernel_set, &kernels::avx512::texture_kernel, has_avx512},
#endif
#ifdef HUNCH_HAS_AVX2
    {&kernels::avx2::kernel_set, &kernels::avx2::texture_kernel, has_avx2},
#endif
#ifdef HUNCH_HAS_NEON
    {&kernels::neon::kernel_set, &kernels::neon::texture_kernel, [] { return true; }},
#endif
#ifdef HUNCH_HAS_BASELINE
    {&kernels::baseline::kernel_set, &kernels::baseline::texture_kernel, [] { return true; }},
#endif
};

}  // namespace

const kernels::KernelSet& choose_kernels() {
  const std::string wanted = environment_variable("HUNCH_CPU_TARGET");
  for (const InstructionSet& set : instruction_sets) {
    if ((wanted.empty() || wanted == set.kernels->name) && set.is_supported()) {
      return *set.kernels;
    }
  }
  std::vector<const char*> supported;
  for (const InstructionSet& set : instruction_sets) {
    if (set.is_supported()) supported.push_back(set.kernels->name);
  }
  fail(ErrorCode::unsupported, "HUNCH_CPU_TARGET is '{}', but this processor runs only: {}", wanted,
       join(supported));
}

kernels::Kernel choose_texture_kernel() {
  const kernels::KernelSet* chosen = &choose_kernels();
  return *std::ranges::find(instruction_sets, chosen, &InstructionSet::kernels)->texture;
}

const char* name_of(const kernels::KernelSet& kernels) { return kernels.name; }

}  // namespace hunch
