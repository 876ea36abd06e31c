// Notices that an asset has changed, and reads it.
#pragma once

#include "hunch/model.h"
#include "platform/path.h"

namespace hunch {

class WatchedAsset {
 public:
  /// `look` reports only changes from what the file holds now.
  explicit WatchedAsset(std::string_view path);

  const std::string& name() const { return name_; }
  bool is_same_file(std::string_view other) const;

  /// The new model, why it cannot be loaded, or nothing if there is no news. A bad file is news
  /// only if the next look finds it unchanged, since it may still be being written.
  std::optional<Result<Model>> look(const LoadOptions& options);

 private:
  struct Stamp {
    FileStamp file;
    uint64_t checksum = 0;

    bool operator==(const Stamp& other) const = default;
  };
  Stamp take_stamp();

  std::string name_;
  std::filesystem::path path_;
  Stamp seen_;
  /// `seen_` was taken so soon after a write that another may share its time.
  bool is_recent_ = true;
  uint64_t loaded_checksum_ = 0;
  bool is_suspect_ = false;  // the last look could not load it
};

}  // namespace hunch
