// Images to tensors and back, a strip at a time.
#include "kernels/cpu/texture_texels.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using texels::Row;

/// For each pixel of a strip, the two source pixels around it along one axis.
struct Taps {
  int32_t low[texture_strip];
  int32_t high[texture_strip];
  Row weight;  // of `high`
};

struct alignas(64) Buffers {
  Row source[max_surface_channels];
  Row first[4];
  Row second[4];
  float spare[4 * texture_strip];
  std::byte gathered[4 * sizeof(float) * texture_strip];
  Taps x;
  Taps y;
};

/// Saturates far outside any image.
int64_t floor_of(double value) {
  constexpr int64_t far = int64_t{1} << 30;
  if (value <= -far || value >= far) return value < 0 ? -far : far;
  const auto whole = static_cast<int64_t>(value);
  return static_cast<double>(whole) > value ? whole - 1 : whole;
}

struct Span {
  int64_t begin;
  int64_t end;
};

/// Narrows `span` to the i for which 0 <= origin + i * step < extent.
Span inside(Span span, double origin, double step, double extent) {
  if (step == 0) return origin >= 0 && origin < extent ? span : Span{0, 0};
  const double enters = -origin / step;
  const double leaves = (extent - origin) / step;
  const Span found = step > 0 ? Span{-floor_of(-enters), -floor_of(-leaves)}
                              : Span{floor_of(leaves) + 1, floor_of(enters) + 1};
  return {most(span.begin, found.begin), least(span.end, found.end)};
}

/// Positions are kept relative to the strip's first pixel, so that floats resolve them as finely at
/// the far side of a large image as at the near one.
void find_taps(double origin, double step, int32_t extent, int64_t count, Taps& taps) {
  const int64_t base = least(most(floor_of(origin - 0.5), 0), extent - 1);
  const Vec start = splat(static_cast<float>(origin - 0.5 - static_cast<double>(base)));
  const Vec lowest = splat(static_cast<float>(-base));
  const Vec highest = splat(static_cast<float>(extent - 1 - base));
  Vec index = hn::Iota(Floats(), 0);
  for (int64_t i = 0; i < count; i += lanes, index = hn::Add(index, splat(lanes))) {
    const Vec free = hn::MulAdd(index, splat(static_cast<float>(step)), start);
    const Vec position = at_most(at_least(free, lowest), highest);
    const Vec whole = hn::Floor(position);
    const Vec next = at_most(hn::Add(whole, splat(1)), highest);
    store(hn::Sub(position, whole), taps.weight + i);
    hn::StoreU(hn::ConvertTo(Ints(), hn::Sub(whole, lowest)), Ints(), taps.low + i);
    hn::StoreU(hn::ConvertTo(Ints(), hn::Sub(next, lowest)), Ints(), taps.high + i);
  }
}

std::byte* row_of(const Surface& surface, const SurfacePlane& plane, int64_t y) {
  const int64_t stored = surface.bottom_up ? surface.height - 1 - y : y;
  return plane.data + (stored >> plane.y_shift) * plane.pitch;
}

int64_t texel_size(const Surface& surface, const SurfacePlane& plane) {
  return plane.channels * texels::size_of(surface.element);
}

/// Plain loads are as fast as gather instructions, and read no byte past a texel.
template <int64_t Size>
void gather(const Surface& surface, const SurfacePlane& plane, const int32_t* x, const int32_t* y,
            int64_t count, std::byte* HWY_RESTRICT to) {
  const int shift = plane.x_shift;
  if (y[0] == y[count - 1]) {  // y is monotonic
    const std::byte* row = row_of(surface, plane, y[0]);
    for (int64_t i = 0; i < count; ++i) memcpy(to + i * Size, row + (x[i] >> shift) * Size, Size);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    memcpy(to + i * Size, row_of(surface, plane, y[i]) + (x[i] >> shift) * Size, Size);
  }
}

void fetch(const Surface& surface, const SurfacePlane& plane, const int32_t* x, const int32_t* y,
           int64_t count, Row* rows, Buffers& buffers) {
  constexpr decltype(&gather<1>) by_size[] = {nullptr, gather<1>, gather<2>,  gather<3>, gather<4>,
                                              nullptr, gather<6>, nullptr,    gather<8>, nullptr,
                                              nullptr, nullptr,   gather<12>, nullptr,   nullptr,
                                              nullptr, gather<16>};
  by_size[texel_size(surface, plane)](surface, plane, x, y, count, buffers.gathered);
  texels::decode(surface.element, plane.channels, buffers.gathered, count, rows, buffers.spare);
}

