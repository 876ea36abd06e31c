// Reduce, and the primitives that rescale each row by a reduction of it.
#include <cmath>
#include <limits>

#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T, class Read>
int64_t index_of_extreme(ReduceOp op, int64_t count, const Read& read) {
  const bool largest = op == ReduceOp::first_max || op == ReduceOp::last_max;
  const bool last = op == ReduceOp::last_max || op == ReduceOp::last_min;
  const auto beats = [&](T a, T b) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
    return largest ? a > b : a < b;
  };
  int64_t index = 0;
  T best = count > 0 ? read(0) : 0;
  for (int64_t k = 1; k < count; ++k) {
    const T value = read(k);
    if (last ? !beats(best, value) : beats(value, best)) {
      best = value;
      index = k;
    }
  }
  return index;
}

template <class T, class Read>
T fold(ReduceOp op, int64_t count, const Read& read) {
  T result = read(0);
  for (int64_t k = 1; k < count; ++k) {
    const T value = read(k);
    if (op == ReduceOp::max) {
      result = larger(result, value);
    } else if (op == ReduceOp::min) {
      result = smaller(result, value);
    } else {
      result = op == ReduceOp::product ? times(result, value) : plus(result, value);
    }
  }
  return op == ReduceOp::mean ? result / static_cast<T>(count) : result;
}

/// An integer type takes an infinity as its extreme, and NaN as zero.
double identity(ReduceOp op, Element type) {
  if (op == ReduceOp::max) return type == Element::boolean ? 0 : -infinity;
  if (op == ReduceOp::min) return infinity;
  if (op == ReduceOp::mean) return std::numeric_limits<double>::quiet_NaN();
  return op == ReduceOp::product ? 1 : 0;
}

void run_reduce(const Call& call, int64_t first, int64_t last) {
  const auto op = call.params<ReduceOp>();
  const View& in = call.in[0];
  const View& out = call.out[0];
  const int64_t count = in.count(out.rank, in.rank);
  with_number_type(in.type, [&]<class T>(T) {
    for (int64_t i = first; i < last; ++i) {
      const int64_t start = in.offset(i, 0, out.rank);
      const auto read = [&](int64_t k) {
        return in.get<T>(start + in.offset(k, out.rank, in.rank));
      };
      if (op >= ReduceOp::first_max) {
        out.set(out.offset(i), index_of_extreme<T>(op, count, read));
      } else if (count == 0) {
        out.set(out.offset(i), identity(op, out.type));
      } else {
        out.set(out.offset(i), fold<T>(op, count, read));
      }
    }
  });
}

void run_power_sums(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[0];
  const int kept = call.out[0].rank - 1;
  for (int64_t i = first; i < last; ++i) {
    double sums[2] = {};
    const int64_t start = in.offset(i, 0, kept);
    for (int64_t k = 0, count = in.count(kept, in.rank); k < count; ++k) {
      const auto x = in.get<double>(start + in.offset(k, kept, in.rank));
      sums[0] += x;
      sums[1] += x * x;
    }
    for (const int power : {0, 1}) RowView(call.out[0], i).set(power, sums[power]);
  }
}

void run_softmax(const Call& call, int64_t first, int64_t last) {
  const bool log = call.params<SoftmaxParams>().log;
  for (int64_t row = first; row < last; ++row) {
    const RowView in(call.in[0], row);
    const RowView out(call.out[0], row);
    double peak = -infinity;
    for (int64_t k = 0; k < in.size(); ++k) peak = larger(peak, in[k]);
    double sum = 0;
    for (int64_t k = 0; k < in.size(); ++k) sum += std::exp(in[k] - peak);
    for (int64_t k = 0; k < in.size(); ++k) {
      out.set(k, log ? in[k] - peak - std::log(sum) : std::exp(in[k] - peak) / sum);
    }
  }
}

void run_normalize(const Call& call, int64_t first, int64_t last) {
  const auto& params = call.params<NormalizeParams>();
  for (int64_t row = first; row < last; ++row) {
    const RowView in(call.in[0], row);
    const RowView out(call.out[0], row);
    const auto size = static_cast<double>(in.size());
    double mean = 0;
    for (int64_t k = 0; params.center && k < in.size(); ++k) mean += in[k];
    mean /= size;
    double squares = 0;
    for (int64_t k = 0; k < in.size(); ++k) squares += (in[k] - mean) * (in[k] - mean);
    const double deviation = std::sqrt(squares / size + params.epsilon);
    for (int64_t k = 0; k < in.size(); ++k) out.set(k, (in[k] - mean) / deviation);
  }
}

}  // namespace

const Primitive reduce = {"reduce", run_reduce};
const Primitive power_sums = {"power sums", run_power_sums};
const Primitive softmax = {"softmax", run_softmax};
const Primitive normalize = {"normalize", run_normalize};

}  // namespace hunch::kernels
