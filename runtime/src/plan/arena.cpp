// Lays the temporary buffers out in one block, reusing the place of each once it is dead.
#include <algorithm>
#include <map>
#include <set>

#include "plan/rewrite.h"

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

}  // namespace

ArenaLayout lay_out_arena(Trace& trace, const Nodes& nodes, size_t page_bytes) {
  const Uses uses(trace, nodes);
  std::vector<std::vector<Buffer*>> born(nodes.size());
  std::vector<std::vector<Buffer*>> dying(nodes.size());
  for (size_t i = 0; i < trace.buffers.size(); ++i) {
    Buffer& buffer = trace.buffers[i];
    if (buffer.kind != Buffer::Kind::temporary || buffer.is_constant()) continue;
    buffer.slot = Plan::arena_slot;
    if (uses.written[i].empty()) continue;
    (void)(buffer.count <= buffer.count.planned());
    const int last =
        std::max(uses.written[i].back(), uses.read[i].empty() ? 0 : uses.read[i].back());
    born[static_cast<size_t>(uses.written[i].front())].push_back(&buffer);
    dying[static_cast<size_t>(last)].push_back(&buffer);
  }
  Gaps gaps(page_bytes);
  ArenaLayout layout;
  size_t alive = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (Buffer* buffer : born[i]) {
      buffer->offset = static_cast<int64_t>(gaps.take(aligned_size(buffer->planned_bytes())));
      alive += buffer->planned_bytes();
    }
    layout.alive.push_back(alive);
    for (const Buffer* buffer : dying[i]) {
      gaps.give_back(static_cast<size_t>(buffer->offset), aligned_size(buffer->planned_bytes()));
      alive -= buffer->planned_bytes();
    }
  }
  layout.bytes = gaps.top();
  return layout;
}

}  // namespace hunch
