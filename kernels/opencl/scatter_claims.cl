// Replaces elements of y with updates x, an item for each, in three passes: clear the claims on the
// targets, claim them, and write. The last update of a target wins the claim.

#define OFFSET(operand) operand##_all

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  FOLLOW_INDICES;
  if (!valid) return;
  const int target = y_all + shift;
  if (pass == 0) {
    atomic_xchg(claims_pointer + target, 0);
  } else if (pass == 1) {
    atomic_max(claims_pointer + target, ITEM);
  } else if (claims_load(target) == ITEM) {
    y_store(target, x_load(x_all));
  }
}
