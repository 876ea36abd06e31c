#include "base/block.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "base/failure.h"

namespace hunch {

void* Block::allocate(const Allocator& allocator, size_t bytes) {
  if (bytes > PTRDIFF_MAX) return nullptr;  // rounding it up to the alignment could wrap around
  return allocator.allocate ? allocator.allocate(bytes, alignment, allocator.user)
                            : ::operator new (bytes, std::align_val_t{alignment}, std::nothrow);
}

void Block::deallocate(const Allocator& allocator, void* memory, size_t bytes) {
  if (!allocator.allocate) {
    ::operator delete (memory, std::align_val_t{alignment});
  } else if (allocator.deallocate) {
    allocator.deallocate(memory, bytes, allocator.user);
  }
}

Block::Block(const Allocator& allocator, size_t bytes)
    : size_(std::max<size_t>(bytes, 1)), allocator_(allocator) {
  data_ = static_cast<std::byte*>(allocate(allocator, size_));
  if (!data_) fail(ErrorCode::out_of_memory, "out of memory: could not allocate {} bytes", size_);
}

Block::~Block() {
  if (data_) deallocate(allocator_, data_, size_);
}

void Block::grow(const Allocator& allocator, size_t bytes, size_t keep) {
  Block larger(allocator, bytes);
  if (data_) std::memcpy(larger.data_, data_, std::min(keep, size_));
  swap(*this, larger);
}

}  // namespace hunch
