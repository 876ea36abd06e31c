// Times several engines so that whatever else the machine does weighs on all of them alike.
#pragma once

#include "bench/benchmark.h"
#include "engine.h"

namespace hunch::bench {

/// Sorts `values`, of which there must be one.
double median(std::vector<double>& values);

/// The median microseconds of one run of each runner. They take short turns for about
/// `options.seconds` in all, or longer if that gives a runner too few runs.
std::vector<double> median_times(const std::vector<std::unique_ptr<Runner>>& runners,
                                 const Options& options);

}  // namespace hunch::bench
