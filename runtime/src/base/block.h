// A large block of memory from the context's allocator.
#pragma once

#include <memory>
#include <utility>

#include "hunch/hooks.h"

namespace hunch {

class Block {
 public:
  static constexpr size_t alignment = 64;

  Block() = default;
  /// Uninitialised, and never null, even for no bytes. Throws if the allocator has none.
  Block(const Allocator& allocator, size_t bytes);
  Block(Block&& other) noexcept { swap(*this, other); }
  Block& operator=(Block&& other) noexcept {
    swap(*this, other);
    return *this;
  }
  ~Block();
  friend void swap(Block& a, Block& b) noexcept {
    std::swap(a.data_, b.data_);
    std::swap(a.size_, b.size_);
    std::swap(a.allocator_, b.allocator_);
  }

  /// From the hooks, or from the heap if there are none. Null on failure.
  static void* allocate(const Allocator& allocator, size_t bytes);
  static void deallocate(const Allocator& allocator, void* memory, size_t bytes);

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  /// Grows to at least `bytes`, keeping the first `keep`. On failure nothing changes.
  void reserve(const Allocator& allocator, size_t bytes, size_t keep = 0) {
    if (!data_ || bytes > size_) grow(allocator, bytes, keep);
  }

 private:
  void grow(const Allocator& allocator, size_t bytes, size_t keep);

  std::byte* data_ = nullptr;
  size_t size_ = 0;
  Allocator allocator_;
};

/// The data of a new Block, which lives as long as any copy of the pointer.
inline std::shared_ptr<std::byte> counted_block(const Allocator& allocator, size_t bytes) {
  const auto block = std::make_shared<Block>(allocator, bytes);
  return {block, block->data()};
}

constexpr size_t aligned_size(size_t bytes) {
  return (bytes + Block::alignment - 1) / Block::alignment * Block::alignment;
}

}  // namespace hunch
