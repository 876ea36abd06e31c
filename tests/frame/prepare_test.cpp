#include "fixtures.h"
#include "support/net.h"

namespace hunch::test {
namespace {

/// Looks up ids from 100 to 102.
Worker lookup_worker() {
  Net net;
  Slot ids = net.input("ids", {"n"}, DataType::int64);
  Slot places = net.add("Sub", {ids, net.constant(longs({}, {100}))});
  net.output(net.add("Gather", {net.constant(floats({3}, {5, 6, 7})), places}));
  return net.worker();
}

TEST_CASE("prepare repeats a smaller example to fill the maximum, or says that it used zeros") {
  Worker worker = lookup_worker();
  const Status on_zeros = worker.prepare({{"ids", {64}}});
  REQUIRE(!on_zeros);
  CHECK(on_zeros.error().message.find("zeros for 'ids'") != std::string::npos);

  unwrap(worker.set_input("ids", longs({3}, {101, 102, 100})));
  unwrap(worker.prepare({{"ids", {64}}}));
  unwrap(worker.run());
  CHECK(numbers(unwrap(worker.output("0"))) == std::vector<double>{6, 7, 5});
}

TEST_CASE("a dynamic dimension with no range or example is 1, or as another of its name") {
  Net net;
  net.output(net.add("Concat", {net.input("a", {"batch", 2}), net.input("b", {"batch", "width"})},
                     {{"axis", 1}}));
  Worker single = net.worker({.plan_in_frame = false});
  unwrap(single.prepare());
  CHECK(run(single, {{"a", ramp({1, 2})}, {"b", ramp({1, 1})}})[0].shape() == Shape{1, 3});

  Worker ranged = net.worker({.plan_in_frame = false});
  unwrap(ranged.prepare({{"a", {8, 2}}}));
  CHECK(run(ranged, {{"a", ramp({5, 2})}, {"b", ramp({5, 1})}})[0].shape() == Shape{5, 3});

  Net window;
  window.output(window.add(
      "Conv", {window.input("x", {1, 1, "height", "width"}), window.constant(ramp({1, 1, 3, 3}))}));
  check_error(window.worker().prepare(), ErrorCode::invalid_model, "zeros for 'x' as [1, 1, 1, 1]");
}

TEST_CASE("an output that is bound to too little memory is named") {
  Worker worker = lookup_worker();
  float room[2] = {};
  unwrap(worker.set_input("ids", longs({3}, {100, 100, 100})));
  unwrap(worker.bind_output("0", std::as_writable_bytes(std::span(room))));
  const Status status = worker.run();
  REQUIRE(!status);
  CHECK(status.error().message == "output '0' of float32 [3] needs 12 bytes, but is bound to 8");
}

TEST_CASE("a detector that was prepared on an empty frame needs no plan for a full one") {
  Net net;
  const Slot scores = net.input("scores", {20});
  const Slot found = net.add("Compress", {scores, net.add("Greater", {scores, net.scalar(0.5)})});
  Net some;
  some.output(some.add("Softmax", {some.input("found", {"n"})}));
  Net none;
  none.input("found", {"n"});
  none.output(none.constant(floats({1}, {-1})));
  const Slot any = net.add("Greater", {net.add("Size", {found}), net.constant(longs({}, {0}))});
  net.output(net.add("If", {any, found},
                     {{"then_branch", std::make_shared<const Model>(std::move(some.model))},
                      {"else_branch", std::make_shared<const Model>(std::move(none.model))}}));
  Worker worker = net.worker({.plan_in_frame = false});
  unwrap(worker.prepare());
  for (const size_t count : {4, 0, 20, 1}) {
    std::vector<double> values(20);
    std::fill_n(values.begin(), count, 1);
    const std::vector<double> expected(std::max<size_t>(count, 1),
                                       count > 0 ? 1 / static_cast<double>(count) : -1);
    CHECK(difference(run(worker, {{"scores", floats({20}, values)}})[0],
                     floats({std::ssize(expected)}, expected), {1e-6}) == "");
  }
}

TEST_CASE("a range for an output bounds a size that comes from the data") {
  Net net;
  const Slot total = net.add("ReduceSum", {net.input("durations", {3})}, {{"keepdims", 0}});
  const Slot zero = net.constant(longs({}, {0}));
  const Slot length = net.add("CastLike", {net.add("Ceil", {total}), zero});
  const Slot times = net.add("Range", {zero, length, net.constant(longs({}, {1}))});
  net.output(net.add("Tile", {net.add("CastLike", {times, total}), net.list({4})}));
  Worker worker = net.worker({.plan_in_frame = false});
  unwrap(worker.set_input("durations", floats({3}, {1, 2, 3})));
  unwrap(worker.prepare({{"0", {400}}}));
  for (const int64_t count : {100, 17, 3, 64}) {
    const Tensor durations = floats({3}, {static_cast<double>(count) - 1, 0.25, 0.25});
    CHECK(run(worker, {{"durations", durations}})[0].shape() == Shape{4 * count});
  }
  unwrap(worker.set_input("durations", floats({3}, {500, 0, 0})));
  check_error(worker.run(), ErrorCode::invalid_state, "Tile0");
}

}  // namespace
}  // namespace hunch::test
