// The real models and inputs, which are not in the repository.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "cli/io/files.h"

namespace hunch::test {

/// If `folder` is absent, says that the test is skipped, or with CI=true fails it.
inline bool has_test_data(const std::string& folder) {
  if (io::is_folder(folder)) return true;
  const char* ci = std::getenv("CI");
  REQUIRE_MESSAGE((!ci || std::string_view(ci) != "true"), "CI=true, but ", folder,
                  " does not exist. Set HUNCH_TEST_DATA.");
  MESSAGE("Skipped: the test data is absent");
  return false;
}

}  // namespace hunch::test
