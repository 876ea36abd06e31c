// What the systems' implementations of file.h share.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "base/aligned_memory.h"
#include "base/failure.h"
#include "base/limit_checks.h"
#include "platform/file.h"

namespace hunch {

/// What is being done to which file, for messages.
struct FileTask {
  const char* verb;
  std::string path;
  Limits limits;

  FileTask(const char* verb, std::string_view path, const Limits& limits = {})
      : verb(verb), path(path), limits(limits) {
    if (path.empty()) fail(ErrorCode::io, "cannot {} a file: the path is empty", verb);
    if (path.find('\0') != std::string_view::npos) {
      fail(ErrorCode::io, "cannot {} '{}': the path holds a null byte", verb, this->path.c_str());
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorCode::io, "cannot {} '{}': {}", verb, path, cause);
  }
  void check_size(uint64_t bytes) const {
    with_context([&] { return text("cannot {} '{}'", verb, path); },
                 [&] { check_file_size(limits, bytes); });
  }
  /// Otherwise refuses, with the system's latest error as the cause.
  void check(bool succeeded) const;
};

/// A name for an unfinished file of this process, which no earlier call has given.
std::string temporary_name(uint32_t process);

struct TemporaryFile {
  std::filesystem::path path;
  uint32_t process = 0;
};

/// The files in `folder` that `temporary_name` has named. None if it cannot be listed.
std::vector<TemporaryFile> temporary_files(const std::filesystem::path& folder);

/// Some systems refuse a single read or write of 2 GB.
inline constexpr size_t max_file_transfer = size_t{1} << 30;

/// `read_some(span)` returns how many bytes it stored, which is 0 at the end.
template <class ReadSome>
ByteSource source_of(size_t expected, const FileTask& task, const ReadSome& read_some) {
  const auto read = [=, size = uint64_t{0}](std::span<std::byte> to) mutable {
    const size_t got = read_some(to.first(std::min(to.size(), max_file_transfer)));
    task.check_size(size += got);
    return got;
  };
  return {read, expected, task.limits.file_bytes};
}

/// `write_some(span)` returns how many bytes it took.
template <class WriteSome>
void write_to_end(std::span<const std::byte> bytes, const FileTask& task, WriteSome write_some) {
  while (!bytes.empty()) {
    const size_t written = write_some(bytes.first(std::min(bytes.size(), max_file_transfer)));
    if (written == 0) task.refuse("the device takes no more bytes");
    bytes = bytes.subspan(written);
  }
}

}  // namespace hunch
