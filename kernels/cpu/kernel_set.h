// The list of the vector kernels.
#pragma once

#include "kernels/kernel.h"

namespace hunch::kernels {

/// How a processor multiplies bytes without widening them.
enum class ByteProducts : int32_t {
  none,
  saturating_quads,  // AVX2: four taps at a time, but the sum of two saturates to 16 bits
  quads,             // VNNI, and Arm's dot product
  octets             // Arm's i8mm: eight taps of two rows and two columns; it has quads too
};

/// The kernels of one instruction set.
struct KernelSet {
  const char* name;            // the runtime fills in this
  ByteProducts byte_products;  // and this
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
  Kernel rotate;
  Kernel typed_matmul;
  Kernel pool_places;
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
  Kernel compress;
  Kernel determinant;
  Kernel linear_attention;
  Kernel recurrent;
  Kernel random;
  Kernel integer_window;
  Kernel integer_pack;
  Kernel recode;
  Kernel look_up;
};

}  // namespace hunch::kernels
