// Map: interprets the program one instruction at a time over strips of floats that stay in L1.
#include "kernels/cpu/map.h"

#include "kernels/cpu/vector_math.h"
#include "kernels/half.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// An instruction's result. The mask is zero for a constant, which is a single vector.
struct Strip {
  const float* data;
  int64_t mask;

  HWY_INLINE Vec operator[](int64_t i) const { return load(data + (i & mask)); }
};

struct StripTensor {
  std::byte* data;
  Element type;
  const Nest<1>* loops;
};

/// Calls `visit(offset, position, length)` for each run of the innermost loop among `count`
/// elements.
template <class Visit>
HWY_INLINE void for_each_run(const Nest<1>& loops, int64_t start, int64_t count,
                             const Visit& visit) {
  const int64_t extent = loops.axes[0].extent;
  const int64_t stride = loops.axes[0].stride[0];
  if (loops.rank == 1) return visit(start * stride, 0, count);
  Cursor<1> row(loops, start / extent, 1);
  const int64_t row_stride = loops.axes[1].stride[0];
  int64_t skipped = start % extent;
  for (int64_t done = 0; done < count; row.next()) {
    const int64_t length = least(extent - skipped, count - done);
    visit(row.offset[0] + skipped * stride, done, length);
    done += length;
    skipped = 0;
    // Short rows are common, so whole ones skip the cursor.
    int64_t offset = row.offset[0];
    int64_t rows_left = loops.axes[1].extent - 1 - row.index[1];
    for (; done + extent <= count && rows_left > 0; done += extent, --rows_left) {
      visit(offset += row_stride, done, extent);
    }
    row.offset[0] = offset;
    row.index[1] = loops.axes[1].extent - 1 - rows_left;
  }
}

template <class T, class Convert>
void read_as(const StripTensor& input, int64_t start, int64_t count, float* strip,
             Convert convert) {
  const int64_t stride = input.loops->axes[0].stride[0];
  for_each_run(*input.loops, start, count, [&](int64_t offset, int64_t position, int64_t length) {
    const T* from = reinterpret_cast<const T*>(input.data) + offset;
    int64_t i = 0;
    if constexpr (sizeof(T) == 1) {
      const hn::Rebind<T, Floats> narrow;
      for (; stride == 1 && i + lanes <= length; i += lanes) {
        store(hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), hn::LoadU(narrow, from + i))),
              strip + position + i);
      }
    }
    for (; i < length; ++i) strip[position + i] = convert(from[i * stride]);
  });
}

template <class T, class Convert>
void write_as(const StripTensor& output, int64_t start, int64_t count, const float* strip,
              Convert convert) {
  const int64_t stride = output.loops->axes[0].stride[0];
  for_each_run(*output.loops, start, count, [&](int64_t offset, int64_t position, int64_t length) {
    T* to = reinterpret_cast<T*>(output.data) + offset;
    int64_t i = 0;
    if constexpr (sizeof(T) == 1) {
      const hn::Rebind<T, Floats> narrow;
      for (; stride == 1 && i + lanes <= length; i += lanes) {
        hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(Ints(), load(strip + position + i))), narrow,
                   to + i);
      }
    }
    for (; i < length; ++i) to[i * stride] = static_cast<T>(convert(strip[position + i]));
  });
}

/// Rows of two floats, such as points or complex numbers, are too short for vectors.
HWY_INLINE bool is_pairs(const Nest<1>& loops) {
  return loops.rank > 1 && loops.axes[0].extent == 2;
}

HWY_INLINE void copy_pair(float* to, const float* from, int64_t count) {
  count == 2 ? memcpy(to, from, 2 * sizeof(float)) : memcpy(to, from, sizeof(float));
}

