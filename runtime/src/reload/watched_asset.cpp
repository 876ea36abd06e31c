#include "reload/watched_asset.h"

#include <fstream>
#include <utility>

#include "asset/contents.h"
#include "base/failure.h"

namespace hunch {
namespace {

/// FAT keeps times to two seconds.
constexpr std::chrono::seconds file_time_step{3};

}  // namespace

WatchedAsset::WatchedAsset(std::string_view path) : name_(path) {
  std::error_code ignored;
  path_ = std::filesystem::absolute(to_path(path), ignored);
  seen_ = take_stamp();
  loaded_checksum_ = seen_.checksum;
}

bool WatchedAsset::is_same_file(std::string_view other) const {
  std::error_code ignored;
  return std::filesystem::equivalent(path_, to_path(other), ignored);
}

// A retrained asset has the size of the old one, and may have its time too.
WatchedAsset::Stamp WatchedAsset::take_stamp() {
  Stamp stamp{stamp_of(path_), seen_.checksum};
  if (stamp.file.second == std::filesystem::file_time_type::min()) return {};  // it is missing
  if (stamp == seen_ && !is_recent_) return stamp;
  is_recent_ = stamp.file.second > std::filesystem::file_time_type::clock::now() - file_time_step;
  stamp.checksum = 0;
  std::ifstream file(path_, std::ios::binary);
  file.seekg(-static_cast<std::streamoff>(checksum_size), std::ios::end);
  file.read(reinterpret_cast<char*>(&stamp.checksum), checksum_size);
  if (!file) is_recent_ = true;  // its writer may have locked it
  return stamp;
}

std::optional<Result<Model>> WatchedAsset::look(const LoadOptions& options) {
  const Stamp stamp = take_stamp();
  const bool changed = std::exchange(seen_, stamp) != stamp;
  if (!changed && !is_suspect_) return std::nullopt;
  is_suspect_ = false;
  uint64_t checksum = 0;
  Result<Model> model = guarded([&] {
    const ByteSource source = open_source(to_utf8(path_), options.limits);
    return with_context([&] { return text("cannot reload '{}'", name_); },
                        [&] {
                          const AssetContents contents(source, options);
                          checksum = contents.checksum();
                          return read_asset(contents, options.limits);
                        });
  });
  if (!model && changed) {
    is_suspect_ = true;
    return std::nullopt;
  }
  if (model && std::exchange(loaded_checksum_, checksum) == checksum) return std::nullopt;
  return model;
}

}  // namespace hunch
