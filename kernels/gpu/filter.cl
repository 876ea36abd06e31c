// The weight of an element at `distance` from a sample. `filter` is a kernels::Filter.

Real filter_weight(int filter, Real distance, Real cubic_a) {
  const Real x = fabs(distance);
  if (filter == 1) return x < 1 ? 1 - x : 0;
  if (x <= 1) return ((cubic_a + 2) * x - (cubic_a + 3)) * x * x + 1;
  return x < 2 ? cubic_a * (x - 1) * (x - 2) * (x - 2) : 0;
}
