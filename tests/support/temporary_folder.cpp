#include "support/temporary_folder.h"

#include <filesystem>
#include <random>

namespace hunch::test {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() {
  std::random_device random;
  fs::path folder;
  do {
    folder = fs::absolute(fs::temp_directory_path()) / ("hunch-test-" + std::to_string(random()));
  } while (!fs::create_directory(folder));
  const std::u8string utf8 = folder.u8string();
  root_.assign(utf8.begin(), utf8.end());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(std::u8string(root_.begin(), root_.end()), ignored);
}

}  // namespace hunch::test
