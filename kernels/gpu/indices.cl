// Follows the indices of a gather or a scatter. The kernel defines OFFSET(operand).

#define ADD_INDEX(i)                                               \
  {                                                                \
    const long index = i##_load(OFFSET(i));                        \
    if (index < -i##_extent || index >= i##_extent) {              \
      valid = false;                                               \
    } else {                                                       \
      shift += ((int)index + (index < 0 ? i##_extent : 0)) * i##_stride; \
    }                                                              \
  }

// Declares `shift`, how far the indices lead from the base if they are `valid`.
#define FOLLOW_INDICES \
  int shift = 0;       \
  bool valid = true;   \
  EACH_INDEX(ADD_INDEX) if (!valid) FAULT(INDEX_OUT_OF_RANGE)
