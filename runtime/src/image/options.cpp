#include "image/options.h"

#include "hunch/model.h"

namespace hunch {
namespace {

constexpr TextureOptions no_options;

}  // namespace

TextureOptions TextureOptions::overridden_by(const TextureOptions& overrides) const {
  const bool changes_units =
      (overrides.normalizes() || overrides.raw.given()) && overrides.raw.value != raw.value;
  TextureOptions merged = changes_units ? without_normalization(*this) : *this;
  for_each_texture_option([&](const char* /*name*/, auto field) {
    if (is_given(overrides.*field)) merged.*field = overrides.*field;
  });
  return merged;
}

bool TextureOptions::operator==(const TextureOptions& other) const {
  bool equal = true;
  for_each_texture_option([&](const char* /*name*/, auto field) {
    equal &= this->*field == other.*field && is_given(this->*field) == is_given(other.*field);
  });
  return equal;
}

TextureOptions Port::texture_with(const TextureOptions& overrides) const {
  TextureOptions merged = texture.value_or(no_options).overridden_by(overrides);
  if (merged.layout == Layout::unspecified) merged.layout = descriptor.layout();
  return merged;
}

uint32_t given_defaults(const TextureOptions& options) {
  uint32_t given = 0;
  uint32_t bit = 1;
  for_each_texture_option([&](const char* /*name*/, auto field) {
    if (is_given(options.*field) && options.*field == no_options.*field) given |= bit;
    bit <<= 1;
  });
  return given;
}

void keep_given_defaults(TextureOptions& options, uint32_t given) {
  for_each_texture_option([&](const char* /*name*/, auto field) {
    if ((given & 1) == 0 && options.*field == no_options.*field) options.*field = no_options.*field;
    given >>= 1;
  });
}

TextureOptions without_normalization(TextureOptions options) {
  options.scale = 0;
  options.mean = NotGiven();
  options.deviation = NotGiven();
  options.raw = NotGiven();
  return options;
}

bool quantizes(const TextureOptions& options, DataType type, const Quantization& quantization) {
  return options.normalizes() && !options.raw && !quantization.scales.empty() &&
         (type == DataType::int8 || type == DataType::uint8);
}

bool quantizes(const TextureOptions& options, const TensorDescriptor& descriptor) {
  return quantizes(options, descriptor.data_type(), descriptor.quantization());
}

}  // namespace hunch
