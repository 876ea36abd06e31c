// Begins the programs of MatMul, Conv and depthwise Conv: vectors of LANES channels, and the
// epilogue that every sum goes through.
//
// Whether there is a bias, a residual, a slope or a clamp is a matter of arguments, so that the
// layers of a model share few programs.

// Unoptimised, every call in an inner loop would copy all PARAMETERS. So Oclgrind optimises these
// programs too, and they avoid what it then cannot run: `%` beside `/`, and vectors built by lane.
#define NEEDS_OPTIMIZER
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

typedef VECTOR(float, LANES) Vector;

// A GPU moves a vector in one instruction only if the compiler knows that it is aligned.
#if ALIGNS
#define IS_ALIGNED(x, at) (((x##_start + (at)) & 3) == 0)
#define LOAD_VECTOR(x, at) CAT(load_aligned_, x##_STORAGE)(x##_pointer + (at))
#define STORE_VECTOR(x, at, value) CAT(store_aligned_, x##_STORAGE)(value, x##_pointer + (at))
#define load_aligned_float(p) (*(global const float4*)(p))
#define load_aligned_half(p) vloada_half4(0, p)
#define store_aligned_float(value, p) (*(global float4*)(p) = (value))
#define store_aligned_half(value, p) vstorea_half4_rte(value, 0, p)
#else
#define IS_ALIGNED(x, at) true
#define LOAD_VECTOR(x, at) x##_loadn(LANES, at)
#define STORE_VECTOR(x, at, value) x##_storen(LANES, at, value)
#endif

// read_x gives `count` elements that are x_step apart, and then zeros.
#define DEFINE_READ(x)                                                                   \
  INLINE Vector read_##x(PARAMETERS, int at, int count) {                                \
    if (x##_step == 1 && count >= LANES && IS_ALIGNED(x, at)) return LOAD_VECTOR(x, at); \
    float lanes[LANES];                                                                  \
    UNROLL for (int i = 0; i < LANES; ++i) {                                             \
      lanes[i] = i < count ? x##_load(at + i * x##_step) : 0;                            \
    }                                                                                    \
    return CAT(load_plain, LANES)(lanes);                                                \
  }

DEFINE_READ(data)
DEFINE_READ(weights)
DEFINE_READ(bias)
DEFINE_READ(slope)
DEFINE_READ(residual)

// One running sum drifts over many terms. So with DEEP, each PART terms are moved to a total, and
// only what that rounds away stays in the sum. Without it, the totals are never touched.
#define PART 1024

INLINE void bank(Vector* sums, Vector* totals, const int count) {
  UNROLL for (int n = 0; n < count * DEEP; ++n) {
    Vector lost = 0;
    ADD_CAREFULLY(Vector, totals[n], lost, sums[n])
    sums[n] = lost;
  }
}

INLINE void withdraw(Vector* sums, const Vector* totals, const int count) {
  UNROLL for (int n = 0; n < count * DEEP; ++n) sums[n] += totals[n];
}

// Where a column's weights begin. Packed ones lie in panels of PANEL columns, padded with zeros.
INLINE int weights_column(PARAMETERS, uint column) {
#if PACKED
  return column / PANEL * weights_panel + column % PANEL;
#else
  return column * weights_step;
#endif
}

// `count` is positive.
INLINE Vector weights_vector(PARAMETERS, int at, int count) {
#if PACKED
  return LOAD_VECTOR(weights, at);
#else
  return read_weights(ARGUMENTS, at, count);
#endif
}

// What the epilogue needs of `count` channels, or of a vector of them if there are more.
typedef struct {
  Vector bias;
  Vector slope;
  int count;
} Channels;

INLINE Channels read_channels(PARAMETERS, int first, int count) {
  Channels channels;
  channels.bias = bias_step ? read_bias(ARGUMENTS, first * bias_step, count) : (Vector)bias_load(0);
  channels.slope =
      slope_step ? read_slope(ARGUMENTS, first * slope_step, count) : (Vector)slope_load(0);
  channels.count = count;
  return channels;
}

INLINE void finish(PARAMETERS, Vector value, const Channels* channels, int residual_at,
                   int out_at) {
  value += channels->bias;
  if (adds_residual) value += read_residual(ARGUMENTS, residual_at, channels->count);
  value = value < 0.0f ? value * channels->slope : value;
  // Unlike min and max, these keep a NaN.
  value = value < low ? (Vector)low : value;
  value = value > high ? (Vector)high : value;
  value = EPILOGUE(value);
  if (channels->count >= LANES && IS_ALIGNED(out, out_at)) {
    STORE_VECTOR(out, out_at, value);
    return;
  }
  float lanes[LANES];
  CAT(store_plain, LANES)(value, lanes);
  UNROLL for (int i = 0; i < LANES; ++i) {
    if (i < channels->count) out_store(out_at + i, lanes[i]);
  }
}
