#include "backends/gpu/device_conversion.h"

#include <algorithm>
#include <cmath>

#include "backends/gpu/launch.h"
#include "image/checks.h"
#include "kernels/reference/call.h"

namespace hunch::gpu {
namespace {

constexpr size_t texture_work_group = 128;

kernels::DeviceSurface device_surface(const kernels::Surface& surface, size_t start) {
  kernels::DeviceSurface result{surface.width, surface.height, surface.bottom_up};
  const int element = kernels::element_size(surface.element);
  for (const kernels::SurfacePlane& plane : std::span(surface.planes, surface.plane_count)) {
    const uintptr_t offset = start + reinterpret_cast<uintptr_t>(plane.data) -
                             reinterpret_cast<uintptr_t>(DeviceConversion::origin());
    for (int c = 0; c < plane.channels; ++c) {
      result.texel_bytes[result.channel_count] = plane.channels * element;
      result.channels[result.channel_count++] = {static_cast<int32_t>(offset) + c * element,
                                                 static_cast<int32_t>(plane.pitch), plane.x_shift,
                                                 plane.y_shift};
    }
  }
  return result;
}

void set_positions(kernels::TextureJob& job, const kernels::TextureArgs& args) {
  double matrix[6];
  std::ranges::copy(args.to_source, matrix);
  double reach = max_image_side;
  for (double* row : {matrix, matrix + 3}) {
    row[2] += (row[0] + row[1]) / 2;
    reach = std::max(reach, std::abs(row[0]) * args.target.width +
                                std::abs(row[1]) * args.target.height + std::abs(row[2]));
  }
  job.fraction_bits = 60 - std::ilogb(reach);
  for (int i = 0; i < 6; ++i)
    job.to_source[i] = std::llround(std::ldexp(matrix[i], job.fraction_bits));
}

}  // namespace

std::unique_ptr<BuiltKernel> conversion_kernel(Driver& device, DataType source, DataType target) {
  return device.build(
      text("{}#define SOURCE {}\n#define TARGET {}\n{}", kernel_file("common"),
           static_cast<int>(source), static_cast<int>(target), kernel_file("texture")),
      "hunch_texture");
}

std::byte* DeviceConversion::origin() { return reinterpret_cast<std::byte*>(Block::alignment); }

int64_t DeviceConversion::set(Driver& device, const kernels::TextureArgs& args, DevicePlace source,
                              DevicePlace target) {
  if (const std::pair elements(args.source.element, args.target.element); elements != elements_) {
    elements_ = {};
    kernel_ = conversion_kernel(device, static_cast<DataType>(elements.first),
                                static_cast<DataType>(elements.second));
    work_group_ = std::min({kernel_->max_work_group,
                            static_cast<size_t>(device.limits().work_group), texture_work_group});
    fewest_tiles = device.limits().filling_groups;
    elements_ = elements;
  }
  job_ = {.resamples = args.resamples,
          .clamps = args.clamps,
          .transfer = static_cast<int32_t>(args.transfer),
          .fills = args.fills,
          .window = args.window,
          .quantization = args.quantization,
          .source = device_surface(args.source, source.offset),
          .target = device_surface(args.target, target.offset)};
  set_positions(job_, args);
  std::ranges::copy(args.fill, job_.fill);
  std::ranges::copy(args.to_rgba, job_.to_rgba);
  std::ranges::copy(args.to_target, job_.to_target);
  source_ = source.buffer;
  target_ = target.buffer;
  const auto group = static_cast<int64_t>(work_group_);
  return (int64_t{args.target.width} * args.target.height + group - 1) / group;
}

void DeviceConversion::enqueue(const Submission& /*to*/, int64_t first, int64_t last,
                               Event* event) const {
  kernel_->set(0, static_cast<int32_t>(first));
  kernel_->set(1, job_);
  kernel_->set_buffer(2, source_);
  kernel_->set_buffer(3, target_);
  kernel_->dispatch(last - first, work_group_, event);
}

}  // namespace hunch::gpu