void read(const StripTensor& input, int64_t start, int64_t count, float* strip) {
  const Nest<1>& loops = *input.loops;
  const auto widen = [](auto value) { return static_cast<float>(value); };
  const int64_t stride = loops.axes[0].stride[0];
  const auto* floats = reinterpret_cast<const float*>(input.data);
  if (input.type == Element::f32 && stride == 1 && is_pairs(loops)) {
    return for_each_run(loops, start, count, [&](int64_t offset, int64_t at, int64_t length) {
      copy_pair(strip + at, floats + offset, length);
    });
  }
  if (input.type == Element::f32 && stride == 1) {
    return for_each_run(loops, start, count, [&](int64_t offset, int64_t at, int64_t length) {
      copy_floats(strip + at, floats + offset, length);
    });
  }
  if (input.type == Element::f32 && stride == 0) {
    return for_each_run(loops, start, count, [&](int64_t offset, int64_t at, int64_t length) {
      fill_floats(strip + at, splat(floats[offset]), length);
    });
  }
#if HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64  // Highway's emulation knows no infinity or NaN
  if (input.type == Element::f16 && loops.rank == 1 && stride == 1 && count % lanes == 0) {
    const auto* halves = reinterpret_cast<const hwy::float16_t*>(input.data) + start;
    for (int64_t i = 0; i < count; i += lanes) {
      store(hn::PromoteTo(Floats(), hn::LoadU(hn::Rebind<hwy::float16_t, Floats>(), halves + i)),
            strip + i);
    }
    return;
  }
#endif
  // clang-format off
  switch (input.type) {
    case Element::f16: return read_as<uint16_t>(input, start, count, strip, half_to_float);
    case Element::bf16: return read_as<uint16_t>(input, start, count, strip, bfloat_to_float);
    case Element::boolean:
    case Element::u8: return read_as<uint8_t>(input, start, count, strip, widen);
    case Element::i8: return read_as<int8_t>(input, start, count, strip, widen);
    case Element::i32: return read_as<int32_t>(input, start, count, strip, widen);
    case Element::i64: return read_as<int64_t>(input, start, count, strip, widen);
    default: return read_as<float>(input, start, count, strip, widen);
  }
  // clang-format on
}

void write(const StripTensor& output, int64_t start, int64_t count, const float* strip) {
  const Nest<1>& loops = *output.loops;
  const auto keep = [](float value) { return value; };
  if (output.type == Element::f32 && loops.axes[0].stride[0] == 1) {
    auto* floats = reinterpret_cast<float*>(output.data);
    if (is_pairs(loops)) {
      return for_each_run(loops, start, count, [&](int64_t offset, int64_t at, int64_t length) {
        copy_pair(floats + offset, strip + at, length);
      });
    }
    return for_each_run(loops, start, count, [&](int64_t offset, int64_t at, int64_t length) {
      copy_floats(floats + offset, strip + at, length);
    });
  }
  // clang-format off
  switch (output.type) {
    case Element::f16: return write_as<uint16_t>(output, start, count, strip, float_to_half);
    case Element::bf16: return write_as<uint16_t>(output, start, count, strip, float_to_bfloat);
    case Element::boolean:
    case Element::u8: return write_as<uint8_t>(output, start, count, strip, keep);
    case Element::i8: return write_as<int8_t>(output, start, count, strip, keep);
    default: return write_as<float>(output, start, count, strip, keep);
  }
  // clang-format on
}

/// Where the elements lie, if they are whole vectors of contiguous floats.
HWY_INLINE float* in_place(const StripTensor& operand, int64_t start, int64_t count) {
  const Nest<1>& loops = *operand.loops;
  if (operand.type != Element::f32 || loops.axes[0].stride[0] != 1 || count % lanes) return nullptr;
  auto* floats = reinterpret_cast<float*>(operand.data);
  if (loops.rank == 1) return floats + start;
  if (count > loops.axes[0].extent) return nullptr;
  const Cursor<1> cursor(loops, start);
  return cursor.index[0] + count <= loops.axes[0].extent ? floats + cursor.offset[0] : nullptr;
}

HWY_INLINE Vec truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

