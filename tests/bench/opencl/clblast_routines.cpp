#include "clblast_routines.h"

#include <clblast.h>

namespace hunch::bench {
namespace {

using clblast::Transpose;

constexpr auto row_major = clblast::Layout::kRowMajor;
constexpr auto correlation = clblast::KernelMode::kCrossCorrelation;

void succeed(clblast::StatusCode status) {
  if (status != clblast::StatusCode::kSuccess) {
    fail(ErrorCode::device, "CLBlast failed with status {}", static_cast<int>(status));
  }
}

/// Dense matrices, one after another.
struct Matrices {
  cl_mem buffer;
  size_t offset = 0;
};

/// c = a b, with the routine that suits the sizes.
Routine product(const Queue& queue, const MatMulProblem& problem, Matrices a, Matrices b,
                Transpose transpose, Matrices c) {
  const size_t batch = problem.batch, m = problem.rows, n = problem.columns, k = problem.depth;
  const bool plain = transpose == Transpose::kNo;
  const size_t pitch = plain ? n : k;
  cl_command_queue handle = queue.get();
  if (batch > 1) {
    return {"GemmStridedBatched", [=]() mutable {
              succeed(clblast::GemmStridedBatched(row_major, Transpose::kNo, transpose, m, n, k,
                                                  1.0f, a.buffer, a.offset, k, m * k, b.buffer,
                                                  b.offset, pitch, k * n, 0.0f, c.buffer, c.offset,
                                                  n, m * n, batch, &handle));
            }};
  }
  if (m == 1) {
    return {"Gemv", [=]() mutable {
              succeed(clblast::Gemv(row_major, plain ? Transpose::kYes : Transpose::kNo,
                                    plain ? k : n, pitch, 1.0f, b.buffer, b.offset, pitch, a.buffer,
                                    a.offset, 1, 0.0f, c.buffer, c.offset, 1, &handle));
            }};
  }
  if (n == 1) {
    return {"Gemv", [=]() mutable {
              succeed(clblast::Gemv(row_major, Transpose::kNo, m, k, 1.0f, a.buffer, a.offset, k,
                                    b.buffer, b.offset, 1, 0.0f, c.buffer, c.offset, 1, &handle));
            }};
  }
  size_t bytes = 0;
  succeed(clblast::GemmTempBufferSize<float>(row_major, Transpose::kNo, transpose, m, n, k,
                                             a.offset, k, b.offset, pitch, c.offset, n, &handle,
                                             bytes));
  const auto temporary = std::make_shared<Buffer>(queue.allocate(bytes));
  return {"Gemm", [=]() mutable {
            succeed(clblast::Gemm(row_major, Transpose::kNo, transpose, m, n, k, 1.0f, a.buffer,
                                  a.offset, k, b.buffer, b.offset, pitch, 0.0f, c.buffer, c.offset,
                                  n, &handle, nullptr, bytes ? temporary->get() : nullptr));
          }};
}

}  // namespace

std::vector<Routine> clblast_routines(const Queue& queue, const MatMulProblem& problem,
                                      const Operands& operands) {
  std::vector<Routine> routines = {
      product(queue, problem, {operands.data}, {operands.weights}, Transpose::kNo, {operands.out})};
  if (problem.constant) {
    routines.push_back(product(queue, problem, {operands.data}, {operands.transposed_weights},
                               Transpose::kYes, {operands.out}));
    routines.back().name += ", transposed";
  }
  return routines;
}

std::vector<Routine> clblast_routines(const Queue& queue, const ConvProblem& problem,
                                      const Operands& operands) {
  const ConvProblem::Axis y = problem.y, x = problem.x;
  const size_t channels = problem.groups * problem.inputs;
  const size_t image_size = channels * y.input * x.input;
  const size_t out_size = problem.groups * problem.outputs * problem.pixels();
  cl_command_queue handle = queue.get();
  const bool pointwise = y.kernel * x.kernel * y.stride * x.stride == 1 && y.pad + x.pad == 0;

  const auto patches = std::make_shared<Buffer>(queue.allocate(
      pointwise ? 0 : problem.groups * problem.depth() * problem.pixels() * sizeof(float)));
  std::vector<Routine> products;
  products.reserve(problem.images);
  for (int64_t image = 0; image < problem.images; ++image) {
    products.push_back(
        product(queue, {problem.groups, problem.outputs, problem.pixels(), problem.depth()},
                {operands.weights},
                pointwise ? Matrices{operands.data, image * image_size} : Matrices{patches->get()},
                Transpose::kNo, {operands.out, image * out_size}));
  }
  const auto each_image = [=]() mutable {
    for (size_t image = 0; image < products.size(); ++image) {
      if (!pointwise) {
        succeed(clblast::Im2col<float>(correlation, channels, y.input, x.input, y.kernel, x.kernel,
                                       y.pad, x.pad, y.stride, x.stride, y.dilation, x.dilation,
                                       operands.data, image * image_size, patches->get(), 0,
                                       &handle));
      }
      products[image].enqueue();
    }
  };
  std::vector<Routine> routines = {{(pointwise ? "" : "Im2col, ") + products[0].name, each_image}};
  if (problem.groups == 1) {
    routines.push_back({"Convgemm", [=]() mutable {
                          succeed(clblast::Convgemm<float>(
                              correlation, channels, y.input, x.input, y.kernel, x.kernel, y.pad,
                              x.pad, y.stride, x.stride, y.dilation, x.dilation, problem.outputs,
                              problem.images, operands.data, 0, operands.weights, 0, operands.out,
                              0, &handle));
                        }});
  }
  return routines;
}

}  // namespace hunch::bench
