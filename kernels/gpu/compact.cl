// Each item has `span` elements of x, and each work-group is a team. The first pass leaves in
// `counts` how many of a team's elements are not zero. The second writes their coordinates.

#define WRITE_COORDINATE(a) \
  coordinates_store((RANK - 1 - a) * coordinates_stride0 + column * coordinates_stride1, all_##a);

KERNEL {
  local int shared[WORK_GROUP];
  JOIN_TEAM;
  const int first = min((long)ITEM * span, (long)elements);
  const int end = first + min(span, elements - first);
  int column = 0;
  for (int k = first; k < end; ++k) {
    SPLIT_all(k);
    column += x_load(x_all) != 0;
  }
  int found;
  TEAM_SCAN(column, found, shared, PLUS, 0);

  int before = 0;
  int total = 0;
  for (int team = member; team < (pass == 0 ? 0 : rows); team += WORK_GROUP) {
    total += counts_load(team);
    if (team < row) before += counts_load(team);
  }
  TEAM_FOLD(before, shared, PLUS);
  TEAM_FOLD(total, shared, PLUS);
  if (pass == 0) {
    if (member == 0) counts_store(row, found);
    return;
  }

  if (ITEM == 0) count_store(0, total);
  column += before;
  for (int k = first; k < end; ++k) {
    SPLIT_all(k);
    if (x_load(x_all) != 0) {
      EACH_AXIS(WRITE_COORDINATE)
      ++column;
    }
  }
  for (int k = max(first, total); k < end; ++k) {
    for (int axis = 0; axis < RANK; ++axis) {
      coordinates_store(axis * coordinates_stride0 + k * coordinates_stride1, 0);
    }
  }
}
