// A batcher's agents: finds each by its id in constant time, and never allocates once it is made.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "hunch/batcher.h"

namespace hunch {

class AgentTable {
 public:
  /// What a run leaves of an agent, beside its record.
  struct Result {
    uint64_t position = 0;  // of its random stream: the runs that it has finished
    uint64_t tag = 0;
    bool has_outputs = false;
  };

  struct Agent {
    AgentId id = 0;
    int next = -1;  // in its bucket, or among the free slots
    /// Its last row in each of the two sets. It is still there if the set's list says so.
    std::array<uint32_t, 2> rows{};
    bool present = false;
    /// Which of its two results and records was written last, and by which run.
    uint8_t side = 0;
    uint64_t run = 0;
    std::array<Result, 2> results{};
  };

  explicit AgentTable(int capacity)
      : agents_(static_cast<size_t>(capacity)),
        buckets_(std::bit_ceil(2 * agents_.size())),
        shift_(64 - std::countr_zero(buckets_.size())) {
    clear();
  }

  int capacity() const { return static_cast<int>(agents_.size()); }
  int size() const { return size_; }
  Agent& operator[](int slot) { return agents_[static_cast<size_t>(slot)]; }
  const Agent& operator[](int slot) const { return agents_[static_cast<size_t>(slot)]; }

  /// The agent's slot, or -1.
  int find(AgentId id) const {
    int slot = buckets_[bucket(id)];
    while (slot >= 0 && (*this)[slot].id != id) slot = (*this)[slot].next;
    return slot;
  }

  /// The id must be new, and there must be room.
  int add(AgentId id) {
    const int slot = std::exchange(free_, (*this)[free_].next);
    (*this)[slot] = {.id = id, .next = std::exchange(buckets_[bucket(id)], slot), .present = true};
    ++size_;
    return slot;
  }

  void remove(int slot) {
    int* link = &buckets_[bucket((*this)[slot].id)];
    while (*link != slot) link = &(*this)[*link].next;
    *link = (*this)[slot].next;
    (*this)[slot] = {.next = std::exchange(free_, slot)};
    --size_;
  }

  void clear() {
    buckets_.assign(buckets_.size(), -1);
    for (int slot = 0; slot < capacity(); ++slot) (*this)[slot] = {.next = slot + 1};
    free_ = size_ = 0;
  }

 private:
  size_t bucket(AgentId id) const { return (id * 0x9e3779b97f4a7c15ULL) >> shift_; }

  std::vector<Agent> agents_;
  std::vector<int> buckets_;
  int shift_;
  int free_ = 0;
  int size_ = 0;
};

}  // namespace hunch
