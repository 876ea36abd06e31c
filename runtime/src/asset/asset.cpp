// Model's loading and saving: where the bytes come from, who owns them, and where they go.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "asset/format.h"
#include "asset/identify.h"
#include "base/aligned_memory.h"
#include "base/failure.h"
#include "base/limit_checks.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "platform/path.h"

namespace hunch {
namespace {

std::vector<std::byte> write_and_check(const Model& model) {
  std::vector<std::byte> bytes = write_asset(model);
  // The editing API allows some things that the format does not, such as renaming two inputs alike.
  // Reading the bytes back, which copies no weights, means that what is saved always loads.
  const Result<Model> loaded = guarded([&] { return read_asset({bytes, nullptr}, no_limits()); });
  if (!loaded) {
    const Error& error = loaded.error();
    throw Failure({error.code == ErrorCode::bad_format ? ErrorCode::invalid_model : error.code,
                   error.message});
  }
  return bytes;
}

SharedBytes read_all(const AssetReader& reader, const Limits& limits) {
  if (reader.read == nullptr) fail(ErrorCode::invalid_argument, "the reader has no function");
  check_file_size(limits, reader.size);
  if (reader.size > PTRDIFF_MAX) {
    fail(ErrorCode::out_of_memory, "{} bytes are more than memory can hold", reader.size);
  }
  size_t capacity = reader.size > 0 ? static_cast<size_t>(reader.size) : size_t{1} << 16;
  std::shared_ptr<std::byte> memory = allocate_aligned(capacity);
  size_t filled = 0;
  while (reader.size == 0 || filled < capacity) {
    if (filled == capacity) {
      capacity = static_cast<size_t>(std::min<uint64_t>(2 * capacity - 1, limits.file_bytes) + 1);
      const std::shared_ptr<std::byte> larger = allocate_aligned(capacity);
      std::copy_n(memory.get(), filled, larger.get());
      memory = larger;
    }
    const int64_t count = reader.read(memory.get() + filled, capacity - filled, reader.user);
    if (count == 0) break;
    if (count < 0 || static_cast<uint64_t>(count) > capacity - filled) {
      fail(ErrorCode::io, "the reader returned {} when it was asked for {} bytes at offset {}",
           count, capacity - filled, filled);
    }
    check_file_size(limits, filled += static_cast<size_t>(count));
  }
  return {{memory.get(), filled}, memory};
}

}  // namespace

uint64_t asset_checksum(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Result<Model> Model::load(std::string_view path, const LoadOptions& options) {
  return guarded([&] {
    const SharedBytes file =
        options.in_place ? map_file(path, options.limits) : read_file(path, options.limits);
    Model model = with_context([&] { return text("cannot load '{}'", path); },
                               [&] {
                                 require_asset(file.bytes, path);
                                 return read_asset(file, options.limits);
                               });
    if (options.in_place) {
      std::error_code ignored;
      ModelAccess::notes(model).mapped_file =
          to_utf8(std::filesystem::absolute(to_path(path), ignored));
    }
    return model;
  });
}

Result<Model> Model::load_memory(std::span<const std::byte> bytes, const LoadOptions& options) {
  return guarded([&] {
    check_file_size(options.limits, bytes.size());
    SharedBytes file{bytes, nullptr};
    if (!options.in_place) {
      const std::shared_ptr<std::byte> copy = allocate_aligned(bytes.size());
      std::ranges::copy(bytes, copy.get());
      file = {{copy.get(), bytes.size()}, copy};
    } else if (!is_aligned(bytes.data(), tensor_alignment)) {
      fail(ErrorCode::invalid_argument,
           "cannot load an asset in place: its memory must be aligned to {} bytes",
           tensor_alignment);
    }
    return with_context("cannot load the asset", [&] { return read_asset(file, options.limits); });
  });
}

Result<Model> Model::load(const AssetReader& reader, const LoadOptions& options) {
  return guarded([&] {
    if (options.in_place)
      fail(ErrorCode::invalid_argument, "cannot load an asset in place from a reader");
    return with_context(
        [] { return "cannot load the asset"; },
        [&] { return read_asset(read_all(reader, options.limits), options.limits); });
  });
}

Status Model::save(std::string_view path) const {
  return guarded([&] {
    write_file_atomically(path, with_context([&] { return text("cannot save '{}'", path); },
                                             [&] { return write_and_check(*this); }));
  });
}

Result<std::vector<std::byte>> Model::serialize() const {
  return guarded([&] { return write_and_check(*this); });
}

}  // namespace hunch