HWY_INLINE Vec saturate(Vec x, float low, float high) {
  const Vec clamped =
      at_most(at_least(hn::IfThenZeroElse(hn::IsNaN(x), x), splat(low)), splat(high));
  return hn::ConvertTo(Floats(), hn::ConvertTo(Ints(), clamped));  // integers have no -0
}

// Every strip has room for whole vectors, so these run past `count` to the end of one.
#define HUNCH_EACH(expression)                                           \
  for (int64_t i = 0; i < count; i += lanes) store(expression, out + i); \
  return

// For the commonest operations, which take less time than a pass of their loop.
#define HUNCH_EACH_UNROLLED(expression) HUNCH_UNROLL_BY_FOUR HUNCH_EACH(expression)

void cast(Element type, Strip a, float* out, int64_t count) {
  // clang-format off
  switch (type) {
    case Element::boolean: HUNCH_EACH(truth(hn::Not(hn::Eq(a[i], zero()))));
    case Element::u8: HUNCH_EACH(saturate(a[i], 0, 255));
    case Element::i8: HUNCH_EACH(saturate(a[i], -128, 127));
    case Element::f32: HUNCH_EACH(a[i]);
    default: break;
  }
  // clang-format on
  for (int64_t i = 0; i < count; ++i) {
    const float x = a.data[i & a.mask];
    out[i] = type == Element::f16 ? half_to_float(float_to_half(x))
                                  : bfloat_to_float(float_to_bfloat(x));
  }
}

/// In two loops, since the processor overlaps the passes of a short one far better.
void softplus(Strip a, float* out, int64_t count) {
  float powers[strip_size];
  for (int64_t i = 0; i < count; i += lanes) {
    store(exp_of_negative(hn::Neg(hn::Abs(a[i]))), powers + i);
  }
  HUNCH_EACH(hn::Add(at_least(a[i], zero()), log_one_plus(load(powers + i))));
}

void execute(const StripInstruction& instruction, const Strip* values, float* out, int64_t count) {
  const Strip a = values[instruction.operands[0]];
  const Strip b = values[instruction.operands[1]];
  const Strip c = values[instruction.operands[2]];
  if (instruction.fused == Fused::multiply_add) {
    HUNCH_EACH_UNROLLED(hn::Add(hn::Mul(a[i], b[i]), c[i]));
  }
  if (instruction.fused == Fused::clamp) {
    const Vec low = splat(instruction.constant[0]);
    const Vec high = splat(instruction.constant[1]);
    HUNCH_EACH_UNROLLED(at_most(at_least(a[i], low), high));
  }
  if (instruction.fused != Fused::none) {
    if (a.mask != 0) return activate(instruction.fused, a.data, out, 1, round_up(count), 0);
    activate(instruction.fused, a.data, out, 1, lanes, 0);
    return fill_floats(out, load(out), round_up(count));
  }
  // clang-format off
  switch (instruction.op) {
    case Op::cast: return cast(instruction.type, a, out, count);
    case Op::abs: HUNCH_EACH(hn::Abs(a[i]));
    case Op::neg: HUNCH_EACH(hn::Neg(a[i]));
    case Op::sign: HUNCH_EACH(hn::IfThenElse(hn::Gt(hn::Abs(a[i]), zero()), hn::CopySign(splat(1), a[i]), a[i]));
    case Op::floor: HUNCH_EACH(hn::Floor(a[i]));
    case Op::ceil: HUNCH_EACH(hn::Ceil(a[i]));
    case Op::round: HUNCH_EACH(hn::Round(a[i]));
#if HWY_TARGET < HWY_EMU128  // the emulation's square root is only approximate
    case Op::sqrt: HUNCH_EACH(hn::Sqrt(a[i]));
#endif
    case Op::exp: HUNCH_EACH(exp(a[i]));
    case Op::log: HUNCH_EACH(log(a[i]));
    case Op::erf: HUNCH_EACH(erf(a[i]));
    case Op::softplus: return softplus(a, out, count);
    case Op::bit_not: HUNCH_EACH(hn::Sub(splat(1), a[i]));
    case Op::add: HUNCH_EACH_UNROLLED(hn::Add(a[i], b[i]));
    case Op::sub: HUNCH_EACH_UNROLLED(hn::Sub(a[i], b[i]));
    case Op::bit_and:
    case Op::mul: HUNCH_EACH_UNROLLED(hn::Mul(a[i], b[i]));
    case Op::div: HUNCH_EACH(hn::Div(a[i], b[i]));
    case Op::min: HUNCH_EACH(smaller(a[i], b[i]));
    case Op::bit_or:
    case Op::max: HUNCH_EACH(larger(a[i], b[i]));
    case Op::prelu: HUNCH_EACH(scale_negatives(a[i], b[i]));
    case Op::bit_xor: HUNCH_EACH(hn::Abs(hn::Sub(a[i], b[i])));
    case Op::equal: HUNCH_EACH(truth(hn::Eq(a[i], b[i])));
    case Op::less: HUNCH_EACH(truth(hn::Lt(a[i], b[i])));
    case Op::less_equal: HUNCH_EACH(truth(hn::Le(a[i], b[i])));
    case Op::select: HUNCH_EACH(hn::IfThenElse(hn::Eq(a[i], zero()), c[i], b[i]));
    default: break;
  }
  // clang-format on
  for (int64_t i = 0; i < count; ++i) {
    out[i] = static_cast<float>(apply_real(instruction.op, a.data[i & a.mask], b.data[i & b.mask]));
  }
}

