// y[i] = i

KERNEL {
  if (ITEM < items) y_store(ITEM * y_stride0, ITEM);
}
