#include "fenced_memory.h"

#include <cstring>

#include "support/platform/system.h"

namespace hunch::test {
namespace {

size_t whole_pages(size_t bytes) { return (bytes + page_size() - 1) / page_size() * page_size(); }

template <Fence fence>
void* allocate(size_t bytes, size_t alignment, void*) {
  const size_t usable = whole_pages(bytes);
  auto* start = static_cast<std::byte*>(reserve_pages(usable + 2 * page_size()));
  if (!start || !unlock_pages(start + page_size(), usable)) return nullptr;
  start += page_size();
  std::memset(start, 0xff, usable);
  return fence == Fence::before ? start : start + (usable - bytes) / alignment * alignment;
}

void deallocate(void* memory, size_t bytes, void*) {
  const size_t into_page = reinterpret_cast<uintptr_t>(memory) % page_size();
  release_pages(static_cast<std::byte*>(memory) - into_page - page_size(),
                whole_pages(bytes) + 2 * page_size());
}

}  // namespace

Allocator fenced_allocator(Fence fence) {
  return {fence == Fence::after ? allocate<Fence::after> : allocate<Fence::before>, deallocate};
}

}  // namespace hunch::test
