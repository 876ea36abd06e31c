#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

template <class... Indices>
int64_t at(const View& view, Indices... indices) {
  int64_t offset = 0;
  int axis = 0;
  ((offset += indices * view.strides[axis++]), ...);
  return offset;
}

template <class... Indices>
double read(const View& view, Indices... indices) {
  return view.get<double>(at(view, indices...));
}

void advance(const Call& call, int64_t b, int64_t t, int64_t head, int64_t column) {
  const View& queries = call.in[0];
  const View& keys = call.in[1];
  const View& out = call.out[0];
  const View& state = call.out[1];
  const int64_t depth = keys.shape[3];
  const auto decayed = [&](int64_t i) {
    return read(state, b, head, i, column) * read(call.in[4], b, t, head, i);
  };

  double value = read(call.in[2], b, t, head, column);
  if (const View& beta = call.in[5]) {
    for (int64_t i = 0; i < depth; ++i) value -= read(keys, b, t, head, i) * decayed(i);
    value *= read(beta, b, t, head);
  }
  for (int64_t i = 0; i < depth; ++i) {
    state.set(at(state, b, head, i, column), decayed(i) + read(keys, b, t, head, i) * value);
  }
  for (int64_t query = 0; query < queries.shape[3]; ++query) {
    double sum = 0;
    for (int64_t i = 0; i < depth; ++i) {
      sum += read(queries, b, t, head, query, i) * read(state, b, head, i, column);
    }
    out.set(at(out, b, t, head, query, column), sum * call.params<double>());
  }
}

void run_linear_attention(const Call& call, int64_t first, int64_t last) {
  const View& state = call.out[1];
  const int64_t steps = call.in[1].shape[1] + 1;
  const int64_t heads = state.shape[1];
  const int64_t columns = state.shape[3];
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t column = unit % columns;
    const int64_t step = unit / columns % steps;
    const int64_t head = unit / columns / steps % heads;
    const int64_t b = unit / columns / steps / heads;
    if (step > 0) {
      advance(call, b, step - 1, head, column);
      continue;
    }
    for (int64_t i = 0; i < state.shape[2]; ++i) {
      state.set(at(state, b, head, i, column), read(call.in[3], b, head, i, column));
    }
  }
}

}  // namespace

const Primitive linear_attention{"linear_attention", run_linear_attention, true};

}  // namespace hunch::kernels
