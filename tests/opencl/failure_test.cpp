// Whatever the driver does wrong names a layer, and leaves the process usable.
#include "rig.h"

namespace hunch::test {
namespace {

void check_survives(const std::function<void(opencl::Api&)>& sabotage, ErrorCode code,
                    const std::vector<std::string>& parts) {
  Net net;
  net.output(net.add("Softmax", {net.add("Softmax", {net.input(net.noise({4, 8}))})}));
  const Tensor expected = reference_outputs(net)[0];
  const Rig rig;
  Worker worker = rig.worker(net);
  sabotage(rig.api());
  check_failure(worker.run(), code, parts);
  CHECK(worker.idle());
  Worker on_cpu = net.worker({}, rig.context);
  CHECK(difference(run(on_cpu)[0], expected, {1e-5}) == "");
  rig.api() = Rig::real;
  CHECK(difference(run(worker)[0], expected, {1e-5}) == "");
}

TEST_CASE("a program that does not build") {
  check_survives(
      [](opencl::Api& api) {
        api.clBuildProgram = [](auto...) -> cl_int { return CL_BUILD_PROGRAM_FAILURE; };
      },
      ErrorCode::device, {"Softmax0", "does not build"});
}

TEST_CASE("memory that runs out at any buffer") {
  static int left;
  for (const int allowed : {0, 1, 2}) {
    left = allowed;
    check_survives(
        [](opencl::Api& api) {
          api.clCreateBuffer = [](auto context, cl_mem_flags flags, auto size, auto content,
                                  cl_int* status) -> cl_mem {
            if (flags & CL_MEM_ALLOC_HOST_PTR || left-- <= 0) {
              *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
              return nullptr;
            }
            return Rig::real.clCreateBuffer(context, flags, size, content, status);
          };
        },
        ErrorCode::out_of_memory, {"Softmax", "could not allocate"});
  }
}

TEST_CASE("a launch that is refused") {
  check_survives(
      [](opencl::Api& api) {
        api.clEnqueueNDRangeKernel = [](auto... arguments) -> cl_int {
          if (++Rig::calls.launches == 2) return CL_OUT_OF_RESOURCES;
          return Rig::real.clEnqueueNDRangeKernel(arguments...);
        };
      },
      ErrorCode::device, {"Softmax1", "CL_OUT_OF_RESOURCES"});
}

TEST_CASE("a command that fails later") {
  check_survives(
      [](opencl::Api& api) {
        api.clGetEventInfo = [](cl_event event, auto name, auto size, void* value, auto written) {
          const cl_int status = Rig::real.clGetEventInfo(event, name, size, value, written);
          if (opencl::query<cl_command_type>(Rig::real.clGetEventInfo, event,
                                             CL_EVENT_COMMAND_TYPE) == CL_COMMAND_NDRANGE_KERNEL) {
            *static_cast<cl_int*>(value) = -9999;
          }
          return status;
        };
      },
      ErrorCode::device, {"Softmax0", "-9999"});
}

TEST_CASE("a bad index fails the run, and the outputs stay" * doctest::test_suite("small")) {
  Net net;
  net.output(net.add("Gather", {net.input(ramp({3})), net.input("index", {40}, DataType::int32)}));
  const auto indices = [](double value) {
    return tensor(DataType::int32, {40}, std::vector(40, value));
  };
  Worker worker = net.worker(on_opencl, opencl_context());
  const Tensor good = run(worker, {{"index", indices(2)}})[0];
  unwrap(worker.set_input("index", indices(3)));
  check_failure(worker.run(), ErrorCode::invalid_argument, {"Gather0", "out of range"});
  CHECK(difference(outputs_of(worker)[0], good) == "");
  CHECK(numbers(run(worker, {{"index", indices(1)}})[0]) == std::vector(40, 1.0));
}

}  // namespace
}  // namespace hunch::test
