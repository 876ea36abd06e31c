#include "exercise.h"

#include <algorithm>
#include <cmath>

#include "hunch/edit.h"
#include "support/net.h"
#include "tools/io/elements.h"
#include "tools/io/made_up.h"

namespace hunch::fuzz {
namespace {

using Tensors = std::vector<Tensor>;

Context small_context() { return Context({.limits = small_limits}); }

/// A long or endless run is no defect, so it is cancelled. A tile that takes seconds is one.
bool run_for_a_while(Worker& worker) {
  constexpr int most_slices = 300;
  unwrap(worker.schedule());
  for (int slice = 0; slice < most_slices; ++slice) {
    if (unwrap(worker.step({})) == Progress::done) return true;
  }
  worker.cancel();
  return false;
}

Result<Tensors> outputs_for(Worker& worker, const Tensors& inputs) {
  return guarded([&] {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].data_type() == DataType::undefined) continue;
      unwrap(worker.set_input(worker.inputs()[i].id, inputs[i]));
    }
    return run_for_a_while(worker) ? test::outputs_of(worker) : Tensors();
  });
}

/// Goes on after a refusal.
template <class T>
void tolerate(const Result<T>& result) {
  if (!result && result.error().code == ErrorCode::internal) throw Failure(result.error());
}

bool is_past_a_limit(const Error& error) {
  return error.code == ErrorCode::limit_exceeded || error.code == ErrorCode::out_of_memory;
}

Tensors made_up_inputs(std::span<const Port> ports, int64_t dynamic_extent) {
  Tensors inputs;
  for (const Port& port : ports) {
    std::vector<int64_t> extents(port.descriptor.has_shape() ? 0 : 2, dynamic_extent);
    for (const Dimension& axis : port.descriptor.shape()) {
      extents.push_back(axis.is_dynamic() ? dynamic_extent : axis.extent);
    }
    if (Shape(extents).count() > 20'000) fail(ErrorCode::limit_exceeded, "too slow to fuzz");
    const DataType declared = port.descriptor.data_type();
    const DataType type = declared == DataType::undefined ? DataType::float32 : declared;
    Tensor& input = inputs.emplace_back(unwrap(Tensor::zeros(type, Shape(extents))));
    for (int64_t i = 0; i < std::min<int64_t>(input.count(), 64); ++i) {
      io::set_element(input, i, io::made_up_value(type, static_cast<uint64_t>(i * 37) << 56U));
    }
  }
  return inputs;
}

bool is_modest(double value) {
  return value == 0 || (std::abs(value) > 1e-5 && std::abs(value) < 300);
}

bool is_modest(const Tensor& tensor) {
  if (!is_floating_point(tensor.data_type())) return true;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (!is_modest(io::get_element(tensor, i))) return false;
  }
  return true;
}

/// An LSTM's default epsilon is not modest: normalising equal gates multiplies their rounding by
/// 1e4.
bool normalizes_with_tiny_epsilon(const Layer& layer) {
  constexpr int norm_scale = 7;
  return (layer.type() == "ExtendedLSTM" || layer.type() == "QuantizedLSTM") &&
         layer.input_count() > norm_scale && layer.input(norm_scale).source() &&
         !layer.find_attribute("epsilon");
}

/// Rounding differs between the back ends, and a later layer or an extreme value can make that any
/// size. The property tests compare chains of layers.
bool must_agree(const Model& model, const Tensors& inputs) {
  int computing = 0;
  for (const Layer* layer : model.layers()) {
    if (normalizes_with_tiny_epsilon(*layer)) return false;
    const std::string& type = layer->type();
    computing += type != "Input" && type != "Output" && type != "Constant" && type != "Transpose" &&
                 type != "Slice" && type != "Expand";
    for (const auto& [name, value] : layer->attributes()) {
      const auto* real = std::get_if<float>(&value);
      const auto* tensor = std::get_if<Tensor>(&value);
      if ((real && !is_modest(*real)) || (tensor && !is_modest(*tensor)) ||
          std::holds_alternative<Subgraph>(value) ||
          std::holds_alternative<std::vector<float>>(value)) {
        return false;
      }
    }
  }
  return computing <= 1 &&
         std::ranges::all_of(inputs, [](const Tensor& t) { return is_modest(t); });
}

