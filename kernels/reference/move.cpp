// The primitives that move elements or make them from their index.
#include <cmath>
#include <numbers>
#include <optional>

#include "kernels/hash.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

void run_copy(const Call& call, int64_t first, int64_t last) {
  for (int64_t i = first; i < last; ++i) {
    call.out[0].set_from(call.out[0].offset(i), call.in[0], call.in[0].offset(i));
  }
}

void run_iota(const Call& call, int64_t first, int64_t last) {
  for (int64_t i = first; i < last; ++i) call.out[0].set(call.out[0].offset(i), i);
}

/// How far the indices of element `i` lead from the base, if they are in range.
std::optional<int64_t> indexed_offset(const Call& call, int64_t i) {
  int64_t offset = 0;
  const int64_t* axis = call.sizes;
  for (int j = 1; j < call.input_count; ++j, axis += 2) {
    const auto index = call.in[j].get<int64_t>(call.in[j].offset(i));
    if (index < -axis[0] || index >= axis[0]) {
      call.report(Fault::index_out_of_range);
      return std::nullopt;
    }
    offset += (index < 0 ? index + axis[0] : index) * axis[1];
  }
  return offset;
}

void run_gather(const Call& call, int64_t first, int64_t last) {
  for (int64_t i = first; i < last; ++i) {
    if (const auto offset = indexed_offset(call, i)) {
      call.out[0].set_from(call.out[0].offset(i), call.in[0], call.in[0].offset(i) + *offset);
    }
  }
}

template <class T>
T combine(ScatterOp op, T old, T update) {
  if (op == ScatterOp::add) return plus(old, update);
  if (op == ScatterOp::multiply) return times(old, update);
  if (op == ScatterOp::max) return larger(old, update);
  return op == ScatterOp::min ? smaller(old, update) : update;
}

void run_scatter(const Call& call, int64_t first, int64_t last) {
  const View& updates = call.in[0];
  const View& out = call.out[0];
  with_number_type(out.type, [&]<class T>(T) {
    for (int64_t i = first; i < last; ++i) {
      const auto offset = indexed_offset(call, i);
      if (!offset) continue;
      const int64_t at = out.offset(i) + *offset;
      out.set(at,
              combine(call.params<ScatterOp>(), out.get<T>(at), updates.get<T>(updates.offset(i))));
    }
  });
}

/// One of 2^23 evenly spaced floats strictly between 0 and 1.
double unit_interval(uint64_t bits) {
  return (static_cast<double>(bits & 0x7fffff) + 0.5) * 0x1p-23;
}

void run_random(const Call& call, int64_t first, int64_t last) {
  const auto& params = call.params<RandomParams>();
  const RandomKeys& keys = *call.env->random;
  const View& out = call.out[0];
  for (int64_t i = first; i < last; ++i) {
    const int64_t row = i / out.shape[1];
    const uint64_t key =
        row < keys.rows ? keys.row_keys[row] : random_bits(keys.key, static_cast<uint64_t>(row));
    const uint64_t bits = random_bits(random_bits(key, params.stream + call.in[0].get<uint64_t>(0)),
                                      static_cast<uint64_t>(i % out.shape[1]));
    double sample = unit_interval(bits);
    if (params.normal) {  // Box-Muller
      sample = std::sqrt(-2 * std::log(sample)) *
               std::cos(2 * std::numbers::pi * unit_interval(bits >> 32));
    }
    out.set(out.offset(i), sample);
  }
}

}  // namespace

const Primitive copy = {"copy", run_copy};
const Primitive iota = {"iota", run_iota};
const Primitive gather = {"gather", run_gather};
const Primitive scatter = {"scatter", run_scatter, true};
const Primitive random = {"random", run_random};

}  // namespace hunch::kernels
