#include "worker/outlets.h"

#include <map>
#include <thread>

namespace hunch {
namespace {

struct OutletEntry {
  uintptr_t end;
  Outlets* outlets;
  size_t output;
};

/// It belongs to the process, since workers of different contexts can be connected.
struct OutletDirectory {
  std::mutex mutex;
  std::map<uintptr_t, OutletEntry> entries;  // by their first address; none overlap

  /// The first entry that ends after `address`.
  auto first_after(uintptr_t address) {
    const auto next = entries.upper_bound(address);
    const bool inside = next != entries.begin() && std::prev(next)->second.end > address;
    return inside ? std::prev(next) : next;
  }
};

/// It is never destroyed, since a game's static workers may outlive it.
OutletDirectory& outlet_directory() {
  alignas(OutletDirectory) static std::byte room[sizeof(OutletDirectory)];
  static auto* const directory = new (room) OutletDirectory;
  return *directory;
}

}  // namespace

std::optional<Outlets::Found> Outlets::find(const void* address) {
  OutletDirectory& directory = outlet_directory();
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(directory.mutex);
  const auto found = directory.first_after(wanted);
  if (found == directory.entries.end() || found->first > wanted) return std::nullopt;
  return Found{found->second.outlets->shared_from_this(), found->second.output,
               wanted - found->first};
}

void Outlets::forget(Pair& pair) {
  auto& entries = outlet_directory().entries;
  for (Memory& memory : pair) {
    for (Range& range : memory) {
      const auto found = entries.find(std::exchange(range, {}).begin);
      if (found != entries.end() && found->second.outlets == this) entries.erase(found);
    }
  }
}

void Outlets::track(size_t output, const Held& first, const Held& second) {
  const auto memory_of = [](const Held& held) {
    const void* const buffer = held.device_storage.get();
    return Memory{Range{reinterpret_cast<uintptr_t>(held.storage.data()), held.storage.size()},
                  Range{reinterpret_cast<uintptr_t>(buffer), buffer ? 1U : 0U}};
  };
  const Pair now{memory_of(first), memory_of(second)};
  Pair& known = known_[output];
  if (known == now || (known[0] == now[1] && known[1] == now[0])) return;

  OutletDirectory& directory = outlet_directory();
  const std::lock_guard lock(directory.mutex);
  forget(known);
  for (size_t tensor = 0; tensor < now.size(); ++tensor) {
    for (size_t side = 0; side < now[tensor].size(); ++side) {
      const auto [begin, size] = now[tensor][side];
      if (size == 0) continue;
      // What another worker has just freed may be listed until that worker gets here.
      directory.entries.erase(directory.first_after(begin),
                              directory.entries.lower_bound(begin + size));
      directory.entries.emplace(begin, OutletEntry{begin + size, this, output});
      known[tensor][side] = {begin, size};
    }
  }
}

void Outlets::close() {
  {
    const std::lock_guard lock(mutex_);
    worker = nullptr;
  }
  const std::lock_guard lock(outlet_directory().mutex);
  for (Pair& pair : known_) forget(pair);
}

// The first reader may come during a write. Each side sets its own flag before it reads the
// other's, so at least one of them sees the other.
std::unique_lock<std::mutex> Outlets::lock_to_read() {
  has_readers_ = true;
  while (is_writing_unlocked_) std::this_thread::yield();
  return std::unique_lock(mutex_);
}

Outlets::Writing::Writing(Outlets& outlets) : outlets_(outlets) {
  outlets.is_writing_unlocked_ = true;
  if (!outlets.has_readers_) return;
  outlets.is_writing_unlocked_ = false;
  lock_ = std::unique_lock(outlets.mutex_);
}

}  // namespace hunch
