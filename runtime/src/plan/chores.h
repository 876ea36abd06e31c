// The work between a run's plans that is too long for a tile. It is noted here, and done in pieces.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/block.h"

namespace hunch {

/// `count` runs of `bytes`. If they overlap, `to` must come before `from`.
struct StridedCopy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  size_t bytes = 0;
  size_t count = 1;
  size_t to_pitch = 0;
  size_t from_pitch = 0;
};

class Chores {
 public:
  /// Does a short copy now, and notes a long one. Copies keep their order.
  void copy(const StridedCopy& copy);
  /// As `Block::reserve`, for memory that is about to be written. The first write to a page takes
  /// as long as thousands of operations, so a budgeted run touches new ones beforehand.
  void reserve(Block& block, const Allocator& allocator, size_t bytes) {
    if (!block.data() || bytes > block.size()) replace(block, allocator, bytes);
  }

  /// The same for a block whose first `kept` bytes must stay.
  void grow(Block& block, const Allocator& allocator, size_t bytes, size_t kept);

  bool has_copies() const { return copies_ > 0; }
  bool empty() const { return copies_ == 0 && untouched_.empty(); }
  /// Some ten microseconds of the work.
  void do_piece();
  /// All of the copies. The pages are left to whatever writes them.
  void finish();
  /// Forgets the work that is left.
  void clear();

  /// What takes long to free. The copies may still read it.
  std::vector<std::shared_ptr<void>> spent;

 private:
  void replace(Block& block, const Allocator& allocator, size_t bytes);

  std::array<StridedCopy, 8> queue_;
  size_t copies_ = 0;
  size_t done_ = 0;  // bytes of the first copy's first run
  std::vector<std::span<std::byte>> untouched_;
};

}  // namespace hunch
