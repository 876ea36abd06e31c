// A work-group is divided into teams of `team_size` items, and each team works on one of `rows`.
// Members are `team_gap` local ids apart, so that neighbouring items can read neighbouring elements
// whether those are in one row or in several. The host's side is in
// runtime/src/backends/gpu/bind/division.h.

// Declares `member` and `row`. A team that is not `busy` must still reach every barrier.
#define JOIN_TEAM                                                             \
  const int member = LOCAL_ID / team_gap & (team_size - 1);                   \
  const int row = GROUP * (WORK_GROUP / team_size) +                          \
                  (team_gap == 1 ? LOCAL_ID / team_size : LOCAL_ID % team_gap); \
  const bool busy = row < rows

// Goes through a member's runs (runs.cl) of a row. The one at `k` has LANES elements.
#define EACH_RUN \
  for (int k = member * WIDTH; k < (busy ? row_length : 0); k += team_size * WIDTH)
#define LANES min(WIDTH, row_length - k)

#define PLUS(a, b) ((a) + (b))

// In both of these, `shared` is a local array with an element for each item.

// Replaces each member's `value` with the combination of all.
#define TEAM_FOLD(value, shared, combine)                                                 \
  shared[LOCAL_ID] = value;                                                               \
  barrier(CLK_LOCAL_MEM_FENCE);                                                           \
  for (int reach = team_size / 2; reach > 0; reach /= 2) {                                \
    if (member < reach) {                                                                 \
      shared[LOCAL_ID] = combine(shared[LOCAL_ID], shared[LOCAL_ID + reach * team_gap]);  \
    }                                                                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                         \
  }                                                                                       \
  value = shared[LOCAL_ID - member * team_gap];                                           \
  barrier(CLK_LOCAL_MEM_FENCE)

// Replaces each member's `value` with the combination of those before it, and sets `total`.
#define TEAM_SCAN(value, total, shared, combine, identity)                    \
  shared[LOCAL_ID] = value;                                                   \
  barrier(CLK_LOCAL_MEM_FENCE);                                               \
  for (int reach = 1; reach < team_size; reach *= 2) {                        \
    if (member >= reach) value = combine(shared[LOCAL_ID - reach * team_gap], value); \
    barrier(CLK_LOCAL_MEM_FENCE);                                             \
    shared[LOCAL_ID] = value;                                                 \
    barrier(CLK_LOCAL_MEM_FENCE);                                             \
  }                                                                           \
  value = member > 0 ? shared[LOCAL_ID - team_gap] : identity;                \
  total = shared[LOCAL_ID + (team_size - 1 - member) * team_gap];             \
  barrier(CLK_LOCAL_MEM_FENCE)
