// The real models and inputs, which are not in the repository.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "tools/io/files.h"

namespace hunch::test {

/// Unless `is_there`, says that the test is skipped, or with CI=true fails it.
inline bool can_test(bool is_there, const std::string& lack) {
  if (is_there) return true;
  const char* ci = std::getenv("CI");
  REQUIRE_MESSAGE((!ci || std::string_view(ci) != "true"), "CI=true, but ", lack);
  MESSAGE("Skipped: ", lack);
  return false;
}

inline bool has_test_data(const std::string& folder) {
  return can_test(io::is_folder(folder), folder + " does not exist. Set HUNCH_TEST_DATA.");
}

}  // namespace hunch::test
