#include "support/agents.h"

#include <cmath>

#include "base/failure.h"
#include "hunch/edit.h"
#include "support/run_layer.h"
#include "worker/context_state.h"

namespace hunch::test {
namespace {

/// Takes the log of a context that other tests share, while it lives.
class TurnsLog {
 public:
  TurnsLog(const Context& context, std::string& cause)
      : log_(ContextAccess::state(context)->options.log), before_(log_) {
    log_ = {write, &cause};
  }
  TurnsLog(const TurnsLog&) = delete;
  TurnsLog& operator=(const TurnsLog&) = delete;
  ~TurnsLog() { log_ = before_; }

 private:
  static void write(LogLevel /*level*/, const char* message, void* cause) {
    constexpr std::string_view mark = "run in turn: ";
    const std::string_view line = message;
    if (const size_t at = line.find(mark); at != std::string_view::npos) {
      *static_cast<std::string*>(cause) = line.substr(at + mark.size());
    }
  }

  Log& log_;
  Log before_;
};

double largest_finite(const Tensor& tensor) {
  double largest = 0.1;
  for (const double value : numbers(tensor)) {
    if (std::isfinite(value)) largest = std::fmax(largest, std::fabs(value));
  }
  return largest;
}

}  // namespace

Model with_batch_axis(const Model& model) {
  Net front;
  std::vector<Link> links;
  for (const Port& port : model.inputs()) {
    std::vector<Dimension> shape = port.descriptor.shape();
    shape.insert(shape.begin(), "n");
    Slot batch = front.input(port.name, shape, port.descriptor.data_type());
    front.output(front.add("Squeeze", {batch, front.list({0})}));
    links.push_back({std::to_string(links.size()), port.name});
  }
  return unwrap(join_models(front.model, model, links, "inner "));
}

CrowdReport run_crowd(const Model& model, const std::vector<Inputs>& agents, Backend backend,
                      double tolerance, const Inputs& shared) {
  const Context context = context_for(backend);
  const Program program = unwrap(context.compile(model, backend));
  Worker alone = unwrap(context.make_worker(program));
  BatcherOptions options{.capacity = static_cast<int>(agents.size()) + 1};
  for (const auto& [name, value] : shared) {
    unwrap(alone.set_input(name, value));
    options.inputs.push_back({name, BatchInput::shared, value});
  }
  for (const auto& [name, value] : agents[0]) {
    options.inputs.push_back({.input = name, .example = value});
  }
  std::vector<std::vector<Tensor>> expected;
  expected.reserve(agents.size());
  for (const Inputs& inputs : agents) expected.push_back(run(alone, inputs));

  CrowdReport report;
  const TurnsLog log(context, report.turns);
  Batcher batcher = unwrap(context.make_batcher(program, options));
  const uint64_t plans = batcher.worker().stats().plans;
  for (AgentId agent = 0; agent < agents.size(); ++agent) unwrap(batcher.add_agent(agent));
  for (size_t count = agents.size(); count > 0; count /= 2) {
    for (AgentId agent = count; agent-- > 0;) {
      for (const auto& [name, value] : agents[agent]) unwrap(batcher.submit(agent, name, value));
    }
    unwrap(batcher.run());
    if (count == agents.size()) report.kernels = kernels_of(batcher.worker());
    for (AgentId agent = 0; agent < count; ++agent) {
      for (size_t i = 0; const Tensor& own : expected[agent]) {
        const Port& port = alone.outputs()[i++];
        const std::string wrong = difference(unwrap(batcher.output(agent, port.id)), own,
                                             {tolerance, largest_finite(own)});
        if (wrong.empty()) continue;
        fail(ErrorCode::internal, "on {}, output '{}' of agent {} of {}: {}", to_string(backend),
             port.name, agent, count, wrong);
      }
    }
  }
  // The first agent's results are still those of the last run.
  for (const int capacity : backend == Backend::cpu ? std::vector{1, 70} : std::vector<int>()) {
    options.capacity = capacity;
    Batcher other = unwrap(context.make_batcher(program, options));
    unwrap(other.add_agent(0));
    for (const auto& [name, value] : agents[0]) unwrap(other.submit(0, name, value));
    unwrap(other.run());
    for (const Port& port : alone.outputs()) {
      if (!std::ranges::equal(unwrap(other.output(0, port.id)).bytes(),
                              unwrap(batcher.output(0, port.id)).bytes())) {
        fail(ErrorCode::internal, "output '{}' has other bits at a capacity of {}: {}", port.name,
             capacity, kernels_of(other.worker()));
      }
    }
  }
  report.late_plans = batcher.worker().stats().plans - plans;
  return report;
}

}  // namespace hunch::test
