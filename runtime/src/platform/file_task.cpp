#include "platform/file_task.h"

#include <atomic>
#include <charconv>

#include "platform/path.h"

namespace hunch {
namespace {

constexpr std::string_view temporary_prefix = ".hunch-";

std::string numbered_name(uint32_t process, uint32_t number) {
  return text("{}{}-{}.tmp", temporary_prefix, process, number);
}

}  // namespace

std::string temporary_name(uint32_t process) {
  static std::atomic<uint32_t> count = 0;
  return numbered_name(process, count++);
}

std::vector<TemporaryFile> temporary_files(const std::filesystem::path& folder) {
  std::vector<TemporaryFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = to_utf8(entry->path().filename());
    if (!name.starts_with(temporary_prefix)) continue;
    const char* last = name.data() + name.size();
    uint32_t process = 0;
    uint32_t number = 0;
    const char* dash = std::from_chars(name.data() + temporary_prefix.size(), last, process).ptr;
    if (dash != last) std::from_chars(dash + 1, last, number);
    if (name == numbered_name(process, number)) files.push_back({entry->path(), process});
  }
  return files;
}

}  // namespace hunch
