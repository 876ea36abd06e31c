#include "tools/command/image_options.h"

#include <cfloat>
#include <numbers>

#include "internal.h"
#include "tools/io/numbers.h"

namespace hunch::cli {
namespace {

std::vector<float> floats(std::string_view word) {
  return io::parse_numbers(word, ',', -FLT_MAX, FLT_MAX);
}

template <class PerChannel>
bool store_per_channel(std::string_view word, PerChannel& target) {
  const std::vector<float> values = floats(word);
  if (values.empty() || values.size() > target.size()) return false;
  target = PerChannel::from(values);
  return true;
}

bool store_channels(std::string_view word, TextureOptions& options) {
  constexpr std::string_view letters = "rgbal";  // in the order of Channel
  if (word.empty() || word.size() > options.swizzle.size() ||
      word.find_first_not_of(letters) != std::string_view::npos) {
    return false;
  }
  options.swizzle = {};
  std::ranges::transform(word, options.swizzle.begin(), [&](char letter) {
    return static_cast<Channel>(letters.find(letter) + 1);
  });
  return true;
}

using Word = std::string_view;

template <auto Field, auto Value>
bool store_flag(Word /*word*/, TextureOptions& options) {
  options.*Field = Value;
  return true;
}

constexpr ImageOption all_image_options[] = {
    {"--layout", "nchw|nhwc", "Where the channels are, if the input's shape leaves it open",
     [](Word word, TextureOptions& o) {
       o.layout = word == "nchw" ? Layout::nchw : Layout::nhwc;
       return word == "nchw" || word == "nhwc";
     }},
    {"--size", "WxH", "For an input whose width and height are dynamic",
     [](Word word, TextureOptions& o) {
       const std::vector<int> sides = io::parse_numbers(word, 'x', 1, max_image_side);
       if (sides.size() != 2) return false;
       o.width = sides[0];
       o.height = sides[1];
       return true;
     }},
    {"--channels", "[rgbal]...", "A letter for each channel, as in bgr; l is luma", store_channels},
    {"--flip-y", nullptr, "Turn the image upside down first",
     store_flag<&TextureOptions::flip_y, true>},
    {"--linear", nullptr, "Convert the image's sRGB colours to linear ones",
     store_flag<&TextureOptions::tensor_space, ColorSpace::linear>},
    {"--scale", "S", "The value of white, other than 0. The default is 1, or 255 for plain bytes",
     [](Word word, TextureOptions& o) {
       o.scale = io::parse_number(word, -FLT_MAX, FLT_MAX).value_or(0);
       return o.scale != 0;
     }},
    {"--mean", "M[,M...]", "Subtracted after scaling: one for all channels, or for each",
     [](Word word, TextureOptions& o) { return store_per_channel(word, o.mean); }},
    {"--deviation", "D[,D...]", "Divides the result",
     [](Word word, TextureOptions& o) { return store_per_channel(word, o.deviation); }},
    {"--raw", nullptr, "Those three give a quantised input's bytes, not its real values",
     store_flag<&TextureOptions::raw, true>},
    {"--crop", "X,Y,W,H", "The part of the image to take, in pixels",
     [](Word word, TextureOptions& o) {
       const std::vector<float> v = floats(word);
       if (v.size() != 4 || v[2] <= 0 || v[3] <= 0) return false;
       o.crop = Crop{v[0], v[1], v[2], v[3], o.crop.angle};
       return true;
     }},
    {"--rotate", "DEGREES", "Turn the crop clockwise about its centre",
     [](Word word, TextureOptions& o) {
       const std::optional<double> degrees = io::parse_number(word, -360.0, 360.0);
       const auto angle = static_cast<float>(degrees.value_or(0) * std::numbers::pi / 180);
       o.crop = Crop{o.crop.x, o.crop.y, o.crop.width, o.crop.height, angle};
       return degrees.has_value();
     }},
    {"--letterbox", nullptr, "Keep the aspect ratio, between two bars",
     store_flag<&TextureOptions::fit, Fit::letterbox>},
    {"--fill", "R[,G,B,A]", "The colour of bars and of what is outside, from 0 to 1",
     [](Word word, TextureOptions& o) { return store_per_channel(word, o.fill); }},
};

}  // namespace

std::span<const ImageOption> image_options() { return all_image_options; }

TextureOptions with_arguments(const TextureOptions& options,
                              std::span<const ImageArgument> arguments) {
  // A crop is one option with its angle, but two arguments.
  TextureOptions overrides{.crop = options.crop};
  for (const ImageArgument& argument : arguments) argument.option->store(argument.word, overrides);
  return options.overridden_by(overrides);
}

}  // namespace hunch::cli
