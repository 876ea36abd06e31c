#include "platform/instruction_sets.h"

#include <array>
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

using kernels::ByteProducts;

/// Sets that differ only in how they multiply bytes share their kernels.
struct InstructionSet {
  const char* name;
  const kernels::KernelSet* kernels;
  const kernels::Kernel* texture;
  const kernels::Probes* probes;
  ByteProducts byte_products;
  bool (*is_supported)();
};

bool always() { return true; }

#define HUNCH_KERNELS_OF(target) \
  &kernels::target::kernel_set, &kernels::target::texture_kernel, &kernels::target::probes

/// The best first.
constexpr InstructionSet instruction_sets[] = {
#ifdef HUNCH_HAS_AVX512
    {"avx512", HUNCH_KERNELS_OF(avx512), ByteProducts::quads, has_avx512},
#endif
#ifdef HUNCH_HAS_AVX2
    {"avx2_vnni", HUNCH_KERNELS_OF(avx2), ByteProducts::quads, has_avx_vnni},
    {"avx2", HUNCH_KERNELS_OF(avx2), ByteProducts::saturating_quads, has_avx2},
#endif
#ifdef HUNCH_HAS_NEON
#ifdef __GNUC__  // they need its kind of assembly
    {"neon_i8mm", HUNCH_KERNELS_OF(neon), ByteProducts::octets, has_i8mm},
    {"neon_dot", HUNCH_KERNELS_OF(neon), ByteProducts::quads, has_dot_product},
#endif
    {"neon", HUNCH_KERNELS_OF(neon), ByteProducts::none, always},
#endif
#ifdef HUNCH_HAS_BASELINE
    {"baseline", HUNCH_KERNELS_OF(baseline), ByteProducts::none, always},
#endif
};

#undef HUNCH_KERNELS_OF

size_t choose_instruction_set() {
  const std::string wanted = environment_variable("HUNCH_CPU_TARGET");
  std::vector<const char*> supported;
  for (size_t i = 0; i < std::size(instruction_sets); ++i) {
    const InstructionSet& set = instruction_sets[i];
    if (!set.is_supported()) continue;
    if (wanted.empty() || wanted == set.name) return i;
    supported.push_back(set.name);
  }
  fail(ErrorCode::unsupported, "HUNCH_CPU_TARGET is '{}', but this processor runs only: {}", wanted,
       join(supported));
}

}  // namespace

const kernels::KernelSet& choose_kernels() {
  static const auto all = [] {
    std::array<kernels::KernelSet, std::size(instruction_sets)> sets = {};
    for (size_t i = 0; const InstructionSet& set : instruction_sets) {
      sets[i] = *set.kernels;
      sets[i].name = set.name;
      sets[i++].byte_products = set.byte_products;
    }
    return sets;
  }();
  return all[choose_instruction_set()];
}

kernels::Kernel choose_texture_kernel() {
  return *instruction_sets[choose_instruction_set()].texture;
}

const kernels::Probes& choose_probes() {
  return *instruction_sets[choose_instruction_set()].probes;
}

const char* name_of(const kernels::KernelSet& kernels) { return kernels.name; }

}  // namespace hunch
