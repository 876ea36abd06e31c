#include "plan/plan.h"

#include <algorithm>

#include "kernels/reference/call.h"

namespace hunch {
namespace {

template <class CellType>
auto& held(std::span<CellType> cells, const PlanTensor& tensor) {
  return cells[static_cast<size_t>(tensor.cell)].items[static_cast<size_t>(tensor.item)];
}

}  // namespace

bool PlanTensor::takes(const Held& actual) const {
  if (actual.type != type || actual.shape.rank() != shape.rank() ||
      actual.agent_axis != agent_axis) {
    return false;
  }
  for (int axis = 0; axis < actual.shape.rank(); ++axis) {
    const int64_t most = maximum[axis];
    if (most ? actual.shape[axis] > most : actual.shape[axis] != shape[axis]) {
      return false;
    }
  }
  return !pinned || (!actual.device_only && std::ranges::equal(*pinned, actual.view().bytes()));
}

bool Plan::fits(std::span<const Cell> cells) const {
  for (const PlanCell& planned : input_cells) {
    const Cell& cell = cells[static_cast<size_t>(planned.cell)];
    if (cell.form != planned.form || cell.count != planned.count) return false;
    if (cell.form == Cell::Form::split && cell.split != planned.split) return false;
  }
  return std::ranges::all_of(
      inputs, [&](const PlanTensor& input) { return input.takes(held(cells, input)); });
}

std::byte* slot_for(const std::byte* data) {
  alignas(Block::alignment) static constexpr std::byte nothing{};
  return const_cast<std::byte*>(data ? data : &nothing);
}

bool Plan::read_symbols(std::span<const Cell> cells, int64_t agents) {
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Symbol& symbol = symbols[i];
    if (symbol.input == Symbol::agents) {
      trial_symbols[i] = agents;
      continue;
    }
    const Held& input = held(cells, inputs[static_cast<size_t>(symbol.input)]);
    if (symbol.is_element && input.device_only) return false;
    const kernels::View elements{const_cast<std::byte*>(input.data),
                                 static_cast<kernels::Element>(input.type)};
    trial_symbols[i] =
        symbol.is_element ? elements.get<int64_t>(symbol.index) : input.shape[symbol.index];
  }
  return true;
}

std::optional<DimTape::Breach> Plan::find_breach(std::span<const Cell> cells, int64_t agents,
                                                 bool (*counts)(const Layer*)) {
  if (!read_symbols(cells, agents)) return std::nullopt;
  rewind();
  tape.replay(trial_symbols);
  const std::optional<DimTape::Breach> breach = tape.find_breach(counts);
  replay(bound_symbols);
  return breach;
}

bool Plan::accept(std::span<const Cell> cells, uint64_t& rebinds, int64_t agents) {
  if (agents > most_agents || (agents == 0 && most_agents > 0) || !fits(cells) ||
      !read_symbols(cells, agents)) {
    return false;
  }
  if (trial_symbols == bound_symbols) return true;
  rewind();
  if (!replay(trial_symbols)) {
    if (!rounds.empty()) replay(bound_symbols);  // a run reads the tape between rounds
    return false;
  }
  for (const Patch& patch : patches) *patch.field = tape.value(patch.entry);
  bound_symbols.swap(trial_symbols);
  ++rebinds;
  return true;
}

bool Plan::replay(std::span<const int64_t> values) {
  return tape.replay(values) &&
         std::ranges::all_of(rounds, [&](const Rounds& each) { return each.hold(tape); });
}

std::pair<int64_t, int64_t> Plan::round_of(const Step& step) const {
  if (step.rounds < 0) return {0, 1};
  const Rounds& each = rounds[static_cast<size_t>(step.rounds)];
  return {each.present(), each.count(tape)};
}

bool Plan::complete_rounds() {
  for (Rounds& each : rounds) {
    each.collect(tape, patches);
    if (!each.hold(tape)) return false;
    each.seek(tape, 0);
  }
  return true;
}

void Plan::rewind() {
  for (Rounds& each : rounds) {
    if (each.present() != 0) each.seek(tape, 0);
  }
}

size_t Plan::step_in_rounds(size_t step) {
  Rounds& each = rounds[static_cast<size_t>(steps[step].rounds)];
  if (step < each.last_step) return step + 1;
  const bool again = each.present() + 1 < each.count(tape);
  each.seek(tape, again ? each.present() + 1 : 0);
  return again ? each.first_step : step + 1;
}

void Plan::attach(std::span<Cell> cells, const Allocator& allocator, Chores& chores) {
  for (PlanTensor& input : inputs) {
    input.attached = &held(cells, input);
    slots[static_cast<size_t>(input.slot)] = slot_for(input.attached->data);
  }
  for (const PlanCell& output : output_cells) {
    Cell& cell = cells[static_cast<size_t>(output.cell)];
    cell.set_form(output.form, output.count);
    cell.trim_axis = output.trim_axis;
    cell.split = output.split;
  }
  for (PlanTensor& output : outputs) {
    Held& target = held(cells, output);
    output.attached = &target;
    target.type = output.type;
    target.shape = output.shape;
    target.maximum = output.maximum;
    target.agent_axis = output.agent_axis;
    std::byte* memory = target.external.data();
    if (target.external.empty()) {
      chores.reserve(target.storage, allocator, output.capacity);
      memory = target.storage.data();
    }
    target.data = slots[static_cast<size_t>(output.slot)] = memory;
  }
}

}  // namespace hunch
