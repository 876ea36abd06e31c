// Sorts without moving anything twice: an item counts the elements that come before its own.
//
// A row has `count` candidates, which are the indices in `chosen`, or else all its elements. With
// `sorted`, each block of them is sorted into that. With MERGES, they come sorted in blocks.

#if HAS_chosen
#define CANDIDATE(place) chosen_load(row * count + (place))
#else
#define CANDIDATE(place) (place)
#endif

#define COMES_BEFORE(other) (KEY(other) > key || (KEY(other) == key && (other) < index))

KERNEL {
  if (ITEM >= items) return;
  const int row = ITEM / count;
  const int place = ITEM % count;
  SPLIT_row(row);
  const int index = CANDIDATE(place);
  const Key key = KEY(index);
#if MERGES
  int rank = 0;
  for (int start = 0; start < count; start += block) {
    int low = start;
    int high = min(start + block, count);
    while (low < high) {
      const int middle = low + (high - low) / 2;
      const int other = CANDIDATE(middle);
      if (COMES_BEFORE(other)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    rank += low - start;
  }
#else
  const int start = place - place % block;
  int rank = start;
  for (int i = start; i < min(start + block, count); ++i) {
    const int other = CANDIDATE(i);
    rank += COMES_BEFORE(other);
  }
#endif
#if HAS_sorted
  sorted_store(row * count + rank, index);
#else
  if (rank >= k) return;
  values_store(values_row + rank * values_step, x_load(x_row + index * x_step));
  indices_store(indices_row + rank * indices_step, index);
#endif
}
