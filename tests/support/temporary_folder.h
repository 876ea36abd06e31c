#pragma once

#include <string>
#include <string_view>

namespace hunch::test {

/// A new, empty folder, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// The absolute UTF-8 path of `name` inside the folder.
  std::string path(std::string_view name) const { return root_ + "/" + std::string(name); }

 private:
  std::string root_;
};

}  // namespace hunch::test
