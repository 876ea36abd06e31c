// The list of the vector kernels.
#pragma once

#include "kernels/kernel.h"

namespace hunch::kernels {

/// The kernels of one instruction set.
struct KernelSet {
  const char* name;
  int64_t lanes;
  Kernel map;
  Kernel copy;
  Kernel gather;
  Kernel scatter;
  Kernel iota;
  Kernel resize;
  Kernel resize_lookups;
  Kernel sample;
  Kernel roi_align;
  Kernel pack;
  Kernel matmul;
  Kernel conv;
  Kernel winograd;
  Kernel line_winograd;
  Kernel channelwise;
  Kernel planar;
  Kernel softmax;
  Kernel normalize;
  Kernel reduce;
  Kernel scan;
  Kernel top_k;
  Kernel suppress;
  Kernel unique;
  Kernel compact;
  Kernel recurrent;
  Kernel random;
  Kernel integer_window;
  Kernel recode;
  Kernel look_up;
};

}  // namespace hunch::kernels
