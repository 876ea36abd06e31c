#include "backends/gpu/tuning.h"

#include "base/failure.h"
#include "platform/file.h"
#include "platform/path.h"

namespace hunch::gpu {

void write_cache_file(const std::string& path, std::span<const std::byte> bytes) {
  std::error_code ignored;  // writing then says what is wrong
  std::filesystem::create_directories(to_path(path).parent_path(), ignored);
  write_file_atomically(path, bytes);
}

Tuning::Tuning(std::string path) : path_(std::move(path)) { read(); }

// A damaged line names no problem or no variant, so it does no harm.
void Tuning::read() {
  if (path_.empty()) return;
  const Result<SharedBytes> file = guarded([&] { return read_file(path_); });
  if (!file) return;
  std::string_view rest(reinterpret_cast<const char*>(file->bytes.data()), file->bytes.size());
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const size_t tab = line.find('\t');
    if (tab != std::string_view::npos)
      table_[std::string(line.substr(0, tab))] = line.substr(tab + 1);
  }
}

std::optional<std::string> Tuning::find(const std::string& problem) {
  const std::lock_guard lock(mutex_);
  const auto found = table_.find(problem);
  return found == table_.end() ? std::nullopt : std::optional(found->second);
}

void Tuning::add(const Table& results) {
  const std::lock_guard lock(mutex_);
  read();
  for (const auto& [problem, variant] : results) table_[problem] = variant;
  if (path_.empty()) return;
  std::string lines;
  for (const auto& [problem, variant] : table_) lines += text("{}\t{}\n", problem, variant);
  write_cache_file(path_, std::as_bytes(std::span(lines)));
}

}  // namespace hunch::gpu
