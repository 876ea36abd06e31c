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

}  // namespace
}  // namespace hunch::test
