#include "support/opencl.h"

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

#include "hunch/opencl.h"
#include "platform/library.h"

namespace hunch::test {

const Context& opencl_context() {
  // Never destroyed: at exit, a driver that was loaded after it has already torn itself down.
  static const Context& context = *new Context();
  if (const Result<DeviceInfo> device = context.opencl_device(); !device) {
    const bool required = environment_variable("CI") == "true";
    std::printf("%s: %s\n", required ? "Failed" : "Skipped", device.error().message.c_str());
    std::fflush(stdout);
    std::_Exit(required ? 1 : 0);
  }
  return context;
}

bool is_simulated() { return opencl_context().opencl_device()->platform == "Oclgrind"; }

std::string check_on_opencl(const Net& net, const Tolerance& tolerance, WorkerOptions options) {
  options.backend = Backend::reference;
  Worker reference = net.worker(options);
  options.backend = Backend::opencl;
  Worker worker = net.worker(options, opencl_context());
  const std::vector<Tensor> expected = run(reference);
  const std::vector<Tensor> actual = run(worker);
  std::string kernels = kernels_of(worker);
  INFO(net.describe(), kernels);
  for (size_t i = 0; i < expected.size(); ++i) {
    CHECK(difference(actual[i], expected[i], tolerance) == "");
  }
  CHECK(worker.stats().fallback_layers == 0);
  return kernels;
}

}  // namespace hunch::test
