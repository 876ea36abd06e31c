#include "backends/cpu/backend.h"

#include "backends/cpu/candidates.h"
#include "backends/cpu/map_passes.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/row_blocks.h"
#include "layers/custom.h"
#include "plan/denormals.h"
#include "plan/quantization.h"
#include "run/host_executor.h"

namespace hunch {
namespace {

constexpr const NodeKernel* candidates[] = {&map_kernel,          &copy_kernel,
                                            &gather_kernel,       &scatter_kernel,
                                            &iota_kernel,         &resize_kernel,
                                            &resize_taps_kernel,  &sample_kernel,
                                            &roi_align_kernel,    &rotate_kernel,
                                            &pool_places_kernel,  &matmul_kernel,
                                            &typed_matmul_kernel, &conv_kernel,
                                            &pool_kernel,         &softmax_kernel,
                                            &normalize_kernel,    &recurrent_kernel,
                                            &scan_kernel,         &top_k_kernel,
                                            &suppress_kernel,     &unique_kernel,
                                            &compact_kernel,      &compress_kernel,
                                            &determinant_kernel,  &linear_attention_kernel,
                                            &random_kernel};

/// That of most recent cores. Bands that are too large for a smaller one still stay in L3.
constexpr int64_t level_two_bytes = 1 << 20;
/// Makes even the tensors of a test run in bands.
constexpr int64_t test_cache_bytes = 64;

/// Its steps' names tell a profile's reader that there is no vector kernel for them.
constexpr NodeKernel slow_kernel{
    nullptr, [](Binder& binder, const Node& node) { binder.bind_reference(node, "reference "); }};

}  // namespace

bool is_float(Sketch& sketch, const Node& node) {
  return sketch.buffer(node.inputs[0]).type == DataType::float32 &&
         sketch.buffer(node.outputs[0]).type == DataType::float32;
}

Preferences CpuBackend::preferences() const {
  return {.vector_layouts = true,
          .integer_sum_terms = max_integer_depth,
          .epilogues_cross_views = true,
          .direct_sampling = true,
          .lanes = vector_kernels.lanes,
          .cache_bytes = forced_method == "bands"   ? test_cache_bytes
                         : forced_method == "whole" ? 0
                                                    : level_two_bytes,
          .rows_anywhere = true};
}

const NodeKernel& CpuBackend::find_kernel(Sketch& sketch, const Node& node) const {
  for (const NodeKernel* kernel : candidates) {
    if (node.is(*kernel->primitive) && (!kernel->applies || kernel->applies(sketch, node))) {
      return *kernel;
    }
  }
  return is_custom(node) ? plain_kernel(node) : slow_kernel;
}

const NodeKernel& CpuBackend::host_kernel(Sketch& sketch, const Node& node) const {
  const NodeKernel& kernel = CpuBackend::find_kernel(sketch, node);
  return kernel.pack ? slow_kernel : kernel;
}

bool CpuBackend::is_fast(const kernels::MapProgram&) const { return true; }

void CpuBackend::rewrite(Builder& builder, Nodes& nodes) const {
  Sketch& sketch = builder.sketch();
  sketch.most_expanded_weights = most_for_winograd(sketch, nodes);
  use_integer_kernels(builder, nodes);
  gather_narrow_tables(builder, nodes);
  expand_quantization(builder, nodes);
  move_halves_as_they_are(builder, nodes);
  crop_unread_ends(sketch, nodes);
  divide_long_sums(builder, nodes);
  align_with_normalizations(sketch, nodes);
  fuse_elementwise(sketch, nodes);
  multiply_repeats_once(builder, nodes);
  transpose_before_maps(builder, nodes);
  find_denormal_uses(sketch, nodes);
  divide_reductions(builder, nodes);
  project_in_cells(sketch, nodes);
  keep_weights_narrow(builder, nodes);
  pack_nodes(builder, nodes);
  gather_from_packed_weights(builder, nodes);
  remove_copies(sketch, nodes);
  run_in_bands(builder, nodes);
  work_in_place(sketch, nodes);
  join_copies(sketch, nodes);
  for (Node& node : nodes) {
    if (!node.kernel) node.kernel = &host_kernel(sketch, node);
  }
}

std::unique_ptr<Executor> CpuBackend::make_executor(const Host& host,
                                                    const WorkerOptions& options) const {
  return std::make_unique<HostExecutor>(*this, host, options);
}

}  // namespace hunch
