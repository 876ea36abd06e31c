// A team does one row, in three passes of which the later two mostly hit the cache.

KERNEL {
  local x_type shared[WORK_GROUP];
  JOIN_TEAM;
  SPLIT_row(row);

  RUN(x_type) peaks = -INFINITY;
  EACH_RUN {
    READ_RUN(run, x, x_row + k * x_step, LANES, -INFINITY)
    peaks = fmax(peaks, run);
  }
  FOLD_RUN(x_type, peak, peaks, fmax);
  TEAM_FOLD(peak, shared, fmax);

  RUN(x_type) sums = 0, lost = 0;
  EACH_RUN {
    READ_RUN(run, x, x_row + k * x_step, LANES, -INFINITY)
    ADD_CAREFULLY(RUN(x_type), sums, lost, exp(run - peak))
  }
  FOLD_RUN(x_type, sum, sums, PLUS);
  TEAM_FOLD(sum, shared, PLUS);

  EACH_RUN {
    READ_RUN(run, x, x_row + k * x_step, LANES, 0)
    if (takes_log) {
      run = run - peak - log(sum);
    } else {
      run = exp(run - peak) * (1 / sum);
    }
    WRITE_RUN(run, y, y_row + k * y_step, LANES)
  }
}
