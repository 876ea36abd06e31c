// The fields of TextureOptions, and what they mean for an 8-bit tensor.
#pragma once

#include "hunch/texture.h"

namespace hunch {

/// Calls `visit(name, member)` for each field. Assets number the fields in this order.
void for_each_texture_option(const auto& visit) {
  visit("layout", &TextureOptions::layout);
  visit("width", &TextureOptions::width);
  visit("height", &TextureOptions::height);
  visit("channels", &TextureOptions::channels);
  visit("swizzle", &TextureOptions::swizzle);
  visit("flip_y", &TextureOptions::flip_y);
  visit("image_space", &TextureOptions::image_space);
  visit("tensor_space", &TextureOptions::tensor_space);
  visit("scale", &TextureOptions::scale);
  visit("mean", &TextureOptions::mean);
  visit("deviation", &TextureOptions::deviation);
  visit("crop", &TextureOptions::crop);
  visit("fit", &TextureOptions::fit);
  visit("fill", &TextureOptions::fill);
  visit("raw", &TextureOptions::raw);
}

template <class Field>
concept KnowsIfGiven = requires(Field field) {
  field.given();
};

template <class Field>
bool is_given(const Field& field) {
  if constexpr (KnowsIfGiven<Field>) {
    return field.given();
  } else {
    return field != Field{};
  }
}

/// Has a bit for each field that is given with its default value.
uint32_t given_defaults(const TextureOptions& options);
/// Takes back each field that has its default value and no bit in `given`.
void keep_given_defaults(TextureOptions& options, uint32_t given);

/// The same options with no scale, mean, deviation or `raw`.
TextureOptions without_normalization(TextureOptions options);

/// Whether the tensor holds the normalised values quantised, and not as floats or raw bytes.
bool quantizes(const TextureOptions& options, DataType type, const Quantization& quantization);
bool quantizes(const TextureOptions& options, const TensorDescriptor& descriptor);

}  // namespace hunch
