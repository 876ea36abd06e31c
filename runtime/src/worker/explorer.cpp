#include "worker/explorer.h"

#include <algorithm>
#include <cstring>

#include "kernels/reference/call.h"

namespace hunch {
namespace {

bool is_branching(const Layer* layer) { return layer && layer->type() == "If"; }

kernels::View elements_in(const Held& held) {
  return {const_cast<std::byte*>(held.data), element_of(held.type)};
}

bool may_steer(const Held& held) {
  return can_be_symbolic({.type = held.type, .count = held.shape.count()});
}

int64_t maximum_of(const Held& held, int axis) {
  return held.maximum.rank() == held.shape.rank() ? held.maximum[axis] : 0;
}

/// Shows the changed tensor in `held`, and returns the memory for its elements. That is empty if
/// nothing changes.
Block take_detour(const Detour& detour, Held& held) {
  if (held.device_only || held.agent_axis >= 0 || !held.data) return {};
  TensorView changed = held.view();
  bool applies = false;
  for (int axis = 0; detour.maximum > 0 && axis < held.shape.rank(); ++axis) {
    if (maximum_of(held, axis) != detour.maximum || held.shape[axis] != detour.from) continue;
    changed.shape[axis] = detour.to;
    applies = true;
  }
  const int64_t steering = detour.maximum == 0 && may_steer(held) ? held.shape.count() : 0;
  for (int64_t i = 0; i < steering; ++i)
    applies |= elements_in(held).get<int64_t>(i) == detour.from;
  if (!applies) return {};

  Block elements(Allocator{}, changed.size_bytes());
  std::memset(elements.data(), 0, elements.size());
  std::memcpy(elements.data(), held.data, std::min(elements.size(), held.view().size_bytes()));
  changed.data = elements.data();
  held.show(changed);
  for (int64_t i = 0; i < steering; ++i) {
    if (elements_in(held).get<int64_t>(i) == detour.from) elements_in(held).set(i, detour.to);
  }
  return elements;
}

/// Calls `keep(index, before, elements)` for each cell that changes.
template <class Keep>
void take_detour(const Detour& detour, std::span<Cell> cells, const Keep& keep) {
  for (int index = 0; index < std::ssize(cells); ++index) {
    Cell& cell = cells[static_cast<size_t>(index)];
    if (!cell.is_one_tensor() || (detour.cell >= 0 && detour.cell != index)) continue;
    Cell before;
    before.borrow(cell);
    Block elements = take_detour(detour, cell.items[0]);
    if (elements.data()) keep(cell, std::move(before), std::move(elements));
  }
}

/// What would happen to a segment's plans if its tensors were changed.
class Probe {
 public:
  Probe(std::span<const Cell> cells, const Plan& plan, const Detour& detour)
      : cells_(cells.size()) {
    for (const PlanCell& input : plan.input_cells) {
      const auto index = static_cast<size_t>(input.cell);
      cells_[index].borrow(cells[index]);
    }
    take_detour(detour, cells_, [&](Cell&, const Cell&, Block elements) {
      memory_.push_back(std::move(elements));
    });
  }

  bool is_planned(std::span<const std::unique_ptr<Plan>> plans, int64_t agents) const {
    uint64_t rebinds = 0;
    return std::ranges::any_of(plans,
                               [&](auto& plan) { return plan->accept(cells_, rebinds, agents); });
  }
  bool branches(Plan& plan, int64_t agents) const {
    return plan.find_breach(cells_, agents, is_branching).has_value();
  }

 private:
  std::vector<Cell> cells_;
  std::vector<Block> memory_;
};

}  // namespace

void Explorer::follow(Route route) {
  for (; !changes_.empty(); changes_.pop_back())
    changes_.back().cell->borrow(changes_.back().before);
  route_ = std::move(route);
}

void Explorer::divert(const PlanSequence& sequence, int begin, std::span<Cell> cells) {
  for (const Detour& detour : route_) {
    if (detour.sequence != &sequence || detour.begin != begin) continue;
    take_detour(detour, cells, [&](Cell& cell, Cell before, Block elements) {
      changes_.push_back({&cell, std::move(before), std::move(elements)});
    });
  }
}

void Explorer::look_around(const PlanSequence& sequence, int begin, std::span<const Cell> cells,
                           Plan& plan, std::span<const std::unique_ptr<Plan>> plans,
                           int64_t agents) {
  if (!seen_.insert(&plan).second) return;
  const bool from_data = &sequence != &outermost_ || begin > 0;
  std::set<int64_t> thresholds = {0, 1};
  for (const int64_t bound : plan.tape.bounds_for(is_branching)) {
    if (std::abs(bound) < INT32_MAX) thresholds.insert({bound - 1, bound, bound + 1});
  }
  const bool has_branches = !plan.tape.bounds_for(is_branching).empty();
  std::set<Detour> tried;
  const auto consider = [&](const Detour& detour, bool only_to_branch) {
    if (detour.to == detour.from || (only_to_branch && !has_branches) ||
        !tried.insert(detour).second)
      return false;
    const Probe probe(cells, plan, detour);
    if (probe.is_planned(plans, agents) || (only_to_branch && !probe.branches(plan, agents)))
      return false;
    open_routes.emplace_back(route_).push_back(detour);
    return true;
  };

  for (int port = 0; const PlanTensor& input : plan.inputs) {
    const Held& held =
        cells[static_cast<size_t>(input.cell)].items[static_cast<size_t>(input.item)];
    for (int axis = 0; axis < held.shape.rank(); ++axis) {
      const int64_t most = maximum_of(held, axis);
      if (most == 0) continue;
      const auto to = [&](int64_t extent) {
        return Detour{&sequence, begin, most, held.shape[axis], extent};
      };
      consider(to(most), !from_data);
      for (const int64_t extent : thresholds) {
        if (extent >= (from_data ? 0 : 1) && extent < most)
          consider(to(extent), !from_data || extent > 1);
      }
    }
    for (const Symbol& symbol : plan.symbols) {
      if (symbol.input != port || !symbol.is_element) continue;
      Detour detour{&sequence, begin,     0, elements_in(held).get<int64_t>(symbol.index),
                    0,         input.cell};
      for (const int64_t value : thresholds) {
        detour.to = value;
        if (held.type != DataType::boolean || value == 1 - detour.from) consider(detour, true);
      }
      if (&sequence != &outermost_ || begin == 0 || held.type == DataType::boolean) continue;
      detour = {&sequence, begin, 0, detour.from, detour.from + 1};
      if (std::ranges::count(free_sizes, detour) == 0) free_sizes.push_back(detour);
    }
    ++port;
  }
  uint64_t rebinds = 0;
  plan.accept(cells, rebinds, agents);  // the probes may have left it at other sizes
}

}  // namespace hunch
