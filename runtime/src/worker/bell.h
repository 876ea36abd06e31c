// How a worker tells a scheduler that the game has started a run, so that a tick need not ask
// every worker. Workers may ring on several threads at once, and take no lock for it.
#pragma once

#include <atomic>
#include <memory>

namespace hunch {

struct Bell;

/// The bells that have rung, the latest first.
using Inbox = std::atomic<Bell*>;

struct Bell {
  void ring() {
    if (has_rung.load(std::memory_order_relaxed) || has_rung.exchange(true)) return;
    next = inbox->load(std::memory_order_relaxed);
    while (!inbox->compare_exchange_weak(next, this)) continue;
  }

  std::shared_ptr<Inbox> inbox;
  /// The scheduler's own note of the worker, as long as it holds the bell.
  void* entry = nullptr;
  /// While this is set the bell is silent. The scheduler keeps one alive that is in its inbox.
  std::atomic<bool> has_rung = false;
  Bell* next = nullptr;
};

}  // namespace hunch
