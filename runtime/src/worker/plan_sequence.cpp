#include "worker/plan_sequence.h"

#include <algorithm>

#include "base/failure.h"
#include "graph/describe.h"
#include "worker/explorer.h"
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

/// Far more than the shapes, scales and paddings whose values a plan depends on.
constexpr size_t most_copied_bytes = 4096;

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

std::string PlanSequence::describe_need() {
  const std::vector<std::unique_ptr<Plan>>& plans = plans_[begin_];
  if (plans.empty()) return {};
  return describe_misfit(**std::ranges::max_element(plans, {}, &Plan::last_use), graph_, begin_,
                         cells_, policy_.agents.present);
}

PlanOrder PlanSequence::make_order() {
  PlanOrder order{begin_, policy_.agents, describe_need()};
  // What later layers made in an earlier run may point into memory that is gone.
  std::vector<bool> is_stale(graph_.last_read.size());
  for (const Layer* layer : std::span(graph_.layers).subspan(static_cast<size_t>(begin_)))
    std::fill_n(is_stale.begin() + graph_.first_cell.at(layer), layer->output_count(), true);
  for (size_t i = 0; i < graph_.last_read.size(); ++i) {
    if (is_stale[i] || cells_[i].form == Cell::Form::absent || graph_.last_read[i] < begin_)
      continue;
    Cell& copy = order.cells.emplace_back(i, Cell()).second;
    copy.borrow(cells_[i]);
    for (Held& held : copy.items) {
      const std::span<const std::byte> elements = held.view().bytes();
      if (held.device_only) continue;
      if (elements.size() > most_copied_bytes) {
        order.withholds_elements = true;
        held.data = nullptr;
        continue;
      }
      held.storage = Block(Allocator{}, elements.size());
      held.data = held.storage.data();
      std::ranges::copy(elements, held.storage.data());
    }
  }
  return order;
}

void PlanSequence::carry_out(PlanOrder& order) {
  std::vector<Cell> cells(graph_.cell_count());
  for (const auto& [index, cell] : order.cells) cells[index].borrow(cell);
  carry_out(order, cells);
}

void PlanSequence::carry_out(PlanOrder& order, std::span<const Cell> cells) {
  const ProgramState& program = *policy_.program;
  const PlanTools tools{*policy_.backend, program.context->memory, program.constants,
                        program.kept,     program.limits,          order.agents};
  order.plan = make_plan(tools, graph_, order.begin, cells);
  if (!order.plan->calls || calls_.contains(order.begin)) return;
  order.call = make_call(*graph_.layers[static_cast<size_t>(order.begin)], graph_, cells_, policy_);
}

Plan& PlanSequence::add_plan(PlanOrder& order) {
  if (order.call) calls_[order.begin] = std::move(order.call);
  std::unique_ptr<Plan> plan = std::move(order.plan);
  ++policy_.plans;
  const ProgramState& program = *policy_.program;
  program.context->log(
      LogLevel::info,
      text("planned {} layers of '{}' as {} steps{}{}", plan->end - order.begin,
           program.model.name(), plan->steps.size(), order.cause.empty() ? "" : ": ", order.cause));
  std::vector<std::unique_ptr<Plan>>& plans = plans_[order.begin];
  if (std::ssize(plans) >= policy_.max_plans) {
    const auto oldest = std::ranges::min_element(plans, {}, &Plan::last_use);
    policy_.chores.spent.emplace_back(std::move(*oldest));
    plans.erase(oldest);
  }
  return *plans.emplace_back(std::move(plan));
}

Plan* PlanSequence::find_plan() {
  for (const auto& plan : plans_[begin_]) {
    if (plan->accept(cells_, policy_.rebinds, policy_.agents.present)) return plan.get();
  }
  if (!policy_.may_plan) {
    std::string cause = describe_need();
    if (cause.empty() && begin_ < graph_.size())
      cause = text("{} has none", describe(*graph_.layers[static_cast<size_t>(begin_)]));
    fail(ErrorCode::invalid_state,
         "these inputs need a plan that prepare did not make, and plan_in_frame is off{}{}",
         cause.empty() ? "" : ": ", cause);
  }
  if (policy_.explorer && policy_.explorer->is_diverting() &&
      std::ssize(plans_[begin_]) >= policy_.max_plans)
    fail(ErrorCode::limit_exceeded, "a plan that may never be needed would push out another");
  unwrap(std::exchange(policy_.refusal, {}));
  if (policy_.defers) {
    policy_.wanted = this;
    return nullptr;
  }
  PlanOrder order{begin_, policy_.agents, describe_need()};
  carry_out(order, cells_);
  return &add_plan(order);
}

Plan* PlanSequence::next() {
  if (plan_) {
    for (const PlanCell& output : plan_->output_cells) {
      Cell& cell = cells_[static_cast<size_t>(output.cell)];
      if (cell.form == Cell::Form::trimmed) cell.apply_trim(policy_.chores);
    }
    if (policy_.is_waiting()) return nullptr;
    const Plan& done = *std::exchange(plan_, nullptr);
    if (done.is_last) return nullptr;
    if (done.calls) {
      call_ = calls_.at(end_++).get();
      call_->start(iteration_);
    }
  }
  if (call_) {
    if (Plan* inner = call_->next(); inner || policy_.is_waiting()) return inner;
    call_ = nullptr;
  }
  begin_ = end_;
  if (policy_.explorer) policy_.explorer->divert(*this, begin_, cells_);
  Plan* const found = find_plan();
  if (!found) return nullptr;
  if (policy_.explorer)
    policy_.explorer->look_around(*this, begin_, cells_, *found, plans_[begin_],
                                  policy_.agents.present);
  Plan& plan = *found;
  plan.attach(cells_, policy_.program->allocator, policy_.chores);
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
  for (const auto& [position, call] : calls_) call->collect_plans(since, plans);
}

}  // namespace hunch
