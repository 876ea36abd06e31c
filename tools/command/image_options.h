// The options that say how an image file becomes a tensor.
#pragma once

#include <string_view>

#include "hunch/texture.h"

namespace hunch::cli {

struct ImageOption {
  const char* name;
  const char* form;  // of its value; null for a flag
  const char* help;
  /// False if `word` is not of that form.
  bool (*store)(std::string_view word, TextureOptions& options);
};

std::span<const ImageOption> image_options();

/// An option that was given, with a `word` of its form.
struct ImageArgument {
  const ImageOption* option;
  std::string word;
};

/// `options`, changed by `arguments`.
TextureOptions with_arguments(const TextureOptions& options,
                              std::span<const ImageArgument> arguments);

}  // namespace hunch::cli
