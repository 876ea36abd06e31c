#include "contest.h"

#include <chrono>

#include "clblast_routines.h"
#include "support/net.h"

namespace hunch::bench {
namespace {

using test::Net;

/// A problem as a model with the input "data", and perhaps "weights"; and as CLBlast takes it.
struct Setup {
  Net net;
  Tensor data;
  Tensor weights;
  Tensor transposed_weights;
  /// Takes the model's output to CLBlast's layout.
  test::Ints order;
};

Tensor transposed(const Tensor& tensor, const test::Ints& order) {
  Net net;
  net.output(net.transpose(net.input(tensor), order));
  Worker worker = net.worker();
  return test::run(worker)[0];
}

test::Slot add_input(Net& net, const char* name, const Tensor& value) {
  net.inputs[name] = value;
  return net.input(name, {value.shape().begin(), value.shape().end()});
}

void set_up(Setup& setup, const MatMulProblem& p) {
  Net& net = setup.net;
  setup.data = net.noise({p.batch, p.rows, p.depth});
  setup.weights = net.noise({p.batch, p.depth, p.columns});
  setup.transposed_weights = transposed(setup.weights, {0, 2, 1});
  setup.order = {0, 1, 2};
  net.output(net.add("MatMul", {add_input(net, "data", setup.data),
                                p.constant ? net.constant(setup.weights)
                                           : add_input(net, "weights", setup.weights)}));
}

void set_up(Setup& setup, const ConvProblem& p) {
  Net& net = setup.net;
  const int64_t channels = p.groups * p.inputs;
  setup.data = net.noise({p.images, channels, p.y.input, p.x.input});
  setup.transposed_weights = setup.weights =
      net.noise({p.groups * p.outputs, p.inputs, p.y.kernel, p.x.kernel});
  setup.order = {0, 3, 1, 2};
  // As in a model: a first layer reads planes, and the others what a convolution wrote.
  const test::Slot data =
      channels <= 3 && p.groups == 1
          ? add_input(net, "data", setup.data)
          : net.transpose(add_input(net, "data", transposed(setup.data, {0, 2, 3, 1})),
                          setup.order);
  const test::Slot sums = net.add("Conv", {data, net.constant(setup.weights)},
                                  {{"group", p.groups},
                                   {"strides", test::Ints{p.y.stride, p.x.stride}},
                                   {"dilations", test::Ints{p.y.dilation, p.x.dilation}},
                                   {"pads", test::Ints{p.y.pad, p.x.pad, p.y.pad, p.x.pad}}});
  net.output(net.transpose(sums, {0, 2, 3, 1}));
}

/// The sides take turns, so that whatever else the machine does weighs on all alike.
std::vector<double> medians(const std::vector<std::function<double()>>& sides, double seconds) {
  std::vector<std::vector<double>> samples(sides.size());
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::duration<double>(seconds * static_cast<double>(sides.size()));
  for (int round = 0; round < 3 || std::chrono::steady_clock::now() < deadline; ++round) {
    for (size_t i = 0; i < sides.size(); ++i) samples[i].push_back(sides[i]());
  }
  std::vector<double> middle;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    middle.push_back(times[times.size() / 2]);
  }
  return middle;
}

}  // namespace

ContestResult run_contest(const Context& context, const Problem& problem,
                          const ContestOptions& options) {
  const Queue queue(context);
  Setup setup;
  std::visit([&](const auto& sizes) { set_up(setup, sizes); }, problem);

  Worker worker = setup.net.worker({.backend = Backend::opencl}, context);
  if (options.tune) unwrap(worker.tune());
  const Tensor ours = transposed(test::run(worker)[0], setup.order);
  if (worker.stats().fallback_layers > 0) fail(ErrorCode::internal, "a layer ran on the CPU");
  std::vector<Buffer> inputs;
  for (const auto& [name, value] : setup.net.inputs) {
    inputs.push_back(queue.upload(value));
    unwrap(
        worker.bind_device_input(name, {{inputs.back().get()}, value.data_type(), value.shape()}));
  }
  unwrap(worker.keep_on_device("0"));
  std::vector<std::function<double()>> sides = {[&] {
    const double us = queue.time([&] {
      const auto end = static_cast<cl_event>(unwrap(worker.enqueue()));
      clRetainEvent(end);
      return Event(end, clReleaseEvent);
    });
    unwrap(worker.finish());
    return us;
  }};

  const Buffer data = queue.upload(setup.data);
  const Buffer weights = queue.upload(setup.weights);
  const Buffer transposed_weights = queue.upload(setup.transposed_weights);
  const Buffer out = queue.allocate(ours.bytes().size());
  const Operands operands{data.get(), weights.get(), transposed_weights.get(), out.get()};
  const std::vector<Routine> routines = std::visit(
      [&](const auto& sizes) { return clblast_routines(queue, sizes, operands); }, problem);
  for (const Routine& routine : routines) {
    const float zero = 0;
    opencl::check(clEnqueueFillBuffer(queue.get(), out.get(), &zero, sizeof zero, 0,
                                      ours.bytes().size(), 0, nullptr, nullptr),
                  "clear a buffer");
    routine.enqueue();
    // The noise leaves no rounding in these sums.
    const std::string wrong = test::difference(ours, queue.read(out, ours.shape()));
    if (!wrong.empty()) fail(ErrorCode::internal, "Hunch and {} differ: {}", routine.name, wrong);
    sides.emplace_back([&] {
      return queue.time([&] {
        routine.enqueue();
        return queue.mark();
      });
    });
  }

  const std::vector<double> times = medians(sides, options.seconds);
  const auto best = std::min_element(times.begin() + 1, times.end());
  return {times[0], *best, routines[static_cast<size_t>(best - times.begin() - 1)].name};
}

}  // namespace hunch::bench
