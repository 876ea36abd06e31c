#include <algorithm>
#include <cmath>

#include "internal.h"
#include "settings/apply_settings.h"

namespace hunch {
namespace {

/// What the first channel keeps of the colours from black to white, once it is bytes.
struct Coverage {
  double share = 0;   // of the colours that are not clamped
  double levels = 0;  // of an 8-bit image that stay apart
};

Coverage coverage(const TextureOptions& options, double usual_scale, double step, double zero) {
  const double scale = options.scale != 0 ? options.scale : usual_scale;
  const auto byte = [&](double colour) {
    return (colour * scale - options.mean[0]) / options.deviation[0] / step + zero;
  };
  const double kept = std::abs(std::clamp(byte(1), 0.0, 255.0) - std::clamp(byte(0), 0.0, 255.0));
  const double share = kept / std::abs(byte(1) - byte(0));
  return {share, std::min(kept, 255 * share)};
}

/// Settings of version 1 have no `raw`, and were written both ways: in bytes, and in the units of
/// the float model. Options in bytes clamp or flatten the picture when they are taken as real
/// values, which tells the two apart.
bool suits_only_bytes(const TextureOptions& options, const TensorDescriptor& port) {
  // A mean that is a fraction of white is never one in bytes, however coarse the port is.
  if (options.scale <= 1 && options.mean[0] > 0 && options.mean[0] < 1) return false;
  const Quantization& how = port.quantization();
  const double zero = static_cast<double>(how.zero_points.empty() ? 0 : how.zero_points[0]) +
                      (port.data_type() == DataType::int8 ? 128 : 0);
  const Coverage real = coverage(options, 1, how.scales[0], zero);
  const Coverage raw = coverage(options, 255, 1, 0);
  if (real.share >= 0.75 && real.levels >= 32) return false;
  return raw.share >= 1.0 / 3 && raw.levels > 1.5 * real.levels;
}

}  // namespace

TextureOptions settle_texture(const Port& port, TextureOptions settings) {
  if (!settings.raw.given() && quantizes(settings, port.descriptor) &&
      suits_only_bytes(settings, port.descriptor)) {
    settings.raw = true;
  }
  const TextureOptions own = port.texture.value_or(TextureOptions());
  return (settings.scale != 0 ? without_normalization(own) : own).overridden_by(settings);
}

}  // namespace hunch
