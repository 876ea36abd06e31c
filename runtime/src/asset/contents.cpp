#include "asset/contents.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "asset/identify.h"
#include "base/checkpoint.h"
#include "base/limit_checks.h"

namespace hunch {
namespace {

/// Stays in the cache from being read until it is summed.
constexpr size_t chunk_bytes = size_t{256} << 10;

// Null if the FlatBuffer is malformed, or not all there.
const schema::Asset* verified_root(std::span<const std::byte> bytes) {
  constexpr flatbuffers::uoffset_t max_depth = 16;
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  // The most tables to a byte are those of a shared descriptor: ten for a slot of twelve bytes.
  flatbuffers::Verifier verifier(
      start, size, max_depth,
      static_cast<flatbuffers::uoffset_t>(std::min<size_t>(size, 1U << 28)));
  return schema::VerifyAssetBuffer(verifier) ? schema::GetAsset(start) : nullptr;
}

// A sum that wraps around can only spoil the wording of an error.
uint64_t stated_size(const schema::Asset& root) {
  return root.weights_offset() + root.weights_size() + checksum_size;
}

bool weights_fit(const schema::Asset& root, uint64_t size) {
  return root.weights_offset() % tensor_alignment == 0 && size >= checksum_size &&
         root.weights_offset() <= size - checksum_size && stated_size(root) == size;
}

[[noreturn]] void refuse_checksum(const schema::Asset* root, uint64_t size) {
  if (root == nullptr) refuse("it is truncated or damaged: its checksum does not match");
  const uint64_t expected = stated_size(*root);
  if (expected == size) refuse("it is damaged: its checksum does not match");
  refuse("it is {}: it should have {} bytes, and has {}", expected > size ? "truncated" : "damaged",
         expected, size);
}

/// Their sizes by their offsets. Those that overlap an earlier one or pass the end are left out.
std::map<uint64_t, uint64_t> large_constants(const schema::Asset& root) {
  std::map<uint64_t, uint64_t> found;
  const auto note = [&](const schema::Tensor* tensor) {
    if (!tensor || !tensor->shape()) return;
    uint64_t size = size_of(static_cast<DataType>(tensor->data_type()));
    int64_t extents[max_rank];  // the verifier does not check their alignment
    const size_t rank = std::min<size_t>(tensor->shape()->size(), max_rank);
    std::memcpy(extents, tensor->shape()->Data(), rank * sizeof(int64_t));
    for (const int64_t extent : std::span(extents, rank))
      size = saturated_product(size, static_cast<uint64_t>(extent));
    if (size >= Weights::fewest_bytes) found.emplace(tensor->offset(), size);
  };
  const auto each = [](const auto* list, const auto& visit) {
    for (uint32_t i = 0; list && i < list->size(); ++i) visit(*list->Get(i));
  };
  each(root.graphs(), [&](const schema::Graph& graph) {
    each(graph.layers(), [&](const schema::Layer& layer) {
      note(layer.constant());
      each(layer.attributes(),
           [&](const schema::Attribute& attribute) { note(attribute.value_as_Tensor()); });
    });
  });
  uint64_t end = 0;
  std::erase_if(found, [&](const auto& constant) {
    const auto [offset, size] = constant;
    if (offset < end || saturated_sum(offset, size) > root.weights_size()) return true;
    end = offset + size;
    return false;
  });
  return found;
}

/// Reads an asset from its start, of which `head` has been taken from `source` already.
class SummingReader {
 public:
  SummingReader(const schema::Asset& root, std::span<const std::byte> head,
                const ByteSource& source)
      : root_(root), rest_(head), source_(source) {
    XXH3_64bits_reset(&sum_);
  }

  void read(std::byte* to, size_t size) {
    for (std::span left(to, size); !left.empty();) {
      const size_t count = read_some(left.first(std::min(left.size(), chunk_bytes)));
      if (count == 0) refuse_checksum(&root_, position_);
      XXH3_64bits_update(&sum_, left.data(), count);
      left = left.subspan(count);
    }
  }

  void skip(uint64_t size) {
    for (size_t count = 0; size > 0; size -= count)
      read(spare_, count = static_cast<size_t>(std::min<uint64_t>(size, sizeof spare_)));
  }

  uint64_t finish() {
    const uint64_t sum = XXH3_64bits_digest(&sum_);
    uint64_t stored = 0;
    read(reinterpret_cast<std::byte*>(&stored), checksum_size);
    while (read_some(spare_) > 0) continue;
    if (stored != sum || position_ != stated_size(root_)) refuse_checksum(&root_, position_);
    return sum;
  }

