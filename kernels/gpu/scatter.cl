// What the scatter kernels that combine share. Updates x lie on `lines`, which never meet in y. On
// one line they come in `turns`, whose order decides the result where indices repeat.

#define OFFSET(operand) (operand##_line + operand##_turn)

// `op` is a kernels::ScatterOp.
y_type combine(int op, y_type old, y_type update) {
#if IS_BOOLEAN
  return op == 0 ? update : op == 1 || op == 3 ? old || update : old && update;
#else
  if (op == 0) return update;
  if (op == 1) return SUM(old, update);
  if (op == 2) return PRODUCT(old, update);
  return op == 3 ? LARGER(old, update) : SMALLER(old, update);
#endif
}
