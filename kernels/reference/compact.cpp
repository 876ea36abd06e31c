#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

void run_compact(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[0];
  const View& count = call.out[0];
  const View& coordinates = call.out[1];
  const auto write = [&](int64_t column, int64_t index) {
    for (int axis = in.rank - 1; axis >= 0; --axis) {
      coordinates.set<int64_t>(axis * coordinates.strides[0] + column * coordinates.strides[1],
                               index % in.shape[axis]);
      index /= in.shape[axis];
    }
  };
  int64_t found = first == 0 ? 0 : count.get<int64_t>(0);
  for (int64_t index = first == 0 ? 0 : first - 1; index < last - 1; ++index) {
    write(index, 0);
    if (in.get<double>(in.offset(index)) != 0) write(found++, index);
  }
  count.set(0, found);
}

void run_compress(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[0];
  const View& out = call.out[0];
  const int axis = in.rank - 1;
  for (int64_t i = first; i < last; ++i) {
    const int64_t j = i % out.shape[axis];
    if (j >= call.in[2].get<int64_t>(0)) continue;
    const auto place = call.in[1].get<int64_t>(call.in[1].offset(j));
    out.set_from(out.offset(i), in,
                 in.offset(i / out.shape[axis], 0, axis) + place * in.strides[axis]);
  }
}

}  // namespace

const Primitive compress{"compress", run_compress};
const Primitive compact{"compact", run_compact, true};

}  // namespace hunch::kernels
