// Replaces elements of y with updates x, in three passes: clear all claims, claim each update's
// target, and write. The last update of a target wins the claim.

#define OFFSET(operand) operand##_all

KERNEL {
  if (ITEM >= items) return;
  if (pass == 0) {
    claims_store(ITEM, 0);
    return;
  }
  SPLIT_all(ITEM);
  FOLLOW_INDICES;
  if (!valid) return;
  const int target = y_all + shift;
  if (pass == 1) {
    atomic_max(claims_pointer + target, ITEM);
  } else if (claims_load(target) == ITEM) {
    y_store(target, x_load(x_all));
  }
}
