// A team does one row. The second pass also sums the deviations, which corrects the rounding of the
// mean: that matters where the mean is far larger than the spread.

KERNEL {
  local x_type shared[WORK_GROUP];
  JOIN_TEAM;
  SPLIT_row(row);

  RUN(x_type) sums = 0, lost = 0;
  if (center) {
    EACH_RUN {
      READ_RUN(run, x, x_row + k * x_step, LANES, 0)
      ADD_CAREFULLY(RUN(x_type), sums, lost, run)
    }
  }
  FOLD_RUN(x_type, mean, sums, PLUS);
  TEAM_FOLD(mean, shared, PLUS);
  mean /= row_length;

  RUN(x_type) squares = 0;
  sums = lost = 0;
  EACH_RUN {
    READ_RUN(run, x, x_row + k * x_step, LANES, mean)
    sums += run - mean;
    ADD_CAREFULLY(RUN(x_type), squares, lost, (run - mean) * (run - mean))
  }
  FOLD_RUN(x_type, error, sums, PLUS);
  TEAM_FOLD(error, shared, PLUS);
  FOLD_RUN(x_type, variance, squares, PLUS);
  TEAM_FOLD(variance, shared, PLUS);
  error = center ? error / row_length : 0;
  variance = variance / row_length - error * error;
  const x_type scale = 1 / sqrt((variance < 0 ? 0 : variance) + epsilon);

  EACH_RUN {
    READ_RUN(run, x, x_row + k * x_step, LANES, 0)
    run = (run - mean - error) * scale;
    WRITE_RUN(run, y, y_row + k * y_step, LANES)
  }
}
