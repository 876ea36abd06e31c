#include "base/block.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "base/failure.h"

namespace hunch {

Block::Block(const Allocator& allocator, size_t bytes)
    : size_(std::max<size_t>(bytes, 1)), allocator_(allocator) {
  data_ = static_cast<std::byte*>(
      allocator.allocate ? allocator.allocate(size_, alignment, allocator.user)
                         : ::operator new (size_, std::align_val_t{alignment}, std::nothrow));
  if (!data_) fail(ErrorCode::out_of_memory, "out of memory: could not allocate {} bytes", size_);
}

Block::~Block() {
  if (!data_) return;
  if (!allocator_.allocate) {
    ::operator delete (data_, std::align_val_t{alignment});
  } else if (allocator_.deallocate) {
    allocator_.deallocate(data_, size_, allocator_.user);
  }
}

void Block::grow(const Allocator& allocator, size_t bytes, size_t keep) {
  Block larger(allocator, bytes);
  if (data_) std::memcpy(larger.data_, data_, std::min(keep, size_));
  swap(larger);
}

}  // namespace hunch
