// Files, by UTF-8 path. Everything here throws a Failure that names the path and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "hunch/resource_limits.h"

namespace hunch {

/// Bytes, aligned to 64, that live as long as `owner`.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Bytes that come in order.
struct ByteSource {
  /// Returns how many bytes it stored, which is 0 at the end. Throws once they pass `most`.
  std::function<size_t(std::span<std::byte> to)> read;
  uint64_t size = 0;  // as expected; 0 if it is not known
  uint64_t most = UINT64_MAX;
};

/// `earlier`, and what follows it in `source`, up to `most` bytes in all.
SharedBytes read_more(const ByteSource& source, const SharedBytes& earlier = {},
                      size_t most = PTRDIFF_MAX);

ByteSource open_source(std::string_view path, const Limits& limits = {});
SharedBytes read_file(std::string_view path, const Limits& limits = {});
SharedBytes map_file(std::string_view path, const Limits& limits = {});

/// Writes beside `path`, flushes to disk, and renames. On any failure the old file is untouched and
/// no new one is left. A path that is not a regular file, such as a pipe, is written directly.
///
/// Where the system can, it deletes the unfinished file when the process is killed. Otherwise the
/// next write into that folder does.
void write_file_atomically(std::string_view path, std::span<const std::byte> bytes);
/// Deletes what killed processes left in the folder to which `path` would be written.
void remove_abandoned_files(std::string_view path);

}  // namespace hunch
