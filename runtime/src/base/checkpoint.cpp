#include "base/checkpoint.h"

#include <utility>

#include "base/failure.h"

namespace hunch {
namespace {

thread_local Stretch* innermost_stretch = nullptr;

}  // namespace

Stretch::Stretch(TaskWatch& watch)
    : outer_(std::exchange(innermost_stretch, this)), watch_(&watch) {}

Stretch::Stretch(double begin, double end) : outer_(std::exchange(innermost_stretch, this)) {
  if (!outer_) return;
  watch_ = outer_->watch_;
  begin_ = outer_->begin_ + begin * outer_->length_;
  length_ = (end - begin) * outer_->length_;
}

Stretch::~Stretch() { innermost_stretch = outer_; }

bool is_watched() { return innermost_stretch && innermost_stretch->watch_; }

void checkpoint(double share) {
  if (!is_watched()) return;
  const Stretch* const stretch = innermost_stretch;
  TaskWatch& watch = *stretch->watch_;
  if (watch.stop.load(std::memory_order_relaxed))
    fail(ErrorCode::invalid_state, "it was cancelled");
  const auto progress = static_cast<float>(stretch->begin_ + share * stretch->length_);
  if (progress > watch.progress.load(std::memory_order_relaxed))
    watch.progress.store(progress, std::memory_order_relaxed);
}

}  // namespace hunch