void blend(Row* rows, const Row* others, int channels, const float* weights, int64_t count) {
  for (int c = 0; c < channels; ++c) {
    for (int64_t i = 0; i < count; i += lanes) {
      const Vec own = load(rows[c] + i);
      store(hn::MulAdd(hn::Sub(load(others[c] + i), own), load(weights + i), own), rows[c] + i);
    }
  }
}

/// Fills `buffers.source` with the `count` samples that start at position (x, y) of the source.
void sample(const TextureArgs& args, double x, double y, int64_t count, Buffers& buffers) {
  const Surface& surface = args.source;
  const Taps& across = buffers.x;
  const Taps& down = buffers.y;
  if (args.resamples || surface.planes[surface.plane_count - 1].x_shift != 0) {
    find_taps(x, args.to_source[0], surface.width, count, buffers.x);
    find_taps(y, args.to_source[3], surface.height, count, buffers.y);
  }
  Row* rows = buffers.source;
  for (int p = 0; p < surface.plane_count; rows += surface.planes[p++].channels) {
    const SurfacePlane& plane = surface.planes[p];
    if (args.resamples) {
      const auto sample_row = [&](const int32_t* source_rows, Row* result) HWY_ATTR {
        fetch(surface, plane, across.low, source_rows, count, result, buffers);
        fetch(surface, plane, across.high, source_rows, count, buffers.second, buffers);
        blend(result, buffers.second, plane.channels, across.weight, count);
      };
      sample_row(down.low, rows);
      sample_row(down.high, buffers.first);
      blend(rows, buffers.first, plane.channels, down.weight, count);
    } else if (plane.x_shift != 0) {
      fetch(surface, plane, across.low, down.low, count, rows, buffers);
    } else {
      const std::byte* from =
          row_of(surface, plane, floor_of(y)) + floor_of(x) * texel_size(surface, plane);
      texels::decode(surface.element, plane.channels, from, count, rows, buffers.spare);
    }
  }
}

/// Returns `to`, or one of `rows` if the mix changes nothing.
const float* apply_mix(const ChannelMix& mix, const float* const* rows, int64_t count, float* to) {
  const Vec bias = splat(mix.bias);
  const Vec divisor = splat(mix.divisor);
  const bool divides = mix.divisor != 1;
  if (mix.terms == 0) {
    fill_floats(to, hn::Div(bias, divisor), round_up(count));
    return to;
  }
  const float* from = rows[mix.channel[0]];
  if (mix.terms == 1 && mix.weight[0] == 1 && mix.bias == 0 && !divides) return from;
  const Vec weight = splat(mix.weight[0]);
  const int terms = mix.terms;
  for (int64_t i = 0; i < count; i += lanes) {
    Vec sum = hn::MulAdd(load(from + i), weight, bias);
    for (int k = 1; k < terms; ++k) {
      sum = hn::MulAdd(load(rows[mix.channel[k]] + i), splat(mix.weight[k]), sum);
    }
    store(divides ? hn::Div(sum, divisor) : sum, to + i);
  }
  return to;
}

/// IEC 61966-2-1, continued below 0 and above 1.
void convert_colour(const TextureArgs& args, const float* from, int64_t count, float* to) {
  const bool decodes = args.transfer == Transfer::srgb_to_linear;
  for (int64_t i = 0; i < count; i += lanes) {
    Vec value = load(from + i);
    if (args.clamps) value = at_most(at_least(value, zero()), splat(1));
    if (args.transfer != Transfer::none) {
      const Vec base =
          decodes ? hn::MulAdd(value, splat(1 / 1.055f), splat(0.055f / 1.055f)) : value;
      const Vec power = exp(hn::Mul(log(base), splat(decodes ? 2.4f : 1 / 2.4f)));
      const Vec curve = decodes ? power : hn::MulAdd(power, splat(1.055f), splat(-0.055f));
      value = hn::IfThenElse(hn::Gt(value, splat(decodes ? 0.04045f : 0.0031308f)), curve,
                             hn::Mul(value, splat(decodes ? 1 / 12.92f : 12.92f)));
    }
    store(value, to + i);
  }
}

