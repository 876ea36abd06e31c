#include "tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>

namespace hunch::tflite {

Attributes read_custom_options(File& file, std::span<const std::byte> bytes) {
  file.spend(4 * uint64_t{bytes.size()});
  if (bytes.empty() || bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return {};
  // Aligned, and with a zero after it, since the verifier lets a key run to the very end.
  std::vector<uint8_t> copy(bytes.size() + 1);
  std::memcpy(copy.data(), bytes.data(), bytes.size());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(copy.data(), bytes.size(), &visited)) return {};
  const flexbuffers::Reference root = flexbuffers::GetRoot(copy.data(), bytes.size());
  if (!root.IsMap()) return {};

  const flexbuffers::Map map = root.AsMap();
  Attributes attributes;
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const std::string key = map.Keys()[i].AsKey();
    const flexbuffers::Reference value = map.Values()[i];
    file.spend(sizeof(Attribute) + key.size() + (value.IsString() ? value.AsString().size() : 0));
    if (value.IsFloat()) {
      attributes.push_back({key, value.AsFloat()});
    } else if (value.IsIntOrUint() || value.IsBool()) {
      attributes.push_back({key, value.AsInt64()});
    } else if (value.IsString()) {
      attributes.push_back({key, value.AsString().str()});
    }
  }
  return attributes;
}

}  // namespace hunch::tflite
