// y = RESULT, an expression of the runs of the inputs. An item does one run.

#define READ_INPUT(x) READ_RUN(x##_run, x, x##_all, lanes, 0)

KERNEL {
  if (ITEM >= items) return;
  SPLIT_all(ITEM);
  const int lanes = RUN_LANES;
  EACH_INPUT(READ_INPUT)
  const RUN(y_type) result = RESULT;
  WRITE_RUN(result, y, y_all, lanes)
}
