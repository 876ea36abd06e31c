#include "platform/instruction_sets.h"

#include <vector>

#include "base/failure.h"
#include "kernels/cpu/kernel_set.h"
#include "platform/cpu.h"
#include "platform/library.h"

namespace hunch {

#define HUNCH_DECLARE_TARGET(name)    \
  namespace kernels::name {           \
  extern const KernelSet kernel_set;  \
  extern const Kernel texture_kernel; \
  extern const Probes probes;         \
  }
HUNCH_DECLARE_TARGET(avx512)
HUNCH_DECLARE_TARGET(avx2)
HUNCH_DECLARE_TARGET(neon)
HUNCH_DECLARE_TARGET(baseline)

namespace {

struct InstructionSet {
  const kernels::KernelSet* kernels;
  const kernels::Kernel* texture;
  const kernels::Probes* probes;
  bool (*is_supported)();
};

/// The best first.
constexpr InstructionSet instruction_sets[] = {
#ifdef HUNCH_HAS_AVX512
    {&kernels::avx512::kernel_set, &kernels::avx512::texture_kernel, &kernels::avx512::probes,
     has_avx512},
#endif
#ifdef HUNCH_HAS_AVX2
    {&kernels::avx2::kernel_set, &kernels::avx2::texture_kernel, &kernels::avx2::probes, has_avx2},
#endif
#ifdef HUNCH_HAS_NEON
    {&kernels::neon::kernel_set, &kernels::neon::texture_kernel, &kernels::neon::probes,
     [] { return true; }},
#endif
#ifdef HUNCH_HAS_BASELINE
    {&kernels::baseline::kernel_set, &kernels::baseline::texture_kernel, &kernels::baseline::probes,
     [] { return true; }},
#endif
};

const InstructionSet& choose_instruction_set() {
  const std::string wanted = environment_variable("HUNCH_CPU_TARGET");
  for (const InstructionSet& set : instruction_sets) {
    if ((wanted.empty() || wanted == set.kernels->name) && set.is_supported()) {
      return set;
    }
  }
  std::vector<const char*> supported;
  for (const InstructionSet& set : instruction_sets) {
    if (set.is_supported()) supported.push_back(set.kernels->name);
  }
  fail(ErrorCode::unsupported, "HUNCH_CPU_TARGET is '{}', but this processor runs only: {}", wanted,
       join(supported));
}

}  // namespace

const kernels::KernelSet& choose_kernels() { return *choose_instruction_set().kernels; }

kernels::Kernel choose_texture_kernel() { return *choose_instruction_set().texture; }

const kernels::Probes& choose_probes() { return *choose_instruction_set().probes; }

const char* name_of(const kernels::KernelSet& kernels) { return kernels.name; }

}  // namespace hunch
