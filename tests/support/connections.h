// Two workers in a row, for the tests of each back end.
#pragma once

#include <doctest/doctest.h>

#include "base/failure.h"
#include "support/run_layer.h"

namespace hunch::test {

/// y = gain * x + offset, on x [n].
inline Model line_model(double gain, double offset) {
  Net net;
  Slot scaled = net.add("Mul", {net.input("x", {"n"}), net.scalar(gain)});
  unwrap(net.model.add_output("y", *net.add("Add", {scaled, net.scalar(offset)})));
  return std::move(net.model);
}

/// `first` multiplies by 10 and has run on 0. `second` adds 2. Both are prepared for 4 elements.
struct Chain {
  Chain(const Context& context, Backend of_first, Backend of_second)
      : first(unwrap(context.make_worker(line_model(10, 0), {.backend = of_first}))),
        second(unwrap(context.make_worker(line_model(1, 2), {.backend = of_second}))) {
    for (Worker* worker : {&first, &second}) unwrap(worker->prepare({{"x", {4}}}));
    run_first({0});
  }

  void run_first(const std::vector<double>& x) {
    unwrap(first.set_input("x", floats({std::ssize(x)}, x)));
    unwrap(first.run());
  }
  std::vector<double> run_second() {
    unwrap(second.run());
    return numbers(unwrap(second.output("y")));
  }

  /// For workers that have been connected.
  void check_follows() {
    for (const double x : {1, 2, 3, 4}) {
      run_first({x});
      CHECK(run_second() == std::vector{10 * x + 2});
    }
    run_first({1, 2, 3});
    CHECK(run_second() == std::vector<double>{12, 22, 32});

    // A run keeps the value that it began with, while both of the source's buffers change.
    unwrap(second.schedule());
    run_first({5, 5, 5});
    run_first({6, 7, 8});
    unwrap(second.finish());
    CHECK(numbers(unwrap(second.output("y"))) == std::vector<double>{12, 22, 32});

    unwrap(first.prepare({{"x", {4096}}}));
    CHECK(run_second() == std::vector<double>{62, 72, 82});
    run_first(std::vector<double>(100, 1));
    CHECK(run_second() == std::vector<double>(100, 12));
  }

  Worker first;
  Worker second;
};

}  // namespace hunch::test
