// Choosing a device, and what is kept on disk for it.
#include <filesystem>

#include "backends/gpu/tuning.h"
#include "hunch/import.h"
#include "platform/file.h"
#include "platform/path.h"
#include "rig.h"
#include "support/awkward_names.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

std::vector<std::string> cached_files(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(to_path(folder))) {
    if (to_utf8(entry.path()).ends_with(suffix)) files.push_back(to_utf8(entry.path()));
  }
  return files;
}

TEST_CASE("a device is chosen by its number or by a part of its name") {
  opencl_context();
  const std::vector<DeviceInfo> devices = unwrap(opencl_devices());
  const std::string& name = devices.at(0).name;
  for (const std::string& wanted : {std::string("0"), name.substr(1, 6)}) {
    const DeviceInfo opened = unwrap(Context({.opencl = {.device = wanted}}).opencl_device());
    CHECK(opened.name == name);
    CHECK(opened.queue != nullptr);
  }
  for (const char* wanted : {"99", "no such thing"}) {
    check_failure(Context({.opencl = {.device = wanted}}).opencl_device(), ErrorCode::unsupported,
                  {wanted, name});
  }
}

TEST_CASE("a device of the embedded profile is passed over, unless it has 64-bit integers") {
  const Rig rig;
  static std::string_view extensions;
  opencl::Api api = Rig::real;
  api.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t room, void* value,
                           size_t* size) -> cl_int {
    if (name != CL_DEVICE_PROFILE && name != CL_DEVICE_EXTENSIONS) {
      return Rig::real.clGetDeviceInfo(device, name, room, value, size);
    }
    const std::string_view answer = name == CL_DEVICE_PROFILE ? "EMBEDDED_PROFILE" : extensions;
    if (size != nullptr) *size = answer.size();
    if (value != nullptr) answer.copy(static_cast<char*>(value), room);
    return CL_SUCCESS;
  };
  extensions = "cl_khr_icd";
  check_failure(guarded([&] { opencl::list_devices(api); }), ErrorCode::unsupported, {"64-bit"});
  extensions = "cl_khr_icd cles_khr_int64";
  CHECK(!opencl::list_devices(api).empty());
}

TEST_CASE("no name from a model reaches a program's source") {
  const Rig rig;
  const auto builds_for = [&](const std::string& file) {
    const int before = Rig::calls.builds;
    const Model model = unwrap(import_model_memory(bytes_of(file)));
    Worker worker = unwrap(rig.context.make_worker(model, on_opencl));
    unwrap(worker.set_input(worker.inputs()[0].id, floats({1, 2}, {3, -100})));
    unwrap(worker.run());
    CHECK(unwrap(worker.output(worker.outputs()[1].id)).as<float>()[1] == doctest::Approx(-2));
    return Rig::calls.builds - before;
  };
  // Programs are kept by their source.
  CHECK(builds_for(awkward_model(true)) > 0);
  CHECK(builds_for(awkward_model()) == 0);
}

TEST_CASE("a list of back ends falls through to the first that is there") {
  const Net net = affine();
  const WorkerOptions preferred{.backend = Backend::opencl, .fallbacks = {Backend::cpu}};
  const Context named({.opencl = {.device = opencl_context().opencl_device()->name}});
  CHECK(net.worker(preferred, named).backend() == Backend::opencl);
  const Context without({.opencl = {.device = "no such thing"}});
  Worker worker = net.worker(preferred, without);
  CHECK(worker.backend() == Backend::cpu);
  CHECK(unwrap(without.make_batcher(net.model, {.worker = preferred})).worker().backend() ==
        Backend::cpu);
  check_failure(without.make_worker(net.model, on_opencl), ErrorCode::unsupported,
                {"no such thing"});
  check_failure(worker.enqueue(), ErrorCode::invalid_argument, {"needs the opencl back end"});
}