void compare_output(const Tensor& cpu, const Tensor& reference) {
  if (cpu.data_type() != reference.data_type() || cpu.shape() != reference.shape()) {
    fail(ErrorCode::internal, "cpu gives {}, and reference {}", io::describe(cpu),
         io::describe(reference));
  }
  double largest = 1;
  for (int64_t i = 0; i < reference.count(); ++i) {
    const double magnitude = std::abs(io::get_element(reference, i));
    if (!(magnitude < 1e30)) return;
    largest = std::max(largest, magnitude);
  }
  const double allowed = is_floating_point(cpu.data_type()) ? largest * 0.02 : 1;
  for (int64_t i = 0; i < cpu.count(); ++i) {
    if (std::abs(io::get_element(cpu, i) - io::get_element(reference, i)) <= allowed) continue;
    fail(ErrorCode::internal, "element {} is {} on cpu, and {} on reference", i,
         io::element_text(cpu, i), io::element_text(reference, i));
  }
}

void compare_runs(const Result<Tensors>& cpu, const Result<Tensors>& reference) {
  // A plan for empty results looks at no index, but one that was rebound to them may.
  const auto is_empty = [](const Tensor& output) { return output.count() == 0; };
  if (!reference || reference->empty() || (!cpu && std::ranges::all_of(*reference, is_empty)))
    return;
  if (!cpu && !is_past_a_limit(cpu.error())) {
    fail(ErrorCode::internal, "only cpu fails: {}", cpu.error().message);
  }
  for (size_t i = 0; cpu && i < cpu->size(); ++i) compare_output((*cpu)[i], (*reference)[i]);
}

Tensors inputs_of(const Graph& graph, int64_t shrink) {
  Tensors inputs;
  for (const TensorText& input : graph.inputs) inputs.push_back(input.tensor(shrink));
  return inputs;
}

/// For the present sizes as the largest. False if no input varies.
bool prepare_for(Worker& worker, const Tensors& inputs) {
  std::vector<InputRange> ranges;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = worker.inputs()[i];
    unwrap(worker.set_input(port.id, inputs[i]));
    if (!port.descriptor.fixed_shape()) ranges.push_back({port.id, inputs[i].shape()});
  }
  if (!ranges.empty()) tolerate(worker.prepare(ranges));
  return !ranges.empty();
}

}  // namespace

void exercise_model(const Model& model) {
  const Context context = small_context();
  tolerate(validate(model, {.context = &context}));
  Worker worker = unwrap(context.make_worker(model));
  tolerate(worker.model().serialize());
  const Result<Tensors> first = outputs_for(worker, made_up_inputs(worker.inputs(), 4));
  tolerate(first);
  tolerate(outputs_for(worker, made_up_inputs(worker.inputs(), 1)));
  unwrap(first);
}

std::vector<Tensor> exercise_graph(const Graph& graph) {
  const Context context = small_context();
  Worker reference =
      unwrap(context.make_worker(graph.model, {.backend = Backend::reference, .seed = 0}));
  Result<Worker> cpu = context.make_worker(graph.model, {.seed = 0});
  const auto run_both = [&](const Tensors& inputs) {
    Result<Tensors> expected = outputs_for(reference, inputs);
    const Result<Tensors> found = cpu ? outputs_for(*cpu, inputs) : cpu.error();
    tolerate(expected);
    tolerate(found);
    if (must_agree(graph.model, inputs)) compare_runs(found, expected);
    return expected;
  };
  const Tensors largest = inputs_of(graph, 1);
  const Tensors outputs = unwrap(run_both(largest));
  // Preparing makes a whole run, so it is only for one that is known to end.
  if (cpu && !outputs.empty() && prepare_for(*cpu, largest)) {
    for (const int64_t shrink : {2, 3, INT32_MAX}) (void)run_both(inputs_of(graph, shrink));
  }
  return outputs;
}

void exercise_tensor(const Tensor& tensor) {
  test::Net net;
  net.output(net.add("Cast", {net.input(tensor)}, {{"to", int64_t{1}}}));
  Worker worker = net.worker({}, small_context());
  run_for_a_while(worker);
}

}  // namespace hunch::fuzz
