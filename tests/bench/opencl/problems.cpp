#include "problems.h"

#include "kernels/reference/call.h"
#include "plan/denormals.h"
#include "tools/io/cases.h"
#include "tools/io/files.h"
#include "worker/worker_state.h"

namespace hunch::bench {
namespace {

using kernels::ReferenceArgs;
using kernels::StoredView;

bool is_constant(const Plan& plan, const StoredView& view) {
  const auto holds = [&](const PlanTensor& tensor) { return tensor.slot == view.at.slot; };
  return view.at.slot != Plan::arena_slot && std::ranges::none_of(plan.inputs, holds) &&
         std::ranges::none_of(plan.outputs, holds);
}

MatMulProblem matmul_of(const Plan& plan, const ReferenceArgs& args) {
  const StoredView& weights = args.inputs[kernels::product_weights];
  const StoredView& out = args.outputs[0];
  const int rows = out.rank - 2;
  MatMulProblem problem{1, out.shape[rows], out.shape[rows + 1], weights.shape[rows],
                        is_constant(plan, weights)};
  for (int axis = 0; axis < rows; ++axis) {
    (weights.strides[axis] == 0 ? problem.rows : problem.batch) *= out.shape[axis];
  }
  return problem;
}

ConvProblem conv_of(const ReferenceArgs& args) {
  const StoredView& data = args.inputs[kernels::product_data];
  const StoredView& weights = args.inputs[kernels::product_weights];
  const auto& window = *static_cast<const kernels::Window*>(args.params);
  ConvProblem problem{data.shape[0], weights.shape[0], weights.shape[2], weights.shape[1]};
  for (int64_t i = 0; i < window.rank; ++i) {
    ConvProblem::Axis& axis = i + 1 == window.rank ? problem.x : problem.y;
    axis = {data.shape[2 + i], window.kernel[i], window.stride[i], window.dilation[i],
            std::max<int64_t>(args.sizes[i], 0)};
    const int64_t output = args.outputs[0].shape[2 + i];
    // Uneven padding becomes part of the input, which leaves the work the same.
    if (axis.input + 2 * axis.pad < axis.span() || axis.output() != output) {
      axis.input = (output - 1) * axis.stride + axis.span();
      axis.pad = 0;
    }
  }
  return problem;
}

}  // namespace

const char* kind_of(const Problem& problem) {
  const auto* conv = std::get_if<ConvProblem>(&problem);
  return !conv ? "MatMul" : conv->groups > 1 && conv->inputs == 1 ? "depthwise" : "Conv";
}

std::string shape_of(const Problem& problem) {
  if (const auto* p = std::get_if<MatMulProblem>(&problem)) {
    return text("{} x [{}, {}] [{}, {}]{}", p->batch, p->rows, p->depth, p->depth, p->columns,
                p->constant ? "" : " variable");
  }
  const auto& p = std::get<ConvProblem>(problem);
  return text("[{}, {}, {}, {}] to {}, {}x{} s{},{} d{},{} p{},{} g{}", p.images,
              p.groups * p.inputs, p.y.input, p.x.input, p.groups * p.outputs, p.y.kernel,
              p.x.kernel, p.y.stride, p.x.stride, p.y.dilation, p.x.dilation, p.y.pad, p.x.pad,
              p.groups);
}

double multiply_adds_of(const Problem& problem) {
  if (const auto* p = std::get_if<MatMulProblem>(&problem)) {
    return static_cast<double>(p->batch * p->rows * p->columns * p->depth);
  }
  const auto& p = std::get<ConvProblem>(problem);
  return static_cast<double>(p.images * p.groups * p.outputs * p.pixels() * p.depth());
}

std::vector<Problem> problems_of(const Entry& entry) {
  const auto files = io::open_case(io::join_path(HUNCH_BENCH_MODELS, entry.model));
  const Model model = unwrap(import_model(files.model));
  // This back end's steps are the primitives themselves, with their operands' shapes.
  Worker worker = unwrap(Context().make_worker(model, {.backend = Backend::reference}));
  for (const auto& [name, tensor] :
       io::read_data_set(files.data_sets.at(entry.data_set), model).inputs) {
    unwrap(worker.set_input(name, tensor.view()));
  }
  unwrap(worker.run());

  std::vector<Problem> problems;
  for (const Plan* plan : WorkerAccess::state(worker).cursor.latest_plans()) {
    for (const Step& step : plan->steps) {
      if (step.tiles == 0) continue;
      const auto& wrapped = *static_cast<const WrappedKernel*>(step.args);
      if (wrapped.kernel != kernels::run_reference) continue;
      const auto& args = *static_cast<const ReferenceArgs*>(wrapped.args);
      if (args.outputs[0].type != kernels::Element::f32) continue;
      if (args.primitive == &kernels::matmul) problems.emplace_back(matmul_of(*plan, args));
      if (args.primitive == &kernels::conv && args.outputs[0].rank <= 4) {
        problems.emplace_back(conv_of(args));
      }
    }
  }
  return problems;
}

}  // namespace hunch::bench
