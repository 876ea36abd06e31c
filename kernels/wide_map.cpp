#include "kernels/wide_map.h"

#include <algorithm>

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// Real types are held as double, and the others as int64.
union Number {
  double real;
  int64_t integer;
};

template <class T>
auto& held(Number& number) {
  if constexpr (std::is_floating_point_v<T>) {
    return number.real;
  } else {
    return number.integer;
  }
}

/// Calls `body` with a zero of the C++ type that stores `type`. False if this kernel has none.
template <class Body>
bool with_stored_type(Element type, const Body& body) {
  // clang-format off
  switch (type) {
    case Element::f32: return body(float{}), true;
    case Element::f64: return body(double{}), true;
    case Element::i32: return body(int32_t{}), true;
    case Element::i64: return body(int64_t{}), true;
    case Element::i16: return body(int16_t{}), true;
    case Element::i8: return body(int8_t{}), true;
    case Element::boolean:
    case Element::u8: return body(uint8_t{}), true;
    default: return false;
  }
  // clang-format on
}

/// Calls `visit(element, number)` for `count` elements of the operand from `start`.
template <class Visit>
void for_each_element(const MapOperand& operand, const Env& env, int64_t start, int64_t count,
                      Number* strip, const Visit& visit) {
  const Nest<1>& loops = operand.loops;
  for (int64_t done = 0; done < count;) {
    int64_t offset = 0;
    for (int64_t axis = 0, rest = start + done; axis < loops.rank; ++axis) {
      offset += rest % loops.axes[axis].extent * loops.axes[axis].stride[0];
      rest /= loops.axes[axis].extent;
    }
    const int64_t stride = loops.axes[0].stride[0];
    const int64_t length =
        std::min(count - done, loops.axes[0].extent - (start + done) % loops.axes[0].extent);
    with_stored_type(operand.type, [&]<class T>(T) {
      T* const run = reinterpret_cast<T*>(env.slots[operand.at.slot] + operand.at.offset) + offset;
      for (int64_t i = 0; i < length; ++i) visit(run[i * stride], held<T>(strip[done + i]));
    });
    done += length;
  }
}

/// T is the type in which the operands are held.
template <class T>
void apply(const Instruction& instruction, Number* a, Number* b, Number* out, int64_t count) {
  const auto each = [&](const auto& function) {
    for (int64_t i = 0; i < count; ++i) {
      const auto result = function(held<T>(a[i]), held<T>(b[i]));
      held<decltype(result)>(out[i]) = result;
    }
  };
  // clang-format off
  switch (instruction.op) {
    case Op::add: return each([](T x, T y) { return plus(x, y); });
    case Op::sub: return each([](T x, T y) { return plus(x, times(y, T{-1})); });
    case Op::mul: return each([](T x, T y) { return times(x, y); });
    case Op::min: return each([](T x, T y) { return smaller(x, y); });
    case Op::max: return each([](T x, T y) { return larger(x, y); });
    case Op::equal: return each([](T x, T y) { return x == y; });
    case Op::less: return each([](T x, T y) { return x < y; });
    case Op::less_equal: return each([](T x, T y) { return x <= y; });
    default: break;
  }
  // clang-format on
  if constexpr (std::is_integral_v<T>) {
    if (instruction.op == Op::shift_right) {
      return each([](T x, T y) { return x >> std::min<uint64_t>(static_cast<uint64_t>(y), 63); });
    }
  }
  if (instruction.type == Element::boolean) return each([](T x, T) { return x != 0; });
  if (instruction.type == Element::f64) return each([](T x, T) { return static_cast<double>(x); });
  if (instruction.type == Element::f32) return each([](T x, T) { return static_cast<float>(x); });
  each([](T x, T) { return x; });
}

void execute(const MapProgram& program, int64_t index, Number* strips, int64_t count) {
  const Instruction& instruction = program.code[index];
  const auto operand = [&](int k) {
    return strips + instruction.operands[std::min(k, arity(instruction.op) - 1)] * wide_strip_size;
  };
  Number* const out = strips + index * wide_strip_size;
  if (instruction.op == Op::select) {
    const Number* const choices[] = {operand(2), operand(1)};
    for (int64_t i = 0; i < count; ++i) out[i] = choices[operand(0)[i].integer != 0][i];
    return;
  }
  const bool real = is_real(program.code[instruction.operands[0]].type);
  (real ? apply<double> : apply<int64_t>)(instruction, operand(0), operand(1), out, count);
  // A narrower type rounds or wraps the result.
  with_stored_type(instruction.type, [&]<class T>(T) {
    for (int64_t i = 0; sizeof(T) < 8 && i < count; ++i) {
      held<T>(out[i]) = static_cast<T>(held<T>(out[i]));
    }
  });
}

}  // namespace

bool is_wide_program(const MapProgram& program) {
  return std::ranges::all_of(program.instructions(), [&](const Instruction& step) {
    const Op op = step.op;
    if (!with_stored_type(step.type, [](auto) {})) return false;
    if (arity(op) == 0 || is_comparison(op) || op == Op::select) return true;
    // A real number would have to saturate into an integer type.
    if (op == Op::cast) {
      return is_real(step.type) || step.type == Element::boolean ||
             !is_real(program.code[step.operands[0]].type);
    }
    return step.type != Element::boolean &&
           (op == Op::add || op == Op::sub || op == Op::mul || op == Op::min || op == Op::max ||
            op == Op::shift_right);
  });
}

void run_wide_map(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const MapArgs*>(raw);
  const MapProgram& program = *args.wide_program;
  auto* const strips = reinterpret_cast<Number*>(env.scratch);
  const int64_t end = std::min(last * args.tiling.per_tile, args.tiling.units);
  for (int64_t start = first * args.tiling.per_tile; start < end; start += wide_strip_size) {
    const int64_t count = std::min(wide_strip_size, end - start);
    Number* strip = strips;
    for (int64_t i = 0; i < program.size; ++i, strip += wide_strip_size) {
      const Instruction& instruction = program.code[i];
      if (instruction.op == Op::load) {
        for_each_element(args.inputs[instruction.operands[0]], env, start, count, strip,
                         [](auto element, auto& number) { number = element; });
      } else if (instruction.op == Op::constant) {
        std::fill_n(strip, count,
                    is_real(instruction.type) ? Number{.real = instruction.real}
                                              : Number{.integer = instruction.integer});
      } else {
        execute(program, i, strips, count);
      }
    }
    for_each_element(args.output, env, start, count, strip - wide_strip_size,
                     []<class T>(T& element, auto number) { element = static_cast<T>(number); });
  }
}

}  // namespace hunch::kernels
