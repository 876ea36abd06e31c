#include "plan/placement.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace hunch::test {
namespace {

/// As a network's tensors: most are read by the next step, and some much later.
std::vector<Tenant> random_tenants(uint32_t seed, int count, int longest_life) {
  std::mt19937 random(seed);
  std::vector<Tenant> tenants;
  for (int step = 0; step < count; ++step) {
    const auto life = random() % 4 == 0 ? random() % static_cast<uint32_t>(longest_life) : 0;
    const size_t bytes = size_t{64} * (1 + random() % 8) << random() % 4;
    tenants.push_back({bytes, step, step + 1 + static_cast<int>(life)});
  }
  return tenants;
}

size_t most_alive(const std::vector<Tenant>& tenants) {
  size_t most = 0;
  for (const Tenant& newest : tenants) {
    size_t alive = 0;
    for (const Tenant& tenant : tenants) {
      if (tenant.first <= newest.first && newest.first <= tenant.last) alive += tenant.bytes;
    }
    most = std::max(most, alive);
  }
  return most;
}

bool are_apart(const std::vector<Tenant>& tenants, size_t bytes, size_t page_bytes = SIZE_MAX) {
  for (auto a = tenants.begin(); a != tenants.end(); ++a) {
    const size_t end = a->offset + a->bytes;
    if (end > bytes || a->offset % 64 != 0 || a->offset / page_bytes != (end - 1) / page_bytes) {
      return false;
    }
    for (auto b = a + 1; b != tenants.end() && b->first <= a->last; ++b) {
      if (b->offset < end && a->offset < b->offset + b->bytes) return false;
    }
  }
  return true;
}

}  // namespace

TEST_CASE("an arena is within 1.2 times the most that is alive at once") {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::vector<Tenant> tenants =
        random_tenants(seed, 3 + static_cast<int>(seed), 1 + static_cast<int>(seed % 40));
    const size_t bytes = place_tenants(tenants);
    CHECK(are_apart(tenants, bytes));
    CHECK(bytes * 5 <= most_alive(tenants) * 6);
  }
}

TEST_CASE("a gap that is too small for the next tensor is not left behind") {
  std::vector<Tenant> tenants{{1024, 0, 1}, {64, 1, 2}, {1088, 2, 3}};
  CHECK(place_tenants(tenants) == 1088 + 64);
}

TEST_CASE("large tensors of a chain lie around shared middles") {
  std::vector<Tenant> tenants;
  for (int step = 0; const size_t kilobytes : {256, 512, 128, 192, 96}) {
    tenants.push_back({kilobytes << 10, step, step + 1});
    ++step;
  }
  const size_t bytes = place_tenants(tenants);
  CHECK(bytes == size_t{768} << 10);
  CHECK(are_apart(tenants, bytes));
  const auto middle = [&](size_t i) { return tenants[i].offset + tenants[i].bytes / 2; };
  for (size_t i = 2; i < tenants.size(); ++i) CHECK(middle(i) == middle(i - 2));
}

TEST_CASE("no tenant lies across a page") {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::vector<Tenant> tenants = random_tenants(seed, 60, 30);
    CHECK(are_apart(tenants, place_tenants(tenants, 4096 + 64), 4096 + 64));
  }
}

TEST_CASE("too many tenants at once for a search are still placed well") {
  std::vector<Tenant> tenants = random_tenants(1, 3000, 6000);
  const size_t bytes = place_tenants(tenants);
  CHECK(are_apart(tenants, bytes));
  CHECK(bytes * 5 <= most_alive(tenants) * 6);
}

}  // namespace hunch::test