/// Divides and rounds as QuantizeLinear does, so that the bytes are those of the float tensor.
const float* quantize_row(const float* from, float step, float zero_point, int64_t count,
                          float* to) {
  for (int64_t i = 0; i < count; i += lanes) {
    store(hn::Add(hn::Round(hn::Div(load(from + i), splat(step))), splat(zero_point)), to + i);
  }
  return to;
}

/// `rgba` must not lie in `buffers.second`.
void write_pixels(const TextureArgs& args, const float* const* rgba, int64_t x, int64_t y,
                  int64_t count, Buffers& buffers) {
  const Surface& surface = args.target;
  int channel = 0;
  for (int p = 0; p < surface.plane_count; ++p) {
    const SurfacePlane& plane = surface.planes[p];
    const float* rows[4] = {};
    for (int c = 0; c < plane.channels; ++c, ++channel) {
      rows[c] = apply_mix(args.to_target[channel], rgba, count, buffers.second[c]);
      if (const float step = args.quantization.step[channel]; step != 0) {
        rows[c] =
            quantize_row(rows[c], step, args.quantization.zero[channel], count, buffers.second[c]);
      }
    }
    texels::encode(surface.element, plane.channels, rows, count,
                   row_of(surface, plane, y) + x * texel_size(surface, plane), buffers.spare);
  }
}

void fill_pixels(const TextureArgs& args, Span span, int64_t y, Buffers& buffers) {
  const int64_t count = span.end - span.begin;
  if (!args.fills || count <= 0) return;
  const float* rgba[4];
  for (int c = 0; c < 4; ++c) {
    fill_floats(buffers.first[c], splat(args.fill[c]), round_up(count));
    rgba[c] = buffers.first[c];
  }
  write_pixels(args, rgba, span.begin, y, count, buffers);
}

void convert_strip(const TextureArgs& args, Span strip, int64_t y, Buffers& buffers) {
  // Where the centre of this row's first pixel lies in the source.
  const double* matrix = args.to_source;
  const double centre = static_cast<double>(y) + 0.5;
  const double origin_x = matrix[0] * 0.5 + matrix[1] * centre + matrix[2];
  const double origin_y = matrix[3] * 0.5 + matrix[4] * centre + matrix[5];
  const PixelRect& window = args.window;
  Span shown{most(strip.begin, window.x), least(strip.end, window.x + window.width)};
  shown = inside(shown, origin_x, matrix[0], args.source.width);
  shown = inside(shown, origin_y, matrix[3], args.source.height);
  const int64_t count = shown.end - shown.begin;
  if (count <= 0 || y < window.y || y >= window.y + window.height) {
    return fill_pixels(args, strip, y, buffers);
  }
  fill_pixels(args, {strip.begin, shown.begin}, y, buffers);
  fill_pixels(args, {shown.end, strip.end}, y, buffers);

  const auto skipped = static_cast<double>(shown.begin);
  sample(args, origin_x + skipped * matrix[0], origin_y + skipped * matrix[3], count, buffers);
  const float* source[max_surface_channels];
  for (int c = 0; c < max_surface_channels; ++c) source[c] = buffers.source[c];
  const float* rgba[4] = {};
  for (int c = 0; c < 4; ++c) {
    if (args.to_rgba[c].divisor == 0) continue;  // no channel of the target reads it
    rgba[c] = apply_mix(args.to_rgba[c], source, count, buffers.first[c]);
    if (c < 3 && (args.clamps || args.transfer != Transfer::none)) {
      convert_colour(args, rgba[c], count, buffers.first[c]);
      rgba[c] = buffers.first[c];
    }
  }
  write_pixels(args, rgba, shown.begin, y, count, buffers);
}

void run_texture(const void* untyped, const Env& /*env*/, int64_t first, int64_t last) {
  const auto& args = *static_cast<const TextureArgs*>(untyped);
  Buffers buffers = {};
  const int64_t end = least(last * args.strips_per_tile, args.strips_per_row * args.target.height);
  for (int64_t unit = first * args.strips_per_tile; unit < end; ++unit) {
    const int64_t x = unit % args.strips_per_row * texture_strip;
    convert_strip(args, {x, least(x + texture_strip, args.target.width)},
                  unit / args.strips_per_row, buffers);
  }
}

}  // namespace

extern const Kernel texture_kernel;
const Kernel texture_kernel = run_texture;

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
