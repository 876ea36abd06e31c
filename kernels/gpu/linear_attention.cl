// An item takes one column of one head's state through time. The first unit loads the past, and each
// other is a token.

#define AT(x, i) x##_load(x##_all + time * x##_stride1 + (i) * x##_stride3)
#define STATE(i) (state_all + (i) * state_stride2)

KERNEL {
  if (get_global_id(0) >= columns) return;
  SPLIT_all(get_global_id(0));
  for (int i = 0; first_tile == 0 && i < depth; ++i) {
    state_store(STATE(i), past_load(past_all + i * past_stride2));
  }
  for (int time = max(first_tile - 1, 0); time < end_tile - 1; ++time) {
    Real value = AT(values, 0);
#if HAS_beta
    for (int i = 0; i < depth; ++i) value -= AT(keys, i) * (state_load(STATE(i)) * AT(decay, i));
    value *= beta_load(beta_all + time * beta_stride1);
#endif
    for (int i = 0; i < depth; ++i) {
      state_store(STATE(i), state_load(STATE(i)) * AT(decay, i) + AT(keys, i) * value);
    }
    for (int query = 0; query < group; ++query) {
      const int first = queries_all + time * queries_stride1 + query * queries_stride3;
      Real sum = 0;
      for (int i = 0; i < depth; ++i) {
        sum += queries_load(first + i * queries_stride4) * state_load(STATE(i));
      }
      y_store(y_all + time * y_stride1 + query * y_stride3, sum * scale);
    }
  }
}
