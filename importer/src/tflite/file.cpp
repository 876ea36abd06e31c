#include "tflite/file.h"

#include <algorithm>

namespace hunch::tflite {

std::string_view text_of(const flatbuffers::String* stored) {
  return stored ? std::string_view(stored->c_str(), stored->size()) : std::string_view();
}

void check_index(int64_t index, int64_t count, std::string_view kind) {
  require(index >= 0 && index < count, "there is no {} {}, since there are {}", kind, index, count);
}

const void* empty_table() {
  // A list of fields that is four bytes long, and so has none; then a table that points back to it.
  alignas(4) static constexpr uint8_t bytes[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return bytes + 4;
}

File::File(std::span<const std::byte> bytes, const Limits& limits)
    : bytes_(bytes), budget_(limits) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) != 0) {
    aligned_copy_.assign(bytes.begin(), bytes.end());
    bytes_ = aligned_copy_;
  }
  // A file of 2 GiB or more keeps its weights after the flatbuffer.
  const size_t size = std::min<size_t>(bytes_.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  constexpr flatbuffers::uoffset_t max_depth = 16;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes_.data()), size, max_depth,
                                 static_cast<flatbuffers::uoffset_t>(size));
  require_format(schema::VerifyRootBuffer(verifier), "the TFLite file is damaged or truncated");
  root_ = schema::GetRoot(bytes_.data());
  require_supported(root_->version() == 3, "the TFLite schema version should be 3, but is {}",
                    root_->version());
}

const schema::Subgraph& File::subgraph(int64_t index) const {
  return item_of(root_->subgraphs(), index, "subgraph");
}

const schema::OperatorCode& File::code_of(const schema::Operator& source) const {
  return item_of(root_->codes(), source.code(), "operator code");
}

OperatorName File::name_of(const schema::Operator& source) {
  const schema::OperatorCode& code = code_of(source);
  const auto builtin =
      std::max(code.builtin(), static_cast<schema::BuiltinOperator>(code.narrow_builtin()));
  if (builtin == schema::BuiltinOperator::CUSTOM) {
    spend(text_of(code.custom_name()).size());
    return {std::string(text_of(code.custom_name())), true};
  }
  const std::string name = schema::EnumNameBuiltinOperator(builtin);
  return {name.empty() ? text("BUILTIN_{}", static_cast<int>(builtin)) : name};
}

std::span<const std::byte> File::data_of(const schema::Tensor& tensor) const {
  require_supported(tensor.external_buffer() == 0, "weights in another file are not supported");
  return tensor.buffer() == 0 ? std::span<const std::byte>() : buffer(tensor.buffer());
}

std::span<const std::byte> File::buffer(int64_t index) const {
  const schema::Buffer& stored = item_of(root_->buffers(), index, "buffer");
  return inside_or_at(stored.data(), stored.offset(), stored.size());
}

std::span<const std::byte> File::custom_options_of(const schema::Operator& source) const {
  return inside_or_at(source.custom_options(), source.custom_options_offset(),
                      source.custom_options_size());
}

std::span<const std::byte> File::inside_or_at(const flatbuffers::Vector<uint8_t>* inside,
                                              uint64_t offset, uint64_t size) const {
  if (count_of(inside) > 0) return std::as_bytes(std::span(inside->data(), inside->size()));
  if (offset <= 1) return {};
  require_format(offset <= bytes_.size() && size <= bytes_.size() - offset,
                 "the file is truncated: it has {} bytes, but names {} at offset {}", bytes_.size(),
                 size, offset);
  return bytes_.subspan(static_cast<size_t>(offset), static_cast<size_t>(size));
}

}  // namespace hunch::tflite
