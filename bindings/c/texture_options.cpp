// Texture options, with what the caller gave kept apart from what it left alone.
#include <algorithm>
#include <cmath>

#include "bindings/c/objects.h"
#include "bindings/c/textures.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

static_assert(HUNCH_CHANNEL_LUMA == static_cast<int>(Channel::luma) &&
              HUNCH_LAYOUT_NHWC == static_cast<int>(Layout::nhwc));

constexpr float no_number = not_given<float>;

constexpr hunch_texture_options nothing_given{
    .flip_y = HUNCH_NOT_GIVEN,
    .image_space = HUNCH_NOT_GIVEN,
    .tensor_space = HUNCH_NOT_GIVEN,
    .fit = HUNCH_NOT_GIVEN,
    .mean = {no_number, no_number, no_number, no_number},
    .deviation = {no_number, no_number, no_number, no_number},
    .crop = {no_number, no_number, no_number, no_number},
    .crop_angle = no_number,
    .fill = {no_number, no_number, no_number, no_number},
    .raw = HUNCH_NOT_GIVEN};

float given_or(float field, float otherwise) { return was_given(field) ? field : otherwise; }

bool any_given(std::span<const float> fields) {
  return std::ranges::any_of(fields, was_given<float>);
}

std::array<float, 4> completed(std::span<const float> fields, std::array<float, 4> values) {
  std::ranges::transform(fields, values, values.begin(), given_or);
  return values;
}

/// Elements that are given from the first on make a list, so that one stands for all channels.
template <class Values>
Values to_channel_values(std::span<const float> fields, const Values& of_port) {
  const auto end = std::ranges::find(fields, no_number);
  if (any_given({end, fields.end()})) return completed(fields, of_port);
  return Values::from({fields.begin(), end});
}

/// A caller can read -0 as the default mean, and yet it tells that no mean was chosen. That matters
/// to a quantised port, for which a mean of 0 turns pixels into real values.
constexpr float default_mean = -0.0F;

bool has_default_normalization(const hunch_texture_options& o) {
  return std::ranges::all_of(o.mean, [](float mean) { return mean == 0 && std::signbit(mean); }) &&
         std::ranges::count(o.deviation, 1.0F) == std::ssize(o.deviation);
}

hunch_texture_options from_options(const TextureOptions& o) {
  hunch_texture_options options{
      .layout = static_cast<int32_t>(o.layout),
      .width = o.width,
      .height = o.height,
      .channels = o.channels,
      .flip_y = o.flip_y,
      .image_space = o.image_space.given() ? static_cast<int32_t>(o.image_space) : HUNCH_NOT_GIVEN,
      .tensor_space = static_cast<int32_t>(o.tensor_space),
      .fit = static_cast<int32_t>(o.fit),
      .scale = o.scale,
      .crop = {o.crop.x, o.crop.y, o.crop.width, o.crop.height},
      .crop_angle = o.crop.angle,
      .raw = o.raw};
  std::ranges::transform(o.swizzle, options.swizzle,
                         [](Channel channel) { return static_cast<int32_t>(channel); });
  std::ranges::copy(o.mean, options.mean);
  std::ranges::copy(o.deviation, options.deviation);
  std::ranges::copy(o.fill, options.fill);
  if (!o.normalizes()) std::ranges::fill(options.mean, default_mean);
  return options;
}

TextureOptions to_overrides(const hunch_texture_options* given, const TextureOptions& of_port) {
  if (given == nullptr) return {};
  const hunch_texture_options o = read_options(given, nothing_given);
  TextureOptions options{.layout = to_enum(o.layout, Layout::nhwc, "layout"),
                         .width = o.width,
                         .height = o.height,
                         .channels = o.channels,
                         .scale = o.scale};
  std::ranges::transform(o.swizzle, options.swizzle.begin(), [](int32_t channel) {
    return to_enum(channel, Channel::luma, "channel");
  });
  if (was_given(o.flip_y)) options.flip_y = o.flip_y != 0;
  if (was_given(o.image_space)) {
    options.image_space = to_enum(o.image_space, ColorSpace::linear, "colour space");
  }
  if (was_given(o.tensor_space)) {
    options.tensor_space = to_enum(o.tensor_space, ColorSpace::linear, "colour space");
  }
  if (was_given(o.fit)) options.fit = to_enum(o.fit, Fit::letterbox, "fit");
  if (was_given(o.raw)) {
    options.raw = o.raw != 0;
  } else if (o.scale == of_port.scale && std::ranges::equal(o.mean, of_port.mean) &&
             std::ranges::equal(o.deviation, of_port.deviation)) {
    // These are the port's own values, in a struct that may be too short to have its `raw` too.
    options.raw = of_port.raw;
  }
  if (of_port.normalizes() || !has_default_normalization(o)) {
    options.mean = to_channel_values(o.mean, of_port.mean);
    options.deviation = to_channel_values(o.deviation, of_port.deviation);
  }
  if (any_given(o.fill)) options.fill = completed(o.fill, of_port.fill);
  if (any_given(o.crop) || was_given(o.crop_angle)) {
    const Crop& crop = of_port.crop;
    const auto [x, y, width, height] = completed(o.crop, {crop.x, crop.y, crop.width, crop.height});
    options.crop = {x, y, width, height, given_or(o.crop_angle, crop.angle)};
  }
  return options;
}

}  // namespace

namespace hunch::capi {

TextureOptions to_texture_options(const hunch_texture_options* given) {
  return to_overrides(given, {});
}

TextureOptions to_texture_options(const hunch_texture_options* given, hunch_handle owner,
                                  hunch_binding id) {
  const Port* port = ports_of(owner).find_port(id);
  return to_overrides(given, port != nullptr && port->texture ? *port->texture : TextureOptions());
}

}  // namespace hunch::capi

hunch_status hunch_texture_options_init(hunch_texture_options* options, size_t size) {
  return init_options(__func__, options, size, nothing_given);
}

hunch_status hunch_get_texture_options(hunch_handle owner, hunch_binding port,
                                       hunch_texture_options* options, size_t size) {
  return call(__func__, [&] {
    const Port* found = ports_of(owner).find_port(port);
    require_argument(found != nullptr, "the model has no input or output with id {}", port);
    hunch_texture_options stored = from_options(found->texture.value_or(TextureOptions()));
    stored.size = size;
    write_struct(options, size, stored, "options");
  });
}
