// MatMul of any type and layout, an item for each result. Sum is unsigned for integers, which wrap.

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  Sum sum = 0, lost = 0;
  for (int k = 0; k < depth; ++k) {
    ADD_LIKE(out, Sum, sum, lost,
             (Sum)data_load(data_all + k * data_step) *
                 (Sum)weights_load(weights_all + k * weights_step))
  }
#if HAS_bias
  sum += (Sum)bias_load(bias_all);
#endif
  out_store(out_all, (out_type)sum);
}
