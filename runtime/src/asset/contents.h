// An asset's bytes in memory, with their length and checksum checked.
#pragma once

#include <asset_generated.h>

#include <map>

#include "asset/format.h"
#include "base/failure.h"
#include "tensor/weights.h"

namespace hunch {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<const Args&...> pattern, const Args&... args) {
  throw_failure(ErrorCode::bad_format, pattern, fmt::make_format_args(args...));
}

class AssetContents {
 public:
  /// Tensors point into `file`, which must be aligned to 8 bytes at least.
  explicit AssetContents(const SharedBytes& file, std::string_view path = {});
  /// Each large tensor gets memory of its own, so that it can be freed alone.
  AssetContents(const ByteSource& source, const LoadOptions& options, std::string_view path = {});

  const schema::Asset& root() const { return *root_; }
  uint64_t checksum() const { return checksum_; }
  /// `offset` counts from the start of the weights, and the tensor lies within them.
  Tensor tensor(DataType type, const Shape& shape, uint64_t offset) const;

 private:
  /// A stretch of the weights: one large tensor, or all that lies between two.
  struct Piece {
    size_t size = 0;
    std::shared_ptr<const std::byte> bytes{};
    std::shared_ptr<Weights> weights{};
  };

  void take_whole(const SharedBytes& file, std::string_view path);
  void take_pieces(const ByteSource& source, const Allocator& allocator);

  SharedBytes head_;  // holds at least the FlatBuffer
  const schema::Asset* root_ = nullptr;
  uint64_t checksum_ = 0;
  std::map<uint64_t, Piece> pieces_;  // by offset
};

/// Checks everything else. Throws a Failure.
Model read_asset(const AssetContents& contents, const Limits& limits);

}  // namespace hunch
