#include "frame/execution.h"

#include <algorithm>

#include "base/failure.h"

namespace hunch {

Execution::Execution(const GraphIndex& graph, PlanPolicy& policy)
    : graph_(graph), policy_(policy), cells_(graph.cell_count()) {
  for (const OutputSlot* slot : graph.inputs) input_cells_.push_back(graph.cell(*slot));
}

void Execution::restart() {
  begin_ = end_ = 0;
  finished_ = false;
}

Plan& Execution::find_plan() {
  std::vector<std::unique_ptr<Plan>>& plans = plans_[begin_];
  for (const auto& plan : plans) {
    if (plan->accept(cells_, policy_.rebinds)) return *plan;
  }
  if (!policy_.may_plan) {
    fail(ErrorCode::invalid_state,
         "these inputs need a plan that prepare did not make, and plan_in_frame is off");
  }
  const ProgramState& program = *policy_.program;
  std::unique_ptr<Plan> plan = make_plan(program.tools, graph_, begin_, cells_);
  ++policy_.plans;
  program.context->log(LogLevel::info,
                       text("planned {} layers of '{}' as {} steps", plan->end - begin_,
                            program.model.name(), plan->steps.size()));
  if (std::ssize(plans) >= policy_.max_plans) {
    plans.erase(std::ranges::min_element(plans, {}, [](const auto& old) { return old->last_use; }));
  }
  return *plans.emplace_back(std::move(plan));
}

Plan* Execution::next() {
  if (finished_) return nullptr;
  begin_ = end_;
  Plan& plan = find_plan();
  plan.attach(cells_, policy_.program->tools.allocator);
  plan.last_use = ++policy_.uses;
  end_ = plan.end;
  finished_ = plan.is_last;
  return &plan;
}

std::pair<double, double> Execution::span() const {
  const double layers = std::max(graph_.size(), 1);
  return {begin_ / layers, end_ / layers};
}

void Execution::collect_plans(uint64_t since, std::vector<const Plan*>& plans) const {
  for (const auto& [begin, cached] : plans_) {
    for (const auto& plan : cached) {
      if (plan->last_use > since) plans.push_back(plan.get());
    }
  }
}

}  // namespace hunch
