// A depthwise convolution. An item takes one vector of channels, for PIXELS outputs of a row.
//
// With KERNEL_X and STRIDE_X the window's width is known and undilated, so the item loads each
// pixel of a row once for all its outputs. With STAGED, a work-group of ITEMS_C x ITEMS_X x ITEMS_Y
// first copies the PATCH_Y x PATCH_X pixels under its outputs to local memory.

INLINE Vector read_pixel(PARAMETERS, int image, int y, int x, int channel) {
  if ((uint)y >= (uint)height || (uint)x >= (uint)width) return 0;
  const int at = image * data_image + y * data_y + x * data_x + channel * data_step;
#if WHOLE_VECTORS
  return LOAD_VECTOR(data, at);
#else
  return read_data(ARGUMENTS, at, columns - channel);
#endif
}

// The remainder of `rest` among the blocks of `size` that cover `extent`, as an index into that.
INLINE int take_block(uint* rest, uint extent, uint size) {
  const uint blocks = (extent + size - 1) / size;
  const uint index = *rest;
  *rest = index / blocks;
  return (index - *rest * blocks) * size;
}

KERNEL {
#if STAGED
  local Vector patch[PATCH_Y * PATCH_X][ITEMS_C];
  const int lane = get_local_id(0) % ITEMS_C;
  const uint item = get_local_id(0) / ITEMS_C;
  uint image = GROUP;
  const int channel = take_block(&image, columns, ITEMS_C * LANES) + lane * LANES;
  const int left = take_block(&image, out_width, ITEMS_X * PIXELS);
  const int top = take_block(&image, out_height, ITEMS_Y);
  for (int n = item; n < PATCH_Y * PATCH_X && channel < columns; n += ITEMS_X * ITEMS_Y) {
    const int dy = n / PATCH_X;
    patch[n][lane] = read_pixel(ARGUMENTS, image, top * stride_y - pad_y + dy,
                                left * stride_x - pad_x + n - dy * PATCH_X, channel);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int x = left + item % ITEMS_X * PIXELS;
  const int y = top + item / ITEMS_X;
  if (channel >= columns || x >= out_width || y >= out_height) return;
#define PIXEL(dy, dx) \
  patch[((y - top) * stride_y + (dy)) * PATCH_X + (x - left) * stride_x + (dx)][lane]
#else
  if (ITEM >= items) return;
  uint image = ITEM;
  const int channel = take_block(&image, columns, LANES);
  const int x = take_block(&image, out_width, PIXELS);
  const int y = take_block(&image, out_height, 1);
#define PIXEL(dy, dx) \
  read_pixel(ARGUMENTS, image, y * stride_y - pad_y + (dy), x * stride_x - pad_x + (dx), channel)
#endif

  const int first_weight = weights_column(ARGUMENTS, channel);
#define WEIGHT(tap) weights_vector(ARGUMENTS, first_weight + (tap) * weights_k, columns - channel)
  Vector sums[PIXELS], totals[PIXELS];
  UNROLL for (int i = 0; i < PIXELS; ++i) sums[i] = totals[i] = 0;
  for (int tap_y = 0; tap_y < kernel_y; ++tap_y) {
#ifdef KERNEL_X
    Vector line[(PIXELS - 1) * STRIDE_X + KERNEL_X];
    UNROLL for (int n = 0; n < (PIXELS - 1) * STRIDE_X + KERNEL_X; ++n) {
      line[n] = PIXEL(tap_y * dilation_y, n);
    }
    UNROLL for (int tap_x = 0; tap_x < KERNEL_X; ++tap_x) {
      const Vector weight = WEIGHT(tap_y * KERNEL_X + tap_x);
      UNROLL for (int i = 0; i < PIXELS; ++i) sums[i] += line[i * STRIDE_X + tap_x] * weight;
    }
#else
    for (int tap_x = 0; tap_x < kernel_x; ++tap_x) {
      const Vector weight = WEIGHT(tap_y * kernel_x + tap_x);
      UNROLL for (int i = 0; i < PIXELS; ++i) {
        sums[i] += PIXEL(tap_y * dilation_y, i * stride_x + tap_x * dilation_x) * weight;
      }
      if (tap_x % PART == PART - 1) bank(sums, totals, PIXELS);
    }
#endif
    bank(sums, totals, PIXELS);
  }
  withdraw(sums, totals, PIXELS);

  const Channels channels = read_channels(ARGUMENTS, channel, columns - channel);
  const int residual_at = image * residual_image + y * residual_y + channel * residual_step;
  const int out_at = image * out_image + y * out_y + channel;
  _Pragma("unroll 1") for (int at = x; at < min(x + PIXELS, out_width); ++at) {
    finish(ARGUMENTS, sums[0], &channels, residual_at + at * residual_x, out_at + at * out_x);
    UNROLL for (int next = 1; next < PIXELS; ++next) sums[next - 1] = sums[next];
  }
}
