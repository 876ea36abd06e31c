#include <algorithm>
#include <cmath>

#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// Clears `column` below the diagonal. Returns its factor of the determinant.
double eliminate(double* matrix, int64_t order, int64_t column) {
  const auto row = [&](int64_t index) { return matrix + index * order; };
  int64_t largest = column;
  for (int64_t i = column + 1; i < order; ++i) {
    if (std::abs(row(i)[column]) > std::abs(row(largest)[column])) largest = i;
  }
  if (largest != column) std::swap_ranges(row(column), row(column + 1), row(largest));
  const double pivot = row(column)[column];
  for (int64_t i = column + 1; i < order && pivot != 0; ++i) {
    const double factor = row(i)[column] / pivot;
    for (int64_t j = column; j < order; ++j) row(i)[j] -= factor * row(column)[j];
  }
  return largest == column ? pivot : -pivot;
}

void run_determinant(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[0];
  const View& out = call.out[0];
  const int64_t order = in.shape[in.rank - 1];
  const int64_t size = order * order;
  auto* matrix = reinterpret_cast<double*>(call.out[1].data);
  double& result = matrix[size];
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t index = unit / (order + 1);
    const int64_t step = unit % (order + 1);
    if (step == 0) {
      for (int64_t i = 0; i < size; ++i) matrix[i] = in.get<double>(in.offset(index * size + i));
      result = 1;
    } else {
      result *= eliminate(matrix, order, step - 1);
    }
    if (step == order) out.set(out.offset(index), result);
  }
}

}  // namespace

const Primitive determinant{"determinant", run_determinant, true};

}  // namespace hunch::kernels
