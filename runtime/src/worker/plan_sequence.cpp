#include "worker/plan_sequence.h"

#include <algorithm>

#include "base/failure.h"
#include "worker/subgraph_call.h"

namespace hunch {
namespace {

/// Only the outermost graph's results are ever bound to the caller's memory.
void check_room(const Held& result, const ProgramState& program, size_t output) {
  if (result.external.empty() || result.view().size_bytes() <= result.external.size()) return;
  fail(ErrorCode::invalid_argument, "output '{}' of {} {} needs {} bytes, but is bound to {}",
       program.outputs[output].name, to_string(result.type), to_string(result.shape),
       result.view().size_bytes(), result.external.size());
}

}  // namespace

PlanSequence::PlanSequence(const GraphIndex& graph, PlanPolicy& policy)
    : graph_(graph), policy_(policy), cells_(graph.cell_count()) {
  for (const OutputSlot* slot : graph.inputs) input_cells_.push_back(graph.cell(*slot));
}

PlanSequence::~PlanSequence() = default;

void PlanSequence::restart(uint64_t iteration) {
  iteration_ = iteration;
  begin_ = end_ = 0;
  plan_ = nullptr;
  call_ = nullptr;
}

Plan& PlanSequence::find_plan() {
  std::vector<std::unique_ptr<Plan>>& plans = plans_[begin_];
  for (const auto& plan : plans) {
    if (plan->accept(cells_, policy_.rebinds, policy_.agents.present)) return *plan;
  }
  if (!policy_.may_plan) {
    fail(ErrorCode::invalid_state,
         "these inputs need a plan that prepare did not make, and plan_in_frame is off");
  }
  const ProgramState& program = *policy_.program;
  const PlanTools tools{*policy_.backend, program.context->options.allocator, program.constants,
                        program.limits, policy_.agents};
  std::unique_ptr<Plan> plan = make_plan(tools, graph_, begin_, cells_);
  ++policy_.plans;
  program.context->log(LogLevel::info,
                       text("planned {} layers of '{}' as {} steps", plan->end - begin_,
                            program.model.name(), plan->steps.size()));
  if (std::ssize(plans) >= policy_.max_plans) {
    plans.erase(std::ranges::min_element(plans, {}, [](const auto& old) { return old->last_use; }));
  }
  return *plans.emplace_back(std::move(plan));
}

void PlanSequence::start_call() {
  std::unique_ptr<SubgraphCall>& call = calls_[end_];
  if (!call) call = make_call(*graph_.layers[static_cast<size_t>(end_)], graph_, cells_, policy_);
  ++end_;
  call_ = call.get();
  call_->start(iteration_);
}

Plan* PlanSequence::next() {
  if (const Plan* done = std::exchange(plan_, nullptr)) {
    for (const PlanCell& output : done->output_cells) {
      if (output.form == Cell::Form::trimmed) cells_[static_cast<size_t>(output.cell)].apply_trim();
    }
    if (done->is_last) return nullptr;
    if (done->calls) start_call();
  }
  if (call_) {
    if (Plan* inner = call_->next()) return inner;
    call_ = nullptr;
  }
  begin_ = end_;
  Plan& plan = find_plan();
  plan.attach(cells_, policy_.program->allocator);
  for (size_t i = 0; plan.is_last && i < graph_.outputs.size(); ++i) {
    if (result(i).count > 0) check_room(result(i).items[0], *policy_.program, i);
  }
  plan.last_use = ++policy_.uses;
  plan.iteration = iteration_;
  end_ = plan.end;
  return plan_ = &plan;
}

bool PlanSequence::writes_results() const {
  return plan_ && plan_->is_last &&
         std::ranges::count(plan_->output_cells, Cell::Form::trimmed, &PlanCell::form) == 0;
}

void PlanSequence::drop_plans() {
  restart();
  calls_.clear();
  plans_.clear();
}

std::pair<double, double> PlanSequence::span() const {
  const double layers = std::max(graph_.size(), 1);
  return {begin_ / layers, end_ / layers};
}

void PlanSequence::collect_plans(uint64_t since, std::vector<const Plan*>& plans) const {
  for (const auto& [begin, cached] : plans_) {
    for (const auto& plan : cached) {
      if (plan->last_use > since) plans.push_back(plan.get());
    }
  }
  for (const auto& [position, call] : calls_) {
    if (call) call->collect_plans(since, plans);
  }
}

}  // namespace hunch
