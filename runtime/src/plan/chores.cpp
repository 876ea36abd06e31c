#include "plan/chores.h"

#include <algorithm>
#include <cstring>

namespace hunch {
namespace {

constexpr size_t piece_bytes = 32 << 10;
/// Starting a run costs about as much as copying this.
constexpr size_t run_overhead_bytes = 64;
constexpr size_t smallest_page = 4 << 10;

/// Copies about a piece, and leaves the rest in `copy`. `done` counts the bytes of its first run.
void copy_piece(StridedCopy& copy, size_t& done) {
  for (size_t spent = 0; copy.count > 0 && spent < piece_bytes;) {
    const size_t bytes = std::min(copy.bytes - done, piece_bytes);
    std::memmove(copy.to + done, copy.from + done, bytes);
    spent += bytes + run_overhead_bytes;
    if ((done += bytes) < copy.bytes) continue;
    done = 0;
    if (--copy.count == 0) return;
    copy.to += copy.to_pitch;
    copy.from += copy.from_pitch;
  }
}

}  // namespace

void Chores::copy(const StridedCopy& copy) {
  if (copy.bytes == 0 || copy.count == 0) return;
  if (copies_ == queue_.size()) finish();
  queue_[copies_++] = copy;
  if (copies_ == 1) do_piece();
}

void Chores::grow(Block& block, const Allocator& allocator, size_t bytes, size_t kept) {
  const auto other = std::make_shared<Block>(allocator, bytes);
  if (block.size() > piece_bytes || has_copies()) spent.push_back(other);
  swap(block, *other);
  copy({block.data(), other->data(), kept});
}

void Chores::replace(Block& block, const Allocator& allocator, size_t bytes) {
  untouched_.reserve(untouched_.size() + 1);
  grow(block, allocator, bytes, 0);
  if (bytes > piece_bytes) untouched_.emplace_back(block.data(), bytes);
}

void Chores::do_piece() {
  if (copies_ > 0) {
    copy_piece(queue_[0], done_);
    if (queue_[0].count == 0) std::shift_left(queue_.begin(), queue_.begin() + copies_--, 1);
    return;
  }
  std::span<std::byte>& memory = untouched_.back();
  const size_t bytes = std::min(memory.size(), piece_bytes / 2);
  for (size_t i = 0; i < bytes; i += smallest_page) memory[i] = {};
  memory = memory.subspan(bytes);
  if (memory.empty()) untouched_.pop_back();
}

void Chores::finish() {
  while (copies_ > 0) do_piece();
  untouched_.clear();
}

void Chores::clear() {
  copies_ = done_ = 0;
  untouched_.clear();
}

}  // namespace hunch
