#include "kernels/reference/rotate.h"

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

void run_rotate(const Call& call, int64_t first, int64_t last) {
  const View& out = call.out[0];
  const int64_t pairs = out.shape[out.rank - 1];
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t row = unit / pairs;
    const int64_t pair = unit % pairs;
    const double own = RowView(call.in[0], row)[pair] * RowView(call.in[1], row)[pair];
    const double other = RowView(call.in[0], row ^ 1)[pair] * RowView(call.in[2], row)[pair];
    out.set(out.offset(unit), row % 2 == 0 ? own - other : own + other);
  }
}

}  // namespace

const Primitive rotate{"rotate", run_rotate};

}  // namespace hunch::kernels
