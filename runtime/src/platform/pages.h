// Gives memory back to the system.
#pragma once

#include <cstdint>
#include <span>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace hunch {

/// For heap memory whose contents no longer matter. Other systems' heaps return large blocks
/// themselves.
inline void discard_pages([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef __linux__
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  const size_t lead = (page - reinterpret_cast<uintptr_t>(bytes.data()) % page) % page;
  if (bytes.size() >= lead + page)
    ::madvise(bytes.data() + lead, (bytes.size() - lead) / page * page, MADV_DONTNEED);
#endif
}

}  // namespace hunch