TEST_CASE("a second start builds nothing from source, unless the cache is damaged or stale") {
  const TemporaryFolder folder;
  const Net net = affine();
  const Inputs inputs{{"x", ramp({3, 4})}};
  const auto builds = [&](const std::function<void(Rig&)>& meddle = {}) {
    Rig rig({.cache_folder = folder.path("cache")});
    if (meddle) meddle(rig);
    Worker worker = rig.worker(net);
    CHECK(difference(run(worker, inputs)[0], reference_outputs(net, inputs)[0]) == "");
    return rig.logged("from source");
  };
  CHECK(builds() == 1);
  CHECK(builds() == 0);

  const std::string file = cached_files(folder.path("cache"), ".bin").at(0);
  const SharedBytes whole = read_file(file);
  std::vector<std::byte> changed(whole.bytes.begin(), whole.bytes.end());
  changed[changed.size() / 2] ^= std::byte{1};
  for (const std::span<const std::byte> damaged :
       {std::span<const std::byte>(changed), whole.bytes.first(100), whole.bytes.first(0)}) {
    write_file_atomically(file, damaged);
    CHECK(builds() == 1);
  }
  CHECK(builds([](Rig& rig) {
          rig.api().clCreateProgramWithBinary = [](auto, auto, auto, auto, auto, auto,
                                                   cl_int* status) -> cl_program {
            *status = CL_INVALID_BINARY;
            return nullptr;
          };
        }) == 1);
  CHECK(builds() == 0);
}

TEST_CASE("a cache that cannot be written costs only a warning") {
  const TemporaryFolder folder;
  write_file_atomically(folder.path("file"), {});
  const Rig rig({.cache_folder = folder.path("file")});
  Worker worker = rig.worker(affine());
  CHECK(numbers(run(worker, {{"x", ramp({1, 4})}})[0]) == std::vector<double>{1, 3, 5, 7});
  CHECK(rig.logged("not cached") == 1);
}

TEST_CASE("tuning is stored, and later starts follow it") {
  const TemporaryFolder folder;
  const OpenClOptions options{.cache_folder = folder.path("cache")};
  const Inputs inputs{{"x", ramp({512, 4})}};
  const Net net = affine();
  {
    const Rig rig(options);
    Worker worker = rig.worker(net);
    run(worker, inputs);
    unwrap(worker.tune());
    const uint64_t plans = worker.stats().plans;
    CHECK(plans > 2);
    CHECK(difference(run(worker)[0], reference_outputs(net, inputs)[0]) == "");
    CHECK(worker.stats().plans == plans);
  }
  const std::string file = cached_files(folder.path("cache"), ".txt").at(0);
  const SharedBytes stored = read_file(file);
  const std::string line(reinterpret_cast<const char*>(stored.bytes.data()), stored.bytes.size());
  const std::string problem = line.substr(0, line.find('\t'));

  static size_t work_group;
  for (const auto& [variant, expected] : {std::pair("32", 32), {"64", 64}, {"nonsense", 128}}) {
    const std::string content = text("rubbish\r\n{}\t{}\r\n", problem, variant);
    write_file_atomically(file, std::as_bytes(std::span(content)));
    const Rig rig(options);
    rig.api().clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset,
                                          auto items, const size_t* group, auto... rest) {
      work_group = *group;
      return Rig::real.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, rest...);
    };
    Worker worker = rig.worker(net);
    run(worker, inputs);
    CHECK(work_group == expected);
  }
}

TEST_CASE("on a device that flushes denormals, a denormal constant is the least normal number") {
  const Rig rig;
  rig.limits().denormals = false;
  Net net;
  net.output(net.add("Add", {net.input(floats({2}, {0, 1})), net.scalar(1e-45)}));
  Worker worker = rig.worker(net);
  CHECK(numbers(run(worker)[0]) == std::vector<double>{std::numeric_limits<float>::min(), 1});
}

}  // namespace
}  // namespace hunch::test
