#include "fenced_memory.h"

#include <cstring>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace hunch::test {
namespace {

#ifdef _WIN32

size_t page_size() { return 4096; }
void* reserve(size_t bytes) { return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS); }
bool unlock(void* start, size_t bytes) {
  return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}
void release(void* start, size_t) { VirtualFree(start, 0, MEM_RELEASE); }

#else

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
void* reserve(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}
bool unlock(void* start, size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}
void release(void* start, size_t bytes) { munmap(start, bytes); }

#endif

size_t whole_pages(size_t bytes) { return (bytes + page_size() - 1) / page_size() * page_size(); }

template <Fence fence>
void* allocate(size_t bytes, size_t alignment, void*) {
  const size_t usable = whole_pages(bytes);
  auto* start = static_cast<std::byte*>(reserve(usable + 2 * page_size()));
  if (!start || !unlock(start + page_size(), usable)) return nullptr;
  start += page_size();
  std::memset(start, 0xff, usable);
  return fence == Fence::before ? start : start + (usable - bytes) / alignment * alignment;
}

void deallocate(void* memory, size_t bytes, void*) {
  const size_t into_page = reinterpret_cast<uintptr_t>(memory) % page_size();
  release(static_cast<std::byte*>(memory) - into_page - page_size(),
          whole_pages(bytes) + 2 * page_size());
}

}  // namespace

Allocator fenced_allocator(Fence fence) {
  return {fence == Fence::after ? allocate<Fence::after> : allocate<Fence::before>, deallocate};
}

}  // namespace hunch::test
