// A team eliminates one matrix in `work`, with partial pivoting. The product of the pivots is kept
// as a fraction and a power of two, since it may leave the range of a float on its way.

KERNEL {
  JOIN_TEAM;
  SPLIT_row(row);
  const int n = busy ? order : 0;
  global y_type* const matrix = work_pointer + row * n * n;
  for (int i = member; i < n * n; i += team_size) {
    matrix[i] = x_load(x_row + i / n * x_row_step + i % n * x_column_step);
  }
  y_type fraction = 1;
  int exponent = 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int column = 0; column < order; ++column) {
    int largest = column;
    for (int i = column + 1; i < n; ++i) {
      if (fabs(matrix[i * n + column]) > fabs(matrix[largest * n + column])) largest = i;
    }
    const y_type pivot = busy ? matrix[largest * n + column] : 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int j = column + member; j < n; j += team_size) {
      const y_type upper = matrix[column * n + j];
      matrix[column * n + j] = matrix[largest * n + j];
      matrix[largest * n + j] = upper;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    const int rest = pivot == 0 ? 0 : n - column - 1;
    for (int k = member; k < rest * rest; k += team_size) {
      const int i = column + 1 + k / rest;
      const int j = column + 1 + k % rest;
      matrix[i * n + j] -= matrix[i * n + column] / pivot * matrix[column * n + j];
    }
    fraction *= largest == column ? pivot : -pivot;
    const int power = isnormal(fraction) ? ilogb(fraction) + 1 : 0;
    fraction = ldexp(fraction, -power);
    exponent += power;
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
  if (busy && member == 0) y_store(y_row, ldexp(fraction, exponent));
}
