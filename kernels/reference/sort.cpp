#include <algorithm>

#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// Negative, zero or positive as `a` is below, equal to or above `b`.
template <class T>
int compare(T a, T b) {
  if (a < b) return -1;
  if (b < a) return 1;
  return static_cast<int>(a != a) - static_cast<int>(b != b);  // NOLINT(misc-redundant-expression)
}

/// Steps [begin, end) of one row. The heap holds the best k so far, with the worst on top.
template <class T>
void top_k_row(const Call& call, int64_t row, int64_t begin, int64_t end) {
  const View& in = call.in[0];
  const View& values = call.out[0];
  const View& indices = call.out[1];
  auto* heap = reinterpret_cast<int64_t*>(call.out[2].data);
  const int axis = in.rank - 1;
  const int64_t n = in.shape[axis];
  const int64_t k = values.shape[axis];
  const int sign = call.params<TopKParams>().largest ? 1 : -1;
  const int64_t start = in.offset(row, 0, axis);
  const auto at = [&](int64_t index) { return start + index * in.strides[axis]; };
  const auto better = [&](int64_t a, int64_t b) {
    const int order = sign * compare(in.get<T>(at(a)), in.get<T>(at(b)));
    return order == 0 ? a < b : order > 0;
  };
  for (int64_t step = begin; step < end; ++step) {
    if (step < k) {
      heap[step] = step;
      std::push_heap(heap, heap + step + 1, better);
    } else if (step >= n) {
      const int64_t place = n + k - 1 - step;
      std::pop_heap(heap, heap + place + 1, better);
      values.set_from(values.offset(row * k + place), in, at(heap[place]));
      indices.set(indices.offset(row * k + place), heap[place]);
    } else if (better(step, heap[0])) {
      std::pop_heap(heap, heap + k, better);
      heap[k - 1] = step;
      std::push_heap(heap, heap + k, better);
    }
  }
}

void run_top_k(const Call& call, int64_t first, int64_t last) {
  const int axis = call.in[0].rank - 1;
  const int64_t k = call.out[0].shape[axis];
  if (k == 0) return;
  const int64_t steps = call.in[0].shape[axis] + k;
  with_number_type(call.in[0].type, [&]<class T>(T) {
    for (int64_t row = first / steps; row * steps < last; ++row) {
      top_k_row<T>(call, row, std::max<int64_t>(first - row * steps, 0),
                   std::min(last - row * steps, steps));
    }
  });
}

class Grouping {
 public:
  explicit Grouping(const Call& call)
      : call_(call),
        n_(call.in[0].shape[0]),
        order_(reinterpret_cast<int64_t*>(call.out[4].data)),
        leaders_(order_ + n_),
        groups_(leaders_ + n_) {}

  /// Four passes over the items: two of heap sort, one to find equal neighbours, one to number
  /// them.
  void step(int64_t unit) const {
    const auto before = [this](int64_t a, int64_t b) {
      const int order = compare_items(a, b);
      return order == 0 ? a < b : order < 0;
    };
    const int64_t pass = unit / n_;
    const int64_t i = unit % n_;
    if (pass == 0) {
      set(1, i, 0);
      set(3, i, 0);
      order_[i] = i;
      std::push_heap(order_, order_ + i + 1, before);
    } else if (pass == 1) {
      std::pop_heap(order_, order_ + n_ - i, before);
    } else if (pass == 2) {
      const bool repeats = i > 0 && compare_items(order_[i - 1], order_[i]) == 0;
      leaders_[order_[i]] = repeats ? leaders_[order_[i - 1]] : order_[i];
    } else {
      assign(call_.params<UniqueParams>().sorted ? order_[i] : i);
    }
  }

 private:
  int compare_items(int64_t a, int64_t b) const {
    const View& in = call_.in[0];
    const int64_t size = in.count(1, in.rank);
    int order = 0;
    with_number_type(in.type, [&]<class T>(T) {
      for (int64_t i = 0; i < size && order == 0; ++i) {
        const int64_t inner = in.offset(i, 1, in.rank);
        order = compare(in.get<T>(a * in.strides[0] + inner), in.get<T>(b * in.strides[0] + inner));
      }
    });
    return order;
  }

  /// In either order, a group's leader comes before its other items.
  void assign(int64_t item) const {
    if (leaders_[item] == item) {
      groups_[item] = get(0, 0);
      set(0, 0, groups_[item] + 1);
      set(1, groups_[item], item);
    }
    const int64_t group = groups_[leaders_[item]];
    set(2, item, group);
    set(3, group, get(3, group) + 1);
  }

  int64_t get(int output, int64_t index) const {
    return call_.out[output].get<int64_t>(call_.out[output].offset(index));
  }
  void set(int output, int64_t index, int64_t value) const {
    call_.out[output].set(call_.out[output].offset(index), value);
  }

  const Call& call_;
  int64_t n_;
  int64_t* order_;
  int64_t* leaders_;  // for each item, the first that equals it
  int64_t* groups_;   // for each leader
};

void run_unique(const Call& call, int64_t first, int64_t last) {
  if (first == 0) call.out[0].set<int64_t>(0, 0);
  const Grouping grouping(call);
  for (int64_t unit = std::max<int64_t>(first, 1); unit < last; ++unit) grouping.step(unit - 1);
}

}  // namespace

const Primitive top_k{"top_k", run_top_k, true};
const Primitive unique{"unique", run_unique, true};

}  // namespace hunch::kernels
