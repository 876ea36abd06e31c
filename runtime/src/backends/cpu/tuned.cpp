#include "backends/cpu/tuned.h"

#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/texture_kernel.h"
#include "base/failure.h"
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

struct CpuTarget {
  const kernels::KernelSet* kernels;
  const kernels::Kernel* texture;
  bool (*is_supported)();
};

/// The best first.
constexpr CpuTarget targets[] = {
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

// clang-format off
constexpr const Candidate* candidates[] = {
    &map_candidate, &copy_candidate, &gather_candidate, &pack_candidate,
    &matmul_candidate, &dot_matmul_candidate, &direct_matmul_candidate, &narrow_matmul_candidate,
    &conv_candidate, &winograd_candidate, &integer_window_candidate, &pool_candidate,
    &reduce_candidate, &softmax_candidate, &normalize_candidate, &recurrent_candidate};
// clang-format on

const Candidate* find_candidate(const Node& node) {
  for (const Candidate* candidate : candidates) {
    if (candidate->primitive == node.primitive) return candidate;
  }
  return nullptr;
}

const Candidate* applicable_candidate(Sketch& sketch, const Node& node) {
  const Candidate* candidate = find_candidate(node);
  return candidate && (node.packed || candidate->applies(sketch, node)) ? candidate : nullptr;
}

}  // namespace

std::vector<const kernels::KernelSet*> supported_kernels() {
  std::vector<const kernels::KernelSet*> supported;
  for (const CpuTarget& target : targets) {
    if (target.is_supported()) supported.push_back(target.kernels);
  }
  return supported;
}

const kernels::KernelSet& choose_kernels() {
  const std::string wanted = environment_variable("HUNCH_CPU_TARGET");
  for (const CpuTarget& target : targets) {
    if ((wanted.empty() || wanted == target.kernels->name) && target.is_supported()) {
      return *target.kernels;
    }
  }
  fail(ErrorCode::unsupported, "HUNCH_CPU_TARGET is '{}', but this processor runs only: {}", wanted,
       join(supported_kernels(), ", ", [](const auto* set) { return set->name; }));
}

kernels::Kernel choose_texture_kernel() {
  const kernels::KernelSet* chosen = &choose_kernels();
  return *std::ranges::find(targets, chosen, &CpuTarget::kernels)->texture;
}

const char* name_of(const kernels::KernelSet& kernels) { return kernels.name; }

bool is_float(Sketch& sketch, const Node& node) {
  return sketch.buffer(node.inputs[0]).type == DataType::float32 &&
         sketch.buffer(node.outputs[0]).type == DataType::float32;
}

bool takes_epilogue(Sketch& sketch, const Node& node) {
  return (node.is(kernels::matmul) || node.is(kernels::conv)) && applicable_candidate(sketch, node);
}

bool is_vector_matmul(const Node& node) {
  const Candidate* candidate = find_candidate(node);
  return node.packed && candidate && candidate->bind == matmul_candidate.bind;
}

bool takes_scale_and_bias(Sketch& sketch, const Node& node) {
  return node.is(kernels::normalize) && applicable_candidate(sketch, node);
}

void pack_weights(Builder& builder, Nodes& nodes) {
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    const Candidate* candidate = applicable_candidate(builder.sketch(), node);
    if (!candidate || !candidate->pack) return;
    candidate->pack(builder, node);
    node.packed = true;
  });
}

bool bind_tuned(Binder& binder, const Node& node) {
  const Candidate* candidate = applicable_candidate(binder.sketch(), node);
  // A node that is computed while planning has not been through `pack_weights`.
  if (!candidate || (candidate->pack && !node.packed)) return false;
  candidate->bind(binder, node);
  return true;
}

}  // namespace hunch
