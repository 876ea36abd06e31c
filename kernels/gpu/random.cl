// The generator of kernels/hash.h. An item draws one sample.

ulong scramble(ulong x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ul;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebul;
  return x ^ (x >> 31);
}

ulong random_bits(ulong key, ulong counter) {
  return scramble(scramble(key) + (counter + 1) * 0x9e3779b97f4a7c15ul);
}

float unit_interval(ulong bits) { return ((float)((uint)bits & 0x7fffff) + 0.5f) * 0x1p-23f; }

KERNEL {
  if (ITEM >= items) return;
  const int row = ITEM / columns;
  const int column = ITEM % columns;
  const ulong key = row < key_rows ? row_keys[row] : random_bits(random_key, row);
  const ulong bits = random_bits(random_bits(key, stream + iteration_load(0)), column);
  float sample = unit_interval(bits);
  if (normal) sample = sqrt(-2 * log(sample)) * cospi(2 * unit_interval(bits >> 32));
  y_store(row * y_stride0 + column * y_stride1, sample);
}
