// Places blocks in one range of memory, so that those which are alive together do not overlap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hunch {

struct Tenant {
  size_t bytes = 0;
  /// It is alive from this step to that one, both included.
  int first = 0;
  int last = 0;
  size_t offset = 0;
};

/// Sets the offsets, each a sum of sizes and pages, and returns the bytes that they span. No tenant
/// lies across a multiple of `page_bytes`. `tenants` must be in the order of their first steps.
size_t place_tenants(std::span<Tenant> tenants, size_t page_bytes = SIZE_MAX);

}  // namespace hunch
