// Images to tensors and back, a pixel of the target to each work-item. It follows the CPU's kernel,
// whose arguments kernels/cpu/texture_args.h explains. Only the two surfaces' elements are compiled
// in, as SOURCE and TARGET, which are kernels::Element numbers.

#define F32 1
#define U8 2
#define I8 3
#define F16 10

// These four mirror kernels/gpu/texture_job.h.

typedef struct {
  int offset, pitch, x_shift, y_shift;
} Channel;

typedef struct {
  int width, height, bottom_up, channel_count, texel_bytes[6];
  Channel channels[6];
} Surface;

typedef struct {
  int terms, channel[3];
  float weight[3], bias, divisor;
} Mix;

typedef struct {
  long to_source[6];
  int fraction_bits, resamples, clamps, transfer, fills, window[4], unused;
  float fill[4], byte_step[4], byte_zero[4];
  Surface source, target;
  Mix to_rgba[4], to_target[4];
} Job;

// A macro, since some compilers copy a kernel's structure to private memory if its address is taken.
#define ADDRESS(surface, c, x, y)                                                           \
  (surface.channels[c].offset + ((x) >> surface.channels[c].x_shift) * surface.texel_bytes[c] + \
   ((surface.bottom_up ? surface.height - 1 - (y) : (y)) >> surface.channels[c].y_shift) *  \
       surface.channels[c].pitch)

#define APPLY(mix, values, result)                                                   \
  result = mix.bias;                                                                 \
  for (int k = 0; k < mix.terms; ++k) result = fma(values[mix.channel[k]], mix.weight[k], result); \
  result /= mix.divisor

float read_sample(global const uchar* at) {
#if SOURCE == F32
  return *(global const float*)at;
#elif SOURCE == F16
  return vload_half(0, (global const half*)at);
#else
  return *at ^ (SOURCE == I8 ? 128 : 0);
#endif
}

void write_sample(float value, global uchar* at) {
#if TARGET == F32
  *(global float*)at = value;
#elif TARGET == F16
  vstore_half_rte(value, 0, (global half*)at);
#else
  *at = (int)rint(value > 0 ? fmin(value, 255) : 0) ^ (TARGET == I8 ? 128 : 0);
#endif
}

// IEC 61966-2-1, continued below 0 and above 1.
float convert_colour(float value, int transfer) {
  if (transfer == 1) {
    return value > 0.04045f ? powr((value + 0.055f) / 1.055f, 2.4f) : value / 12.92f;
  }
  return value > 0.0031308f ? 1.055f * powr(value, 1 / 2.4f) - 0.055f : value * 12.92f;
}

// The pixel at or before a fixed-point position, the one after it, and the weight of that one.
float find_taps(long position, int extent, int bits, int* low, int* high) {
  const long one = 1L << bits;
  const long at = clamp(position - one / 2, 0L, (extent - 1) * one);
  *low = (int)(at >> bits);
  *high = min(*low + 1, extent - 1);
  return ldexp((float)(at & (one - 1)), -bits);
}

kernel void hunch_texture(const int first_tile, const Job job, global const uchar* restrict source,
                          global uchar* restrict target) {
  const int x = ITEM % job.target.width;
  const int y = ITEM / job.target.width;
  if (y >= job.target.height) return;
  const long across = job.to_source[0] * x + job.to_source[1] * y + job.to_source[2];
  const long down = job.to_source[3] * x + job.to_source[4] * y + job.to_source[5];
  const int bits = job.fraction_bits;
  const bool shown = x >= job.window[0] && x < job.window[0] + job.window[2] &&
                     y >= job.window[1] && y < job.window[1] + job.window[3] && across >= 0 &&
                     down >= 0 && across >> bits < job.source.width &&
                     down >> bits < job.source.height;
  if (!shown && !job.fills) return;

  float rgba[4] = {job.fill[0], job.fill[1], job.fill[2], job.fill[3]};
  if (shown) {
    int left, right, top, bottom;
    const float to_right = find_taps(across, job.source.width, bits, &left, &right);
    const float to_bottom = find_taps(down, job.source.height, bits, &top, &bottom);
    float samples[6] = {0, 0, 0, 0, 0, 0};
    for (int c = 0; c < job.source.channel_count; ++c) {
      float upper = read_sample(source + ADDRESS(job.source, c, left, top));
      if (job.resamples) {
        float lower = read_sample(source + ADDRESS(job.source, c, left, bottom));
        upper += (read_sample(source + ADDRESS(job.source, c, right, top)) - upper) * to_right;
        lower += (read_sample(source + ADDRESS(job.source, c, right, bottom)) - lower) * to_right;
        upper += (lower - upper) * to_bottom;
      }
      samples[c] = upper;
    }
    for (int c = 0; c < 4; ++c) {
      if (job.to_rgba[c].divisor == 0) continue;  // no channel of the target reads it
      float value;
      APPLY(job.to_rgba[c], samples, value);
      if (c < 3 && job.clamps) value = clamp(value, 0.0f, 1.0f);
      rgba[c] = c < 3 && job.transfer ? convert_colour(value, job.transfer) : value;
    }
  }
  for (int c = 0; c < job.target.channel_count; ++c) {
    float value;
    APPLY(job.to_target[c], rgba, value);
#if TARGET == U8 || TARGET == I8
    if (job.byte_step[c] != 0) value = rint(value / job.byte_step[c]) + job.byte_zero[c];
#endif
    write_sample(value, target + ADDRESS(job.target, c, x, y));
  }
}
