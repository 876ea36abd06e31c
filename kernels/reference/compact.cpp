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

}  // namespace

const Primitive compact{"compact", run_compact, true};

}  // namespace hunch::kernels
