// Non-maximum suppression. For each class, the boxes above the threshold are sorted, and each is
// then held against a vector of the kept ones at a time. If few of many are wanted, the best go
// first, and the rest are sorted only if those do not suffice.
#include "kernels/cpu/ranking.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// The lower ends of both axes, the upper ends, and the area.
constexpr int box_numbers = 5;

HWY_INLINE void read_corners(const SuppressArgs& args, const float* from, float* box) {
  HUNCH_UNROLL
  for (int axis = 0; axis < 2; ++axis) {
    float a = from[axis * args.box_strides[2]];
    float b = from[(axis + 2) * args.box_strides[2]];
    if (args.centered) {
      const float half = b / 2;
      b = a + half;
      a -= half;
    }
    box[axis] = b < a ? b : a;
    box[axis + 2] = a < b ? b : a;
  }
  box[4] = (box[2] - box[0]) * (box[3] - box[1]);
}

/// How many of the `count` kept boxes it had to look at, as a negative number if one hides `box`.
HWY_INLINE int64_t look_for_cover(const float* box, const float* kept, int64_t pitch, int64_t count,
                                  float allowed) {
  for (int64_t i = 0; i < count; i += lanes) {
    const auto common_side = [&](int axis) {
      const Vec low = at_least(splat(box[axis]), load(kept + axis * pitch + i));
      const Vec high = at_most(splat(box[axis + 2]), load(kept + (axis + 2) * pitch + i));
      return at_least(hn::Sub(high, low), zero());
    };
    const Vec common = hn::Mul(common_side(0), common_side(1));
    const Vec either = hn::Sub(hn::Add(splat(box[4]), load(kept + 4 * pitch + i)), common);
    const Vec overlap = hn::IfThenElseZero(hn::Gt(common, zero()), hn::Div(common, either));
    if (!hn::AllFalse(Floats(), hn::Gt(overlap, splat(allowed)))) return -(i + lanes);
  }
  return count;
}

/// Keeps or drops the next candidates, for a few microseconds.
double sift(const SuppressArgs& args, const Env& env, Ranking& ranking) {
  Ranking::Progress& progress = ranking.progress;
  const int64_t batch = progress.row / args.classes;
  const float* const boxes = address(env, args.boxes) + batch * args.box_strides[0];
  const float allowed = *address(env, args.overlap);
  auto* const kept = reinterpret_cast<float*>(ranking.array(4));
  const int64_t pitch = args.kept_capacity;
  const int32_t* const candidates = ranking.indices();
  int64_t& total = *address<int64_t>(env, args.count);
  int64_t looks = 0;
  while (progress.at < ranking.count && progress.found < args.most && looks < 20'000) {
    const int64_t index = candidates[progress.at++];
    float box[box_numbers];
    read_corners(args, boxes + index * args.box_strides[1], box);
    const int64_t looked = look_for_cover(box, kept, pitch, progress.found, allowed);
    looks += suppress_box_looks + (looked < 0 ? -looked : looked);
    if (looked < 0) continue;
    for (int k = 0; k < box_numbers; ++k) {
      float* const to = kept + k * pitch + progress.found;
      // Lanes that hold no box yet repeat this one.
      progress.found % lanes == 0 ? store(splat(box[k]), to) : static_cast<void>(*to = box[k]);
    }
    ++progress.found;
    int64_t* const row = address<int64_t>(env, args.selected) + total++ * args.selected_stride;
    row[0] = batch;
    row[1] = progress.row - batch * args.classes;
    row[2] = index;
  }
  return 20 + suppress_look_ns * static_cast<double>(looks);
}

/// The lowest key of a candidate. NaN has the highest, and is none.
int32_t lowest_candidate(const SuppressArgs& args, const Env& env) {
  const auto* const threshold = address<std::byte>(env, args.least_score);
  if (!threshold) return lowest_key;
  int32_t keys[lanes];
  Keyed{threshold, Element::f32, true}.load_keys(0, 1, keys);
  return keys[0] + (keys[0] < highest_key);
}

/// A key that about `wanted` of those collected reach, judged by a sample.
int32_t bound_for(Ranking& ranking, int64_t wanted) {
  constexpr int64_t size = 128;
  int32_t sample[size];
  for (int64_t i = 0; i < size; ++i) sample[i] = ranking.keys()[i * ranking.count / size];
  return bound_among(sample, size, size * wanted / ranking.count + 1);
}

enum SuppressPhase {
  class_starting,
  collecting_boxes,
  collecting_again,
  sorting_boxes,
  sifting_boxes
};

double advance_class(const SuppressArgs& args, const Env& env, Ranking& ranking) {
  Ranking::Progress& progress = ranking.progress;
  if (progress.row == args.groups || args.most == 0) return 0;
  const float* const scores = address(env, args.scores) +
                              progress.row / args.classes * args.score_strides[0] +
                              progress.row % args.classes * args.score_strides[1];
  const Keyed elements{reinterpret_cast<const std::byte*>(scores), Element::f32, true};
  const auto collect = [&](SuppressPhase phase, int32_t low, int32_t high) {
    ranking.clear(args.job.capacity);
    progress = {progress.row, low <= high ? phase : sorting_boxes, 0, progress.found, low, high};
  };
  if (progress.phase == class_starting) {
    progress.found = 0;
    collect(collecting_boxes, lowest_candidate(args, env), highest_key - 1);
  }
  if (progress.phase < sorting_boxes) {
    const double spent =
        ranking.collect(elements, args.box_count, progress.bound, progress.ceiling);
    if (progress.at < args.box_count) return spent;
    // Most boxes hide behind a few others. Collecting again costs a thirtieth of sorting as many.
    const int64_t wanted = 4 * args.most + 16;
    if (progress.phase == collecting_boxes && ranking.count > 2 * wanted + args.box_count / 16) {
      collect(collecting_again, bound_for(ranking, wanted), progress.ceiling);
    } else {
      progress.phase = sorting_boxes;
    }
    return spent;
  }
  if (progress.phase == sorting_boxes) {
    if (const double spent = ranking.sort(elements); spent > 0) return spent;
    progress.at = 0;
    progress.phase = sifting_boxes;
  }
  const double spent = sift(args, env, ranking);
  const bool is_full = progress.found == args.most;
  if (!is_full && progress.at < ranking.count) return spent;
  const int32_t lowest = lowest_candidate(args, env);
  if (!is_full && progress.bound > lowest) {
    collect(collecting_again, lowest, progress.bound - 1);
  } else {
    progress.phase = class_starting;
    ++progress.row;
  }
  return spent;
}

}  // namespace

void run_suppress(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const SuppressArgs*>(raw);
  if (first == 0) *address<int64_t>(env, args.count) = 0;
  run_job(args.job, env, first, last,
          [&](Ranking& ranking) { return advance_class(args, env, ranking); });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
