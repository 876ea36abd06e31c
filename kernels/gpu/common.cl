// Begins every program. Kernels are OpenCL C 1.2 with no extension but an optional cl_khr_fp64.
//
// A file holds one kernel, written as `KERNEL { ... }`. Its parameters and operands are those that
// the host gives in backends/gpu/launch.h; a function takes them all as (PARAMETERS), and is
// called with (ARGUMENTS). Launches have one dimension, and may cover any part of the work-groups,
// so kernels use ITEM and GROUP in place of get_global_id and get_group_id.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// At the start of a block, this forbids fused multiply-adds in it.
#define ROUND_EACH_OPERATION _Pragma("OPENCL FP_CONTRACT OFF")

#define LOCAL_ID ((int)get_local_id(0))
#define GROUP (first_tile + (int)get_group_id(0))
#define ITEM (GROUP * (int)get_local_size(0) + LOCAL_ID)

#define CAT_NOW(a, b) a##b
#define CAT(a, b) CAT_NOW(a, b)

// VECTOR(float, 4) is float4, and VECTOR(float, 1) is float.
#define VECTOR(type, n) CAT(type, CAT(SUFFIX_, n))
#define SUFFIX_1
#define SUFFIX_2 2
#define SUFFIX_4 4
#define SUFFIX_8 8
#define SUFFIX_16 16

// kernels::Fault
#define INDEX_OUT_OF_RANGE 1
#define SEQUENCE_LENGTH_OUT_OF_RANGE 2

// What an operand's loads and stores expand to.

#define load_plain1(p) (*(p))
#define load_plain2(p) vload2(0, p)
#define load_plain4(p) vload4(0, p)
#define load_plain8(p) vload8(0, p)
#define load_plain16(p) vload16(0, p)
#define store_plain1(value, p) (*(p) = (value))
#define store_plain2(value, p) vstore2(value, 0, p)
#define store_plain4(value, p) vstore4(value, 0, p)
#define store_plain8(value, p) vstore8(value, 0, p)
#define store_plain16(value, p) vstore16(value, 0, p)

#define load_half1(p) vload_half(0, p)
#define load_half2(p) vload_half2(0, p)
#define load_half4(p) vload_half4(0, p)
#define load_half8(p) vload_half8(0, p)
#define load_half16(p) vload_half16(0, p)
#define store_half1(value, p) vstore_half_rte(value, 0, p)
#define store_half2(value, p) vstore_half2_rte(value, 0, p)
#define store_half4(value, p) vstore_half4_rte(value, 0, p)
#define store_half8(value, p) vstore_half8_rte(value, 0, p)
#define store_half16(value, p) vstore_half16_rte(value, 0, p)

// bfloat16 is only met at a model's edges, one element at a time.
#define load_bfloat1(p) as_float((uint)*(p) << 16)
#define store_bfloat1(value, p) (*(p) = to_bfloat(value))

ushort to_bfloat(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

// Adds `term` to a long sum of reals or vectors of them, and keeps what that rounds away in `lost`,
// which starts at 0. Both are of type T. An infinite sum keeps nothing, since that would be NaN.
#define ADD_CAREFULLY(T, sum, lost, term)                       \
  {                                                             \
    const T addend = (term) + lost;                             \
    const T rounded = sum + addend;                             \
    lost = isfinite(rounded) ? addend - (rounded - sum) : (T)0; \
    sum = rounded;                                              \
  }

// The same if operand x is real. Integers lose nothing.
#define ADD_LIKE(x, T, sum, lost, term) CAT(ADD_IF_REAL_, x##_IS_REAL)(T, sum, lost, term)
#define ADD_IF_REAL_0(T, sum, lost, term) sum = sum + (term);
#define ADD_IF_REAL_1(T, sum, lost, term) ADD_CAREFULLY(T, sum, lost, term)
