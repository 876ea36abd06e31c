// Model's loading and saving: where the bytes come from, who owns them, and where they go.
#include <algorithm>

#include "asset/contents.h"
#include "base/aligned_memory.h"
#include "base/failure.h"
#include "base/limit_checks.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "platform/path.h"

namespace hunch {
namespace {

std::vector<std::byte> write_and_check(const Model& model) {
  const ReadingWeights reading;
  std::vector<std::byte> bytes = write_asset(model);
  // The editing API allows some things that the format does not, such as renaming two inputs alike.
  // Reading the bytes back, which copies no weights, means that what is saved always loads.
  const Result<Model> loaded = guarded([&] {
    return read_asset(AssetContents({bytes, nullptr}), no_limits());
  });
  if (!loaded) {
    const Error& error = loaded.error();
    throw Failure({error.code == ErrorCode::bad_format ? ErrorCode::invalid_model : error.code,
                   error.message});
  }
  return bytes;
}

ByteSource source_of(const AssetReader& reader, const Limits& limits) {
  if (reader.read == nullptr) fail(ErrorCode::invalid_argument, "the reader has no function");
  check_file_size(limits, reader.size);
  if (reader.size > PTRDIFF_MAX) {
    fail(ErrorCode::out_of_memory, "{} bytes are more than memory can hold", reader.size);
  }
  const auto read = [reader, limits, offset = uint64_t{0}](std::span<std::byte> to) mutable {
    const auto wanted = static_cast<size_t>(
        reader.size > 0 ? std::min<uint64_t>(to.size(), reader.size - offset) : to.size());
    const int64_t count = wanted > 0 ? reader.read(to.data(), wanted, reader.user) : 0;
    if (count < 0 || std::cmp_greater(count, wanted)) {
      fail(ErrorCode::io, "the reader returned {} when it was asked for {} bytes at offset {}",
           count, wanted, offset);
    }
    check_file_size(limits, offset += static_cast<uint64_t>(count));
    return static_cast<size_t>(count);
  };
  return {read, reader.size, limits.file_bytes};
}

Model load_from(const ByteSource& source, const LoadOptions& options, std::string_view path = {}) {
  return read_asset(AssetContents(source, options, path), options.limits);
}

}  // namespace

Result<Model> Model::load(std::string_view path, const LoadOptions& options) {
  const auto subject = [&] { return text("cannot load '{}'", path); };
  return guarded([&] {
    if (!options.in_place) {
      const ByteSource source = open_source(path, options.limits);
      return with_context(subject, [&] { return load_from(source, options, path); });
    }
    const SharedBytes file = map_file(path, options.limits);
    Model model = with_context(
        subject, [&] { return read_asset(AssetContents(file, path), options.limits); });
    std::error_code ignored;
    ModelAccess::notes(model).mapped_file =
        to_utf8(std::filesystem::absolute(to_path(path), ignored));
    return model;
  });
}

Result<Model> Model::load_memory(std::span<const std::byte> bytes, const LoadOptions& options) {
  return guarded([&] {
    check_file_size(options.limits, bytes.size());
    if (options.in_place && !is_aligned(bytes.data(), tensor_alignment)) {
      fail(ErrorCode::invalid_argument,
           "cannot load an asset in place: its memory must be aligned to {} bytes",
           tensor_alignment);
    }
    const auto copy = [rest = bytes](std::span<std::byte> to) mutable {
      const size_t count = std::min(to.size(), rest.size());
      std::copy_n(rest.begin(), count, to.begin());
      rest = rest.subspan(count);
      return count;
    };
    return with_context("cannot load the asset", [&] {
      return options.in_place ? read_asset(AssetContents({bytes, nullptr}), options.limits)
                              : load_from({copy, bytes.size()}, options);
    });
  });
}

Result<Model> Model::load(const AssetReader& reader, const LoadOptions& options) {
  return guarded([&] {
    if (options.in_place)
      fail(ErrorCode::invalid_argument, "cannot load an asset in place from a reader");
    return with_context("cannot load the asset",
                        [&] { return load_from(source_of(reader, options.limits), options); });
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
