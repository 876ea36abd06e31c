// Maps into, out of and between quantised tensors.
#include "kernels/cpu/narrow_simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// The elements that fill one vector of codes.
constexpr int64_t group_size = 4 * lanes;

HWY_INLINE void decode(const RecodeArgs::Input& input, const uint8_t* from, Vec* values) {
  const Vec zero_point = splat(input.zero);
  const Vec scale = splat(input.scale);
  HUNCH_UNROLL
  for (int j = 0; j < 4; ++j, from += lanes) {
    const Vec codes = input.type == Element::i8
                          ? load_as_floats(reinterpret_cast<const int8_t*>(from))
                          : load_as_floats(from);
    values[j] = hn::Mul(hn::Sub(codes, zero_point), scale);
  }
}

/// Takes whole groups. Each operation rounds as it would in a Map.
HWY_NOINLINE void recode_groups(const RecodeArgs& args, const uint8_t* a, const uint8_t* b,
                                uint8_t* to, int64_t count) {
  const RecodeArgs::Input first = args.inputs[0];
  const RecodeArgs::Input second = args.inputs[1];
  const bool multiplies = args.multiplies;
  const bool encodes = args.type != Element::f32;
  const Encoder encode(args.encoding);
  const Vec scale = splat(args.scale);
  const Vec code_zero = splat(static_cast<float>(args.encoding.flip - args.encoding.zero));
  for (int64_t i = 0; i < count; i += group_size) {
    Vec values[4];
    if (first.type == Element::f32) {
      HUNCH_UNROLL
      for (int j = 0; j < 4; ++j) {
        const Vec steps = hn::Div(load(reinterpret_cast<const float*>(a) + i + j * lanes), scale);
        values[j] = hn::IfThenElse(hn::IsNaN(steps), code_zero, steps);
      }
    } else {
      decode(first, a + i, values);
      if (b) {
        Vec others[4];
        decode(second, b + i, others);
        HUNCH_UNROLL
        for (int j = 0; j < 4; ++j) {
          values[j] = multiplies ? hn::Mul(values[j], others[j]) : hn::Add(values[j], others[j]);
        }
      }
      if (!encodes) {
        HUNCH_UNROLL
        for (int j = 0; j < 4; ++j) store(values[j], reinterpret_cast<float*>(to) + i + j * lanes);
        continue;
      }
      HUNCH_UNROLL
      for (int j = 0; j < 4; ++j) values[j] = hn::Div(values[j], scale);
    }
    hn::StoreU(encode(values[0], values[1], values[2], values[3]), Octets(), to + i);
  }
}

template <class T>
HWY_INLINE void look_up(const LookUpArgs& args, const uint8_t* from, T* to, int64_t count) {
  const T* table = reinterpret_cast<const T*>(args.table);
  const int64_t from_stride = args.input_stride;
  const int64_t to_stride = args.output_stride;
  int64_t i = 0;
  for (; from_stride == 1 && to_stride == 1 && i + 8 <= count; i += 8) {
    HUNCH_UNROLL
    for (int k = 0; k < 8; ++k) to[i + k] = table[from[i + k]];
  }
  for (; i < count; ++i) to[i * to_stride] = table[from[i * from_stride]];
}

}  // namespace

void run_recode(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RecodeArgs*>(raw);
  const int64_t input_size = args.inputs[0].type == Element::f32 ? 4 : 1;
  const int64_t output_size = args.type == Element::f32 ? 4 : 1;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<3>& at) {
    const int64_t count = least(args.run, args.length - at.index[0] * args.run);
    uint8_t* to = address<uint8_t>(env, args.output) + at.offset[0] * output_size;
    const uint8_t* a = address<const uint8_t>(env, args.inputs[0].at) + at.offset[1] * input_size;
    const uint8_t* b = address<const uint8_t>(env, args.inputs[1].at);
    if (b) b += at.offset[2];
    const int64_t whole = count / group_size * group_size;
    recode_groups(args, a, b, to, whole);
    if (whole == count) return;

    float padded[3][group_size] = {};
    const auto bytes = [&](int operand) { return reinterpret_cast<uint8_t*>(padded[operand]); };
    const auto rest = static_cast<size_t>(count - whole);
    memcpy(bytes(1), a + whole * input_size, rest * static_cast<size_t>(input_size));
    if (b) memcpy(bytes(2), b + whole, rest);
    recode_groups(args, bytes(1), b ? bytes(2) : nullptr, bytes(0), group_size);
    memcpy(to + whole * output_size, bytes(0), rest * static_cast<size_t>(output_size));
  });
}

void run_look_up(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const LookUpArgs*>(raw);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    const int64_t count = least(args.run, args.length - at.index[0] * args.run);
    const uint8_t* from = address<const uint8_t>(env, args.input) + at.offset[1];
    args.wide ? look_up(args, from, address(env, args.output) + at.offset[0], count)
              : look_up(args, from, address<uint8_t>(env, args.output) + at.offset[0], count);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
