#include "tools/command/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>

namespace {

std::atomic<uint64_t> allocations{0};

void* allocate(size_t bytes) noexcept {
  allocations.fetch_add(1, std::memory_order_relaxed);
  return std::malloc(std::max<size_t>(bytes, 1));
}

/// Windows has no aligned_alloc, so this takes a larger block and keeps its address just in front.
void* allocate(size_t bytes, std::align_val_t alignment) noexcept {
  const auto boundary = static_cast<size_t>(alignment);
  if (bytes > std::numeric_limits<size_t>::max() - boundary - sizeof(void*)) return nullptr;
  size_t room = bytes + boundary;
  void* block = allocate(sizeof(void*) + room);
  if (block == nullptr) return nullptr;
  void* memory = static_cast<char*>(block) + sizeof(void*);
  std::align(boundary, bytes, memory, room);
  std::memcpy(static_cast<char*>(memory) - sizeof(void*), static_cast<void*>(&block),
              sizeof(void*));
  return memory;
}

void free_aligned(void* memory) noexcept {
  if (memory == nullptr) return;
  void* block = nullptr;
  std::memcpy(static_cast<void*>(&block), static_cast<char*>(memory) - sizeof(void*),
              sizeof(void*));
  std::free(block);
}

void* or_throw(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

using Align = std::align_val_t;
using NoThrow = const std::nothrow_t&;

}  // namespace

// Every form is replaced, since a sanitizer's forms don't call one another as the library's do.
void* operator new(size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new[](size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(size_t bytes, NoThrow) noexcept { return allocate(bytes); }
void* operator new[](size_t bytes, NoThrow) noexcept { return allocate(bytes); }
void* operator new(size_t bytes, Align to) { return or_throw(allocate(bytes, to)); }
void* operator new[](size_t bytes, Align to) { return or_throw(allocate(bytes, to)); }
void* operator new(size_t bytes, Align to, NoThrow) noexcept { return allocate(bytes, to); }
void* operator new[](size_t bytes, Align to, NoThrow) noexcept { return allocate(bytes, to); }

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, NoThrow) noexcept { std::free(memory); }
void operator delete[](void* memory, NoThrow) noexcept { std::free(memory); }
void operator delete(void* memory, Align) noexcept { free_aligned(memory); }
void operator delete[](void* memory, Align) noexcept { free_aligned(memory); }
void operator delete(void* memory, size_t, Align) noexcept { free_aligned(memory); }
void operator delete[](void* memory, size_t, Align) noexcept { free_aligned(memory); }
void operator delete(void* memory, Align, NoThrow) noexcept { free_aligned(memory); }
void operator delete[](void* memory, Align, NoThrow) noexcept { free_aligned(memory); }

namespace hunch::cli {

uint64_t allocation_count() { return allocations.load(std::memory_order_relaxed); }

Allocator counting_allocator() {
  return {.allocate = [](size_t bytes, size_t to, void*) { return allocate(bytes, Align{to}); },
          .deallocate = [](void* memory, size_t, void*) { free_aligned(memory); }};
}

}  // namespace hunch::cli