 private:
  size_t read_some(std::span<std::byte> to) {
    checkpoint(position_, stated_size(root_));
    size_t count = std::min(to.size(), rest_.size());
    std::copy_n(rest_.begin(), count, to.begin());
    rest_ = rest_.subspan(count);
    if (count == 0) count = source_.read(to);
    position_ += count;
    return count;
  }

  XXH3_state_t sum_{};
  const schema::Asset& root_;
  std::span<const std::byte> rest_;
  const ByteSource& source_;
  uint64_t position_ = 0;
  std::byte spare_[4096]{};
};

}  // namespace

uint64_t asset_checksum(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

AssetContents::AssetContents(const SharedBytes& file, std::string_view path) {
  take_whole(file, path);
}

AssetContents::AssetContents(const ByteSource& source, const LoadOptions& options,
                             std::string_view path) {
  for (size_t most = size_t{64} << 10; !root_; most *= 2) {
    head_ = read_more(source, head_, most);
    if (head_.bytes.size() < most || !is_asset(head_.bytes)) break;
    root_ = verified_root(head_.bytes);
  }
  const uint64_t size = source.size > 0 || !root_ ? source.size : stated_size(*root_);
  if (root_ && weights_fit(*root_, size) && size <= options.limits.file_bytes &&
      size <= PTRDIFF_MAX / 2) {
    take_pieces(source, options.allocator);
    return;
  }
  // It is small, or else its whole will tell best what is wrong with it.
  const SharedBytes whole = read_more(source, head_);
  take_whole(whole, path);
  pieces_.clear();
  take_pieces({[](std::span<std::byte>) { return size_t{0}; }}, options.allocator);
}

void AssetContents::take_whole(const SharedBytes& file, std::string_view path) {
  require_asset(file.bytes, path);
  head_ = file;
  root_ = verified_root(file.bytes);
  // The file holds at least the identifier, which is as long as a checksum.
  const std::span body = file.bytes.first(file.bytes.size() - checksum_size);
  std::memcpy(&checksum_, body.data() + body.size(), checksum_size);
  if (checksum_ != asset_checksum(body)) refuse_checksum(root_, file.bytes.size());
  if (root_ == nullptr) refuse("it is damaged: its FlatBuffer is malformed");
  if (!weights_fit(*root_, file.bytes.size())) {
    refuse("its weights, {} bytes at offset {}, do not fit a file of {} bytes",
           root_->weights_size(), root_->weights_offset(), file.bytes.size());
  }
  const std::span weights = body.subspan(static_cast<size_t>(root_->weights_offset()));
  pieces_[0] = {weights.size(), {file.owner, weights.data()}};
}

void AssetContents::take_pieces(const ByteSource& source, const Allocator& allocator) {
  std::map<uint64_t, uint64_t> large = large_constants(*root_);
  large[root_->weights_size()] = 0;
  // All that lies between them shares one block, and keeps its alignment there.
  auto between = static_cast<size_t>(root_->weights_size());
  for (const auto& [offset, size] : large) between -= size / tensor_alignment * tensor_alignment;
  const std::shared_ptr<std::byte> shared = counted_block(allocator, between);
  std::byte* next = shared.get();

  SummingReader reader(*root_, head_.bytes, source);
  reader.skip(root_->weights_offset());
  for (uint64_t end = 0; const auto& [offset, wide_size] : large) {
    const auto gap = static_cast<size_t>(offset - end);
    const auto size = static_cast<size_t>(wide_size);
    reader.read(next, gap);
    pieces_[end] = {gap, {shared, next}};
    next += gap + size % tensor_alignment;
    end = offset + size;
    if (size == 0) break;
    const std::shared_ptr<std::byte> stored = counted_block(allocator, size);
    reader.read(stored.get(), size);
    pieces_[offset] = {.size = size, .weights = std::make_shared<Weights>(stored, size, allocator)};
  }
  checksum_ = reader.finish();
}

Tensor AssetContents::tensor(DataType type, const Shape& shape, uint64_t offset) const {
  TensorView view(type, shape, nullptr);
  const size_t size = view.size_bytes();
  if (size == 0) return unwrap(Tensor::borrow(view));
  const auto& [first, piece] = *std::prev(pieces_.upper_bound(offset));
  if (piece.weights ? offset != first || size != piece.size : offset + size > first + piece.size)
    refuse("a tensor of {} bytes at offset {} overlaps another", size, offset);
  if (piece.weights) return Weights::as_tensor(piece.weights, type, shape);
  view.data = piece.bytes.get() + (offset - first);
  return unwrap(Tensor::borrow(view, piece.bytes));
}

}  // namespace hunch