#undef HUNCH_EACH_UNROLLED
#undef HUNCH_EACH

/// `input(index)` gives a StripTensor.
template <class Input>
HWY_INLINE void run_strips(const StripProgram& program, const Input& input,
                           const StripTensor& output, int64_t begin, int64_t end,
                           std::byte* scratch) {
  Strip values[max_instructions];
  for (int64_t start = begin; start < end; start += strip_size) {
    const int64_t count = least(strip_size, end - start);
    float* const direct = in_place(output, start, count);
    for (int64_t i = 0; i < program.size; ++i) {
      const StripInstruction& instruction = program.code[i];
      float* strip = reinterpret_cast<float*>(scratch) + int64_t{instruction.strip} * strip_size;
      if (instruction.op == Op::constant) {
        values[i] = {instruction.constant, 0};
      } else if (instruction.op == Op::load) {
        const StripTensor operand = input(instruction.operands[0]);
        const float* there = in_place(operand, start, count);
        if (!there) read(operand, start, count, strip);
        values[i] = {there ? there : strip, -1};
      } else {
        if (direct && i + 1 == program.size) strip = direct;
        execute(instruction, values, strip, count);
        values[i] = {strip, -1};
      }
    }
    if (!direct) write(output, start, count, values[program.size - 1].data);
  }
}

}  // namespace

void run_map(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const MapArgs*>(raw);
  const auto resolve = [&](const MapOperand& operand) {
    return StripTensor{address<std::byte>(env, operand.at), operand.type, &operand.loops};
  };
  run_strips(
      args.program, [&](int index) { return resolve(args.inputs[index]); }, resolve(args.output),
      first * args.tiling.per_tile, least(last * args.tiling.per_tile, args.tiling.units),
      env.scratch);
}

void apply_program(const StripProgram& program, float* data, int64_t rows, int64_t columns,
                   int64_t row_stride, std::byte* scratch) {
  if (program.size == 2 && program.code[1].fused >= Fused::sigmoid) {
    return activate(program.code[1].fused, data, data, rows, columns, row_stride);
  }
  Nest<1> loops;
  loops.rank = rows == 1 || row_stride == columns ? 1 : 2;
  loops.axes[0] = {columns, {1}};
  loops.axes[1] = {rows, {row_stride}};
  const StripTensor matrix{reinterpret_cast<std::byte*>(data), Element::f32, &loops};
  run_strips(
      program, [&](int) { return matrix; }, matrix, 0, rows * columns, scratch);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
