// Between UTF-8, which Hunch's paths are, and the system's own encoding.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hunch {

/// On Windows, throws a Failure unless `utf8` is valid.
std::filesystem::path to_path(std::string_view utf8);
/// With forward slashes on every system.
std::string to_utf8(const std::filesystem::path& path);

/// As std::filesystem::canonical, which in MinGW's library follows no links.
std::filesystem::path resolve_links(const std::filesystem::path& path, std::error_code& error);

/// A file's size and time, which show when it has changed. A missing file has the lowest of both.
using FileStamp = std::pair<uintmax_t, std::filesystem::file_time_type>;
FileStamp stamp_of(const std::filesystem::path& path);

/// Up to `most` bytes. Empty if the file cannot be read or is not a regular one, since looking into
/// a pipe would take its bytes or wait for them.
std::string start_of_file(const std::filesystem::path& path, size_t most);

}  // namespace hunch
