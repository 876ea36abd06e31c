#include "kernels/cpu/simd.h"

#define HUNCH_QUOTE(name) #name
#define HUNCH_NAME(name) HUNCH_QUOTE(name)

namespace hunch::kernels::HUNCH_TARGET {

// Highway quietly picks a narrower target if a compiler flag is missing.
static_assert(lanes == HUNCH_LANES);

extern const KernelSet kernel_set;
const KernelSet kernel_set = {HUNCH_NAME(HUNCH_TARGET),
                              lanes,
                              run_map,
                              run_copy,
                              run_gather,
                              run_pack,
                              run_matmul,
                              run_conv,
                              run_winograd,
                              run_line_winograd,
                              run_channelwise,
                              run_softmax,
                              run_normalize,
                              run_reduce,
                              run_recurrent,
                              run_integer_window,
                              run_recode,
                              run_look_up};

}  // namespace hunch::kernels::HUNCH_TARGET
