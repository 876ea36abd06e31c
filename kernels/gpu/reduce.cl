// A team reduces up to `part_length` elements of one row of x. `op` is a kernels::ReduceOp.
//
// With FINDS_PLACE, `places` gets the place of the extreme, and y, if present, its value. A row that
// is cut into parts is reduced again, and the second time x_places says where its elements lay.

#if x_IS_REAL
typedef x_type Number;
#elif x_IS_SIGNED
typedef long Number;
#else
typedef ulong Number;
#endif

#if FINDS_PLACE

typedef struct {
  Number value;
  PLACE place;  // negative for no element; as wide as the value, to leave no padding
} Partial;

bool beats(int op, Number a, Number b) {
  if (a != a || b != b) return b == b;
  return op <= 6 ? a > b : a < b;
}

Partial combine(int op, Partial a, Partial b) {
  bool takes_b = (a.place < b.place) == (op == 6 || op == 8);
  if (beats(op, a.value, b.value)) takes_b = false;
  if (beats(op, b.value, a.value)) takes_b = true;
  if (a.place < 0 || b.place < 0) takes_b = a.place < 0;
  const Partial best = {takes_b ? b.value : a.value, takes_b ? b.place : a.place};
  return best;
}

#else

typedef Number Partial;

Partial combine(int op, Partial a, Partial b) {
  if (op <= 1) return SUM(a, b);
  if (op == 2) return PRODUCT(a, b);
  return op == 3 ? LARGER(a, b) : SMALLER(a, b);
}

#endif

#define COMBINE(a, b) combine(op, a, b)

KERNEL {
  local Partial shared[WORK_GROUP];
  JOIN_TEAM;
  SPLIT_kept(row);
#if FINDS_PLACE
  Partial result = {0, -1};
#else
  Partial result = op <= 1 ? 0 : op == 2 ? 1 : op == 3 ? LOWEST : HIGHEST;
#endif
  const int end = busy ? first_kept + min(part_length, row_length - first_kept) : 0;
  for (int k = first_kept + member; k < end; k += team_size) {
    SPLIT_reduced(k);
    const int at = x_kept + x_reduced;
#if HAS_x_places
    const Partial next = {x_load(at), x_places_load(at)};
#elif FINDS_PLACE
    const Partial next = {x_load(at), k};
#else
    const Partial next = x_load(at);
#endif
    result = COMBINE(result, next);
  }
  TEAM_FOLD(result, shared, COMBINE);
  if (!busy || member > 0) return;
#if FINDS_PLACE && HAS_y
  y_store(y_kept, result.value);
  places_store(y_kept, result.place);
#elif FINDS_PLACE
  places_store(y_kept, result.place < 0 ? 0 : result.place);
#else
  if (op == 1) result /= (Number)(x_IS_REAL ? count : max(count, 1));
  y_store(y_kept, IS_BOOLEAN ? result != 0 : result);
#endif
}
