#include "plan/placement.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>
#include <set>
#include <vector>

namespace hunch {
namespace {

/// Best fit among the gaps below the highest address used so far.
class Gaps {
 public:
  explicit Gaps(size_t page_bytes) : page_bytes_(page_bytes) {}

  size_t top() const { return top_; }

  size_t take(size_t size) {
    if (const auto best = by_size_.lower_bound({size, 0}); best != by_size_.end()) {
      const auto [room, start] = *best;
      remove(start, room);
      add(start + size, room - size);
      return start;
    }
    size_t start = top_;
    if (!by_start_.empty()) {
      const auto [last, room] = *by_start_.rbegin();
      if (last + room == top_) remove(start = last, room);
    }
    if (const size_t left = page_bytes_ - start % page_bytes_; size > left) {
      add(start, left);
      start += left;
    }
    top_ = start + size;
    return start;
  }

  void give_back(size_t start, size_t size) {
    if (size == 0) return;
    if (const auto next = by_start_.find(start + size);
        next != by_start_.end() && next->first % page_bytes_ != 0) {
      size += next->second;
      remove(next->first, next->second);
    }
    if (auto before = by_start_.lower_bound(start); before != by_start_.begin()) {
      const auto [other, room] = *--before;
      if (other + room == start && start % page_bytes_ != 0) {
        remove(start = other, room);
        size += room;
      }
    }
    add(start, size);
  }

 private:
  void add(size_t start, size_t size) {
    if (size == 0) return;
    by_start_[start] = size;
    by_size_.insert({size, start});
  }
  void remove(size_t start, size_t size) {
    by_start_.erase(start);
    by_size_.erase({size, start});
  }

  std::map<size_t, size_t> by_start_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t page_bytes_;
  size_t top_ = 0;
};

/// What placing the tenants as they come, each in the best gap, takes.
struct FirstLayout {
  size_t bytes = 0;
  size_t most_alive = 0;  // no layout is smaller
  size_t meetings = 0;    // pairs of tenants that are alive together
};

FirstLayout place_in_turn(std::span<Tenant> tenants, size_t page_bytes) {
  Gaps gaps(page_bytes);
  using Departure = std::pair<int, size_t>;  // the last step, and whose
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> present;
  FirstLayout layout;
  size_t alive = 0;
  for (size_t i = 0; i < tenants.size(); ++i) {
    Tenant& tenant = tenants[i];
    for (; !present.empty() && present.top().first < tenant.first; present.pop()) {
      const Tenant& gone = tenants[present.top().second];
      gaps.give_back(gone.offset, gone.bytes);
      alive -= gone.bytes;
    }
    tenant.offset = gaps.take(tenant.bytes);
    layout.most_alive = std::max(layout.most_alive, alive += tenant.bytes);
    layout.meetings += present.size();
    present.emplace(tenant.last, i);
  }
  layout.bytes = gaps.top();
  return layout;
}

/// Places tenants in any order, each as low as those before it allow. Some order gives the smallest
/// layout there is.
class Stacker {
 public:
  Stacker(std::span<const Tenant> tenants, size_t page_bytes)
      : tenants_(tenants), page_bytes_(page_bytes), neighbours_(tenants.size()) {
    for (size_t i = 0; i < tenants.size(); ++i) {
      for (size_t k = i + 1; k < tenants.size() && tenants[k].first <= tenants[i].last; ++k) {
        neighbours_[i].push_back(k);
        neighbours_[k].push_back(i);
      }
    }
  }

  /// Returns the bytes that the layout spans. Up to `max_centres` tenants become centres, and the
  /// others go around the middle of a centre where there is room.
  size_t place(std::span<const size_t> order, size_t max_centres = 0) {
    offsets_.assign(tenants_.size(), unplaced);
    std::vector<size_t> centres;  // tenants
    size_t top = 0;
    for (const size_t i : order) {
      offsets_[i] = lowest_room(i);
      const size_t bytes = tenants_[i].bytes;
      const auto around = [&](size_t host) {
        return offsets_[host] + (tenants_[host].bytes - bytes) / 2 / cache_line * cache_line;
      };
      const auto host = std::ranges::find_if(centres, [&](size_t other) {
        return std::ranges::none_of(taken_, [&](const auto& span) {
          return span.first < around(other) + bytes && around(other) < span.second;
        });
      });
      if (host != centres.end()) {
        offsets_[i] = around(*host);
      } else if (centres.size() < max_centres) {
        centres.push_back(i);
      }
      top = std::max(top, end_of(i));
    }
    return top;
  }

  size_t offset_of(size_t tenant) const { return offsets_[tenant]; }
  size_t end_of(size_t tenant) const { return offsets_[tenant] + tenants_[tenant].bytes; }

 private:
  static constexpr size_t cache_line = 64;
  static constexpr size_t unplaced = SIZE_MAX;

  size_t lowest_room(size_t tenant) {
    taken_.clear();
    for (const size_t other : neighbours_[tenant]) {
      if (offsets_[other] != unplaced) taken_.emplace_back(offsets_[other], end_of(other));
    }
    std::ranges::sort(taken_);
    const size_t bytes = tenants_[tenant].bytes;
    size_t start = 0;
    for (const auto& [begin, end] : taken_) {
      if (start + bytes <= begin) break;
      start = std::max(start, end);
      if (const size_t left = page_bytes_ - start % page_bytes_; bytes > left) start += left;
    }
    return start;
  }

  std::span<const Tenant> tenants_;
  size_t page_bytes_;
  std::vector<std::vector<size_t>> neighbours_;
  std::vector<size_t> offsets_;
  std::vector<std::pair<size_t, size_t>> taken_;
};

}  // namespace

size_t place_tenants(std::span<Tenant> tenants, size_t page_bytes) {
  // These bound the search to a fixed effort for each tenant.
  constexpr size_t max_rounds = 32;
  constexpr size_t visits_per_tenant = 256;
  constexpr size_t free_visits = 16384;
  constexpr size_t shared_middles = 16;

  const FirstLayout first = place_in_turn(tenants, page_bytes);
  const size_t enough = first.most_alive + first.most_alive / 16;
  const size_t rounds = std::min(
      max_rounds, (free_visits + visits_per_tenant * tenants.size()) / (first.meetings + 1));
  size_t best = first.bytes;
  const bool is_large = first.most_alive >= size_t{128} << 10;
  if ((best <= enough && !is_large) || rounds == 0) return best;

  // The largest go first. After each round, those that ended up too high move to the front.
  Stacker stacker(tenants, page_bytes);
  std::vector<size_t> order(tenants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return tenants[i].bytes; });
  // Two threads each write one half of every tensor. Around shared middles, their halves stay
  // apart, and neither has to take over the other's cache lines.
  if (is_large) {
    if (const size_t bytes = stacker.place(order, shared_middles);
        bytes <= first.most_alive + first.most_alive / 6) {
      for (size_t i = 0; i < tenants.size(); ++i) tenants[i].offset = stacker.offset_of(i);
      return bytes;
    }
  }
  for (size_t round = 0; round < rounds && best > enough; ++round) {
    if (const size_t bytes = stacker.place(order); bytes < best) {
      best = bytes;
      for (size_t i = 0; i < tenants.size(); ++i) tenants[i].offset = stacker.offset_of(i);
    }
    std::ranges::stable_partition(order, [&](size_t i) { return stacker.end_of(i) > enough; });
  }
  return best;
}

}  // namespace hunch
