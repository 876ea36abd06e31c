// Which variant of a kernel is the fastest on a device, as `Worker::tune` measured it.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

namespace hunch::gpu {

/// Thread-safe. A problem and a variant are each one line of text without tabs.
class Tuning {
 public:
  using Table = std::map<std::string, std::string>;

  /// Reads what it can of the file. With no path, results last as long as this object.
  explicit Tuning(std::string path);

  std::optional<std::string> find(const std::string& problem);
  /// Adds to what the file holds by now. Throws if that cannot be written.
  void add(const Table& results);

 private:
  void read();

  std::string path_;
  std::mutex mutex_;
  Table table_;
};

/// Makes the file's folder too.
void write_cache_file(const std::string& path, std::span<const std::byte> bytes);

}  // namespace hunch::gpu
