// One worker's output as another's input, with either or both on the device.
#include "rig.h"
#include "support/connections.h"
#include "support/quantized_ports.h"

namespace hunch::test {
namespace {

TEST_CASE("a bound output is followed to, from and on the device") {
  using enum Backend;
  for (const auto& [first, second] : {std::pair{opencl, opencl}, {opencl, cpu}, {cpu, opencl}}) {
    Chain chain(opencl_context(), first, second);
    unwrap(chain.second.bind_input("x", *chain.first.output("y")));
    chain.check_follows();
  }
}

TEST_CASE("a bound device output is followed, with no transfer and no new buffer") {
  const Rig rig;
  Chain chain(rig.context, Backend::opencl, Backend::opencl);
  unwrap(chain.first.keep_on_device("y"));
  unwrap(chain.second.keep_on_device("y"));
  unwrap(chain.second.bind_device_input("x", *chain.first.device_output("y")));
  Rig::calls = {};
  for (const double x : {1, 2, 3}) {
    chain.run_first({x, x});
    unwrap(chain.second.run());
  }
  CHECK(Rig::calls.uploads == 3);  // the first worker's input
  CHECK(Rig::calls.read_backs == 0);
  CHECK(Rig::calls.buffers == 0);
  unwrap(chain.second.bind_output("y", {}));
  chain.check_follows();
}

TEST_CASE("connected workers are queued one behind the other") {
  const Rig rig;
  Chain chain(rig.context, Backend::opencl, Backend::opencl);
  unwrap(chain.first.keep_on_device("y"));
  unwrap(chain.second.connect_input("x", chain.first, "y"));
  for (const double x : {1, 2, 3}) {
    unwrap(chain.first.set_input("x", floats({1}, {x})));
    Gate gate(rig);
    unwrap(chain.second.enqueue(unwrap(chain.first.enqueue())));
    gate.open();
    unwrap(chain.second.finish());
    unwrap(chain.first.finish());
    CHECK(numbers(unwrap(chain.second.output("y"))) == std::vector{10 * x + 2});
  }
}

TEST_CASE("a worker on the CPU follows an output that is kept on the device") {
  Chain chain(opencl_context(), Backend::opencl, Backend::cpu);
  unwrap(chain.first.keep_on_device("y"));
  unwrap(chain.second.connect_input("x", chain.first, "y"));
  chain.check_follows();
}

TEST_CASE("a state that is kept on the device is converted to its input's scale") {
  const Model model = int8_gain(2, {0.5f, 3}, {0.25f, -7}, {1});
  Worker worker = unwrap(opencl_context().make_worker(model, {.backend = Backend::opencl}));
  unwrap(worker.feed_back("y", "x", floats({1}, {1})));
  unwrap(worker.keep_on_device("y"));
  for (int run = 0; run < 3; ++run) unwrap(worker.run());
  unwrap(worker.bind_output("y", {}));
  unwrap(worker.run());
  CHECK(real_values(worker, "y") == std::vector<double>{16});
}

}  // namespace
}  // namespace hunch::test
