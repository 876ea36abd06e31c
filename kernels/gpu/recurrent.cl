// A work-group takes one batch row through time, and a unit is a step. The state stays in h and c,
// and `work` holds a step's products with the weights, so any hidden size fits. Rows that have
// ended take the same barriers, with nothing to do between them.

typedef y_type Real;

// `function` is a kernels::GateFunction.
Real activate(int function, Real alpha, Real beta, Real x) {
  switch (function) {
    case 0: return x < 0 ? 0 : x;
    case 1: return tanh(x);
    case 2: return 1 / (1 + exp(-x));
    case 3: return alpha * x + beta;
    case 4: return x < 0 ? alpha * x : x;
    case 5: return x > alpha ? x : 0;
    case 6: return alpha * tanh(beta * x);
    case 7: x = alpha * x + beta; return x < 0 ? 0 : x > 1 ? 1 : x;
    case 8: return x < 0 ? alpha * expm1(x) : x;
    case 9: return x / (1 + fabs(x));
    default: return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
  }
}

Real clipped(Real x, Real limit) { return limit <= 0 ? x : x < -limit ? -limit : x > limit ? limit : x; }

// Sets the columns [begin, end) of `sums` to `vector` times those of the weights.
void multiply(PARAMETERS, global const Real* vector, global Real* sums, int begin, int end) {
  for (int column = begin + LOCAL_ID * WIDTH; column < end; column += WORK_GROUP * WIDTH) {
    if (column + WIDTH <= end) {
      RUN(y_type) sum = 0;
      for (int k = 0; k < size; ++k) sum += vector[k] * weights_loadn(WIDTH, k * weights_stride0 + column);
      SPREAD_RUN(sum, sums + column);
    } else {
      for (int j = column; j < end; ++j) {
        Real sum = 0;
        for (int k = 0; k < size; ++k) sum += vector[k] * weights_load(k * weights_stride0 + j);
        sums[j] = sum;
      }
    }
  }
}

#define ACTIVATE(n, x) activate(FUNCTION##n, alpha##n, beta##n, x)
#define GATE(n, x) ACTIVATE(n, clipped(x, clip))
#define PROJECTED(gate) x_load(time * x_stride0 + row * x_stride1 + ((gate) * size + j) * x_stride2)
#define TOTAL(gate) (PROJECTED(gate) + work[(gate) * size + j])
#define EACH_UNIT(count) for (int j = LOCAL_ID; j < (count); j += WORK_GROUP)

#if HAS_peepholes
#define PEEP(gate, cell) peepholes_load(((gate) * size + j) * peepholes_stride0) * (cell)
#else
#define PEEP(gate, cell) 0
#endif

#define RESET_BIAS reset_bias_load(j * reset_bias_stride0)
#define INITIAL(state) state##_load(row * state##_stride0 + j * state##_stride1)

// CELL is a kernels::CellKind.
#define GATES (CELL == 0 ? 1 : CELL == 3 ? 4 : 3)

KERNEL {
  const int row = get_group_id(0);
  global Real* const h = h_pointer + row * h_stride0;
  global Real* const work = work_pointer + row * (GATES + 1) * size;
#if HAS_c
  global Real* const c = c_pointer + row * c_stride0;
#endif
  int row_steps = steps;
#if HAS_lengths
  const long given = lengths_load(row * lengths_stride0);
  row_steps = given < 0 || given > steps ? 0 : given;
  if (row_steps != given && LOCAL_ID == 0) FAULT(SEQUENCE_LENGTH_OUT_OF_RANGE);
#endif
  EACH_UNIT(first_tile == 0 ? size : 0) {
    h[j] = row_steps > 0 ? INITIAL(initial_h) : 0;
#if HAS_c
    c[j] = row_steps > 0 ? INITIAL(initial_c) : 0;
#endif
  }
  barrier(CLK_GLOBAL_MEM_FENCE);

  for (int unit = first_tile; unit < min(end_tile, steps); ++unit) {
    const int active = unit < row_steps ? size : 0;
    const int time = active && reverse ? row_steps - 1 - unit : unit;
    multiply(ARGUMENTS, h, work, 0, (CELL == 1 ? 2 : GATES) * active);
    barrier(CLK_GLOBAL_MEM_FENCE);
#if CELL == 1
    EACH_UNIT(active) work[3 * size + j] = GATE(0, TOTAL(1)) * h[j];
    barrier(CLK_GLOBAL_MEM_FENCE);
    multiply(ARGUMENTS, work + 3 * size, work, 2 * active, 3 * active);
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    EACH_UNIT(active) {
#if CELL == 0
      h[j] = GATE(0, TOTAL(0));
#elif CELL == 3
      const Real input = GATE(0, TOTAL(0) + PEEP(0, c[j]));
      const Real forget = couples ? 1 - input : GATE(0, TOTAL(2) + PEEP(2, c[j]));
      const Real cell = clipped(forget * c[j] + input * GATE(1, TOTAL(3)), cell_clip);
      c[j] = cell;
      h[j] = GATE(0, TOTAL(1) + PEEP(1, cell)) * ACTIVATE(2, cell);
#else
      const Real reset = CELL == 1 ? 1 : GATE(0, TOTAL(1));
      const Real keep = GATE(0, TOTAL(0));
      const Real fresh = GATE(1, PROJECTED(2) + reset * (work[2 * size + j] + RESET_BIAS));
      h[j] = (1 - keep) * fresh + keep * h[j];
#endif
    }
    EACH_UNIT(size) y_store(time * y_stride0 + row * y_stride1 + j * y_stride2, active ? h[j] : 0);
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
