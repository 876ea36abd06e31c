#include "kernels/cpu/kernel_set.h"

#include "kernels/cpu/simd.h"

namespace hunch::kernels::HUNCH_TARGET {

// Highway quietly picks a narrower target if a compiler flag is missing.
static_assert(lanes == HUNCH_LANES);

using Run = void(const void* args, const Env& env, int64_t first, int64_t last);
Run run_map;
Run run_copy;
Run run_gather;
Run run_scatter;
Run run_iota;
Run run_resize;
Run run_resize_lookups;
Run run_sample;
Run run_roi_align;
Run run_rotate;
Run run_typed_matmul;
Run run_pool_places;
Run run_pack;
Run run_matmul;
Run run_conv;
Run run_winograd;
Run run_line_winograd;
Run run_channelwise;
Run run_planar;
Run run_softmax;
Run run_normalize;
Run run_reduce;
Run run_scan;
Run run_top_k;
Run run_suppress;
Run run_unique;
Run run_compact;
Run run_compress;
Run run_determinant;
Run run_linear_attention;
Run run_recurrent;
Run run_random;
Run run_integer_window;
Run run_integer_pack;
Run run_recode;
Run run_look_up;

extern const KernelSet kernel_set;
const KernelSet kernel_set = {
    .lanes = lanes,
    .map = run_map,
    .copy = run_copy,
    .gather = run_gather,
    .scatter = run_scatter,
    .iota = run_iota,
    .resize = run_resize,
    .resize_lookups = run_resize_lookups,
    .sample = run_sample,
    .roi_align = run_roi_align,
    .rotate = run_rotate,
    .typed_matmul = run_typed_matmul,
    .pool_places = run_pool_places,
    .pack = run_pack,
    .matmul = run_matmul,
    .conv = run_conv,
    .winograd = run_winograd,
    .line_winograd = run_line_winograd,
    .channelwise = run_channelwise,
    .planar = run_planar,
    .softmax = run_softmax,
    .normalize = run_normalize,
    .reduce = run_reduce,
    .scan = run_scan,
    .top_k = run_top_k,
    .suppress = run_suppress,
    .unique = run_unique,
    .compact = run_compact,
    .compress = run_compress,
    .determinant = run_determinant,
    .linear_attention = run_linear_attention,
    .recurrent = run_recurrent,
    .random = run_random,
    .integer_window = run_integer_window,
    .integer_pack = run_integer_pack,
    .recode = run_recode,
    .look_up = run_look_up,
};

}  // namespace hunch::kernels::HUNCH_TARGET
