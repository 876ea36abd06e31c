#include <algorithm>
#include <cmath>

#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

struct Box {
  float low[2];
  float high[2];

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

float overlap(const Box& a, const Box& b) {
  float common = 1;
  for (int axis = 0; axis < 2; ++axis) {
    common *=
        std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]), 0.0f);
  }
  return common > 0 ? common / (a.area() + b.area() - common) : 0;
}

Box read_box(const Call& call, int64_t batch, int64_t index) {
  const View& boxes = call.in[0];
  const int64_t start = batch * boxes.strides[0] + index * boxes.strides[1];
  Box box{};
  for (int axis = 0; axis < 2; ++axis) {
    auto a = static_cast<float>(boxes.get<double>(start + axis * boxes.strides[2]));
    auto b = static_cast<float>(boxes.get<double>(start + (axis + 2) * boxes.strides[2]));
    if (call.params<SuppressParams>().centered) {
      const float half = b / 2;
      b = a + half;
      a -= half;
    }
    box.low[axis] = std::min(a, b);
    box.high[axis] = std::max(a, b);
  }
  return box;
}

void append(const Call& call, int64_t batch, int64_t label, int64_t index) {
  const View& selected = call.out[1];
  const auto row = call.out[0].get<int64_t>(0);
  int64_t at = row * selected.strides[0];
  for (const int64_t number : {batch, label, index}) {
    selected.set(at, number);
    at += selected.strides[1];
  }
  call.out[0].set(0, row + 1);
}

/// Steps [begin, end) of one class of one batch. The first n put candidates on a heap, and each of
/// the others keeps or drops the best that is left.
void suppress_class(const Call& call, int64_t group, int64_t begin, int64_t end) {
  const View& scores = call.in[1];
  const int64_t n = scores.shape[2];
  const int64_t batch = group / scores.shape[1];
  auto* work = reinterpret_cast<int64_t*>(call.out[2].data);
  int64_t& candidates = work[0];
  int64_t& kept_count = work[1];
  int64_t* heap = work + 2;
  auto* kept = reinterpret_cast<Box*>(call.out[3].data);
  if (begin == 0) candidates = kept_count = 0;

  const int64_t start = scores.offset(group, 0, 2);
  const auto score = [&](int64_t i) { return scores.get<double>(start + i * scores.strides[2]); };
  const auto worse = [&](int64_t a, int64_t b) {
    const double difference = score(a) - score(b);
    return difference < 0 || (!(difference > 0) && a > b);
  };
  const View& threshold = call.in[3];
  const double least = threshold ? threshold.get<double>(0) : 0;
  int64_t step = begin;
  for (; step < std::min(end, n); ++step) {
    if (threshold ? !(score(step) > least) : std::isnan(score(step))) continue;
    heap[candidates++] = step;
    std::push_heap(heap, heap + candidates, worse);
  }

  const auto allowed = static_cast<float>(call.in[2].get<double>(0));
  for (; step < end && candidates > 0 && kept_count < call.sizes[0]; ++step) {
    std::pop_heap(heap, heap + candidates, worse);
    const int64_t index = heap[--candidates];
    const Box box = read_box(call, batch, index);
    const auto hides = [&](const Box& better) { return overlap(box, better) > allowed; };
    if (std::any_of(kept, kept + kept_count, hides)) continue;
    kept[kept_count++] = box;
    append(call, batch, group % scores.shape[1], index);
  }
}

void run_suppress(const Call& call, int64_t first, int64_t last) {
  if (first == 0) call.out[0].set<int64_t>(0, 0);
  const int64_t steps = 2 * call.in[1].shape[2];
  for (int64_t unit = std::max<int64_t>(first, 1); unit < last;) {
    const int64_t begin = (unit - 1) % steps;
    const int64_t count = std::min(steps - begin, last - unit);
    suppress_class(call, (unit - 1) / steps, begin, begin + count);
    unit += count;
  }
}

}  // namespace

const Primitive suppress{"suppress", run_suppress, true};

}  // namespace hunch::kernels
