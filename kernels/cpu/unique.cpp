// Unique of single elements: sorts them, gives each the first one that equals it, and numbers
// those.
#include "kernels/cpu/ranking.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

enum UniquePhase {
  unique_starting,
  collecting_all,
  sorting_all,
  finding_firsts,
  numbering,
  grouped
};

/// Leaves each element's first equal in the inverse indices.
void find_firsts(const UniqueArgs& args, const Env& env, const Keyed& elements, Ranking& ranking,
                 int64_t begin, int64_t end) {
  int64_t* const inverse = address<int64_t>(env, args.inverse);
  const int32_t* const order = ranking.indices();
  const auto key_at = [&, keys = ranking.keys(), is_exact = ranking.is_exact](int64_t i) {
    return is_exact ? keys[i] : elements.wide_key(order[i]);
  };
  int64_t first = begin == 0 ? order[0] : inverse[order[begin - 1]];
  int64_t before = key_at(most(begin - 1, 0));
  for (int64_t i = begin; i < end; ++i) {
    const int64_t key = key_at(i);
    inverse[order[i]] = first = key == before ? first : order[i];
    before = key;
  }
  for (const Ref* list : {&args.firsts, &args.counts}) {
    memset(address<int64_t>(env, *list) + begin, 0, static_cast<size_t>(end - begin) * 8);
  }
}

/// In either order, a group's first element comes before its others.
void number_groups(const UniqueArgs& args, const Env& env, Ranking& ranking, int64_t begin,
                   int64_t end) {
  int64_t* const inverse = address<int64_t>(env, args.inverse);
  int64_t* const firsts = address<int64_t>(env, args.firsts);
  int64_t* const counts = address<int64_t>(env, args.counts);
  const int32_t* const order = ranking.indices();
  int64_t groups = ranking.progress.found;
  for (int64_t i = begin; i < end; ++i) {
    const int64_t item = args.sorted ? order[i] : i;
    const int64_t first = inverse[item];
    const int64_t group = first == item ? groups : inverse[first];
    groups += first == item;
    firsts[group] = first;
    inverse[item] = group;
    ++counts[group];
  }
  *address<int64_t>(env, args.count) = ranking.progress.found = groups;
}

double advance_groups(const UniqueArgs& args, const Env& env, Ranking& ranking) {
  Ranking::Progress& progress = ranking.progress;
  const Keyed elements{address<std::byte>(env, args.input), args.type, false};
  if (progress.phase == unique_starting) {
    *address<int64_t>(env, args.count) = 0;
    ranking.clear(args.job.capacity);
    progress.phase = args.size == 0 ? grouped : collecting_all;
  }
  if (progress.phase == grouped) return 0;
  double spent = 0;
  if (progress.phase == collecting_all) {
    spent = ranking.collect(elements, args.size, lowest_key, highest_key);
  } else if (progress.phase == sorting_all) {
    if (spent = ranking.sort(elements); spent > 0) return spent;
    progress.at = args.size;
  } else {
    const int64_t begin = progress.at;
    const int64_t end = progress.at = least(begin + ranking_chunk, args.size);
    progress.phase == finding_firsts ? find_firsts(args, env, elements, ranking, begin, end)
                                     : number_groups(args, env, ranking, begin, end);
    spent = ranking_sort_ns / 2 * static_cast<double>(end - begin);
  }
  if (progress.at == args.size) {
    progress.at = 0;
    ++progress.phase;
  }
  return spent + 1;
}

}  // namespace

void run_unique(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const UniqueArgs*>(raw);
  run_job(args.job, env, first, last,
          [&](Ranking& ranking) { return advance_groups(args, env, ranking); });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
