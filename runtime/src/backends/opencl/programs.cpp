// A cached program is the driver's binary, and then a hash of it and of the file's name.
#include "backends/opencl/programs.h"

#include <algorithm>
#include <cstring>

#include "backends/gpu/tuning.h"
#include "backends/opencl/device.h"
#include "ir/sketch.h"
#include "platform/file.h"

namespace hunch::opencl {
namespace {

constexpr size_t max_log_bytes = 2000;

using Seal = std::array<uint64_t, 2>;

Seal seal_of(std::span<const std::byte> binary, std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/'));
  const auto [low, high] =
      hash_bytes(binary.data(), binary.size(), hash_bytes(name.data(), name.size(), {}));
  return {low, high};
}

}  // namespace

Programs::Programs(const Device& device, std::string folder)
    : device_(device), folder_(std::move(folder)), options_("-cl-std=CL1.2 -w") {
  // Quantising divides and then rounds, so one bit decides between two integers.
  if (query<cl_device_fp_config>(device.api().clGetDeviceInfo, device.id(),
                                 CL_DEVICE_SINGLE_FP_CONFIG) &
      CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) {
    options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  const DeviceInfo& info = device.info();
  identity_ = text("{}\n{}\n{}\n{}\n{}\n{}", info.platform, info.vendor, info.name, info.version,
                   info.driver, options_);
}

std::string Programs::path_for(std::string_view content, std::string_view suffix) const {
  if (folder_.empty()) return {};
  const auto [low, high] = hash_bytes(content.data(), content.size(),
                                      hash_bytes(identity_.data(), identity_.size(), {}));
  return text("{}/opencl/{:016x}{:016x}{}", folder_, high, low, suffix);
}

Handle<cl_program> Programs::load(const std::string& path) const {
  const Result<SharedBytes> file = guarded([&] { return read_file(path); });
  if (!file) return {};
  const Api& api = device_.api();
  Handle<cl_program> program;
  cl_int status = CL_INVALID_BINARY;
  if (file->bytes.size() > sizeof(Seal)) {
    // Drivers trust a binary, so nothing damaged may reach them.
    const size_t size = file->bytes.size() - sizeof(Seal);
    const Seal seal = seal_of(file->bytes.first(size), path);
    if (std::memcmp(seal.data(), file->bytes.data() + size, sizeof seal) == 0) {
      cl_device_id id = device_.id();
      const auto* binary = reinterpret_cast<const unsigned char*>(file->bytes.data());
      program = {api.clCreateProgramWithBinary(device_.context(), 1, &id, &size, &binary, nullptr,
                                               &status),
                 api.clReleaseProgram};
      if (status == CL_SUCCESS) {
        status = api.clBuildProgram(program.get(), 1, &id, options_.c_str(), nullptr, nullptr);
      }
    }
  }
  if (status == CL_SUCCESS) return program;
  device_.log(LogLevel::warning, text("{} is damaged or stale, and is built again", path));
  return {};
}

Handle<cl_program> Programs::build(const std::string& source, const std::string& entry) const {
  const Api& api = device_.api();
  const char* letters = source.c_str();
  cl_int status = CL_SUCCESS;
  Handle<cl_program> program(
      api.clCreateProgramWithSource(device_.context(), 1, &letters, nullptr, &status),
      api.clReleaseProgram);
  check(status, "take a program's source");
  cl_device_id id = device_.id();
  // Oclgrind's check for uninitialised values stops at an instruction that LLVM's optimiser makes,
  // `freeze`.
  const bool unoptimized = device_.info().platform == "Oclgrind" &&
                           source.find("#define NEEDS_OPTIMIZER") == std::string::npos;
  const std::string options = options_ + (unoptimized ? " -cl-opt-disable" : "");
  status = api.clBuildProgram(program.get(), 1, &id, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const Result<std::string> log = guarded([&] {
      return query<std::string>(api.clGetProgramBuildInfo, program.get(), id, CL_PROGRAM_BUILD_LOG);
    });
    fail(ErrorCode::device, "the OpenCL program '{}' does not build on '{}':\n{}", entry,
         device_.info().name, log ? log->substr(0, max_log_bytes) : "the driver gives no log");
  }
  check(status, "build a program");
  device_.log(LogLevel::info, text("built the OpenCL program '{}' from source", entry));
  return program;
}

void Programs::store(cl_program program, const std::string& path) const {
  // A program has a binary for each device of the game's context.
  const auto ask = device_.api().clGetProgramInfo;
  std::vector<cl_device_id> ids(query<cl_uint>(ask, program, CL_PROGRAM_NUM_DEVICES));
  std::vector<size_t> sizes(ids.size());
  const auto fill = [&](cl_program_info name, auto& values) {
    check(ask(program, name, std::span(values).size_bytes(), values.data(), nullptr),
          "give a program's binary");
  };
  fill(CL_PROGRAM_DEVICES, ids);
  fill(CL_PROGRAM_BINARY_SIZES, sizes);
  const auto index = static_cast<size_t>(std::ranges::find(ids, device_.id()) - ids.begin());
  const size_t size = sizes.at(index);
  if (size == 0) return;
  std::vector<std::byte> bytes(size + sizeof(Seal));
  std::vector<std::byte*> binaries(ids.size());
  binaries[index] = bytes.data();
  fill(CL_PROGRAM_BINARIES, binaries);
  const Seal seal = seal_of({bytes.data(), size}, path);
  std::memcpy(bytes.data() + size, seal.data(), sizeof seal);
  gpu::write_cache_file(path, bytes);
}

Handle<cl_kernel> Programs::kernel(const std::string& source, const std::string& entry) {
  const std::lock_guard lock(mutex_);
  Handle<cl_program>& program = built_[source];
  if (!program) {
    const std::string path = path_for(source, ".bin");
    if (!path.empty()) program = load(path);
    if (!program) {
      program = build(source, entry);
      const Status stored = path.empty() ? Status() : guarded([&] { store(program.get(), path); });
      if (!stored) {
        device_.log(LogLevel::warning, "a program was not cached: " + stored.error().message);
      }
    }
  }
  cl_int status = CL_SUCCESS;
  Handle<cl_kernel> kernel(device_.api().clCreateKernel(program.get(), entry.c_str(), &status),
                           device_.api().clReleaseKernel);
  check(status, "make a kernel");
  return kernel;
}

}  // namespace hunch::opencl
