#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "kernels/hash.h"
#include "tensor/convert.h"
#include "worker/batcher_state.h"

namespace hunch {
namespace {

/// Most parts are a few numbers, for which calling memcpy costs more than the copy.
inline void copy_part(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes >= 16 && bytes <= 64) {
    for (size_t i = 0; i + 16 < bytes; i += 16) std::memcpy(to + i, from + i, 16);
    std::memcpy(to + bytes - 16, from + bytes - 16, 16);
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

BatcherState::Part::Part(DataType type, const Shape& shape)
    : type(type), shape(shape), bytes(TensorView(type, shape, nullptr).size_bytes()) {}

bool BatcherState::Part::matches(DataType other_type, const Shape& other) const {
  if (other_type != type || (other.rank() == max_rank && !other.valid())) return false;
  for (int a = 0, b = 0;; ++a, ++b) {
    while (a < shape.rank() && shape[a] == 1) ++a;
    while (b < other.rank() && other[b] == 1) ++b;
    if (a == shape.rank() || b == other.rank()) return a == shape.rank() && b == other.rank();
    if (shape[a] != other[b]) return false;
  }
}

void BatcherState::store(size_t input, const TensorView& value, std::byte* target) const {
  const Part& part = inputs_[input].part;
  if (value.type == part.type) {
    return copy_part(target, static_cast<const std::byte*>(value.data), part.bytes);
  }
  convert_elements({value.type, part.shape, value.data}, {}, part.type,
                   worker_.program().inputs[input].descriptor.quantization(), target);
}

int BatcherState::slot_of(AgentId id) const {
  const int slot = agents_.find(id);
  if (slot < 0) fail(ErrorCode::invalid_argument, "the batcher has no agent {}", id);
  return slot;
}

int BatcherState::slot_with_outputs(AgentId id) const {
  const int slot = slot_of(id);
  if (!result_of(slot).has_outputs) {
    fail(ErrorCode::invalid_state,
         "the outputs of agent {} are not ready: no run with it has finished", id);
  }
  return slot;
}

void BatcherState::add_agent(AgentId id) {
  require_argument(agents_.find(id) < 0, "the batcher has agent {} already", id);
  if (agents_.size() == agents_.capacity()) {
    fail(ErrorCode::limit_exceeded, "cannot add agent {}: the batcher's capacity is {}", id,
         agents_.capacity());
  }
  const int slot = agents_.add(id);
  for (const Input& input : inputs_) {
    if (input.role != Role::state) continue;
    std::memcpy(state_of(slot, input), input.initial.data(), input.part.bytes);
  }
}

void BatcherState::drop_waiting_row(size_t row) {
  const size_t last = waiting_.size() - 1;
  for (Input& input : inputs_) {
    if (input.role != Role::observation) continue;
    std::byte* rows = input.rows[filling_].data();
    std::memmove(rows + row * input.part.bytes, rows + last * input.part.bytes, input.part.bytes);
    input.filled[row] = input.filled[last];
    input.filled[last] = 0;
  }
  waiting_[row] = waiting_[last];
  agents_[waiting_[row]].rows[filling_] = static_cast<uint32_t>(row);
  waiting_.pop_back();
}

ptrdiff_t BatcherState::row_among(const std::vector<int>& slots, size_t which, int slot) const {
  const uint32_t row = agents_[slot].rows[which];
  return row < slots.size() && slots[row] == slot ? static_cast<ptrdiff_t>(row) : -1;
}

void BatcherState::remove_agent(AgentId id) {
  const int slot = slot_of(id);
  if (const ptrdiff_t row = row_among(waiting_, filling_, slot); row >= 0)
    drop_waiting_row(static_cast<size_t>(row));
  if (const ptrdiff_t row = row_among(rows_, reading_, slot); row >= 0)
    rows_[static_cast<size_t>(row)] = -1;
  agents_.remove(slot);
}

size_t BatcherState::observation_index(const Binding& binding) const {
  const size_t index = worker_.ports.input_index(binding);
  const Role role = inputs_[index].role;
  require_argument(role == Role::observation, "cannot submit input '{}': it is {}",
                   worker_.program().inputs[index].name,
                   role == Role::state ? "a state" : "shared by all agents");
  return index;
}

size_t BatcherState::waiting_row(int slot) {
  if (waiting_.empty()) filling_ = running_ ? 1 - reading_ : 0;
  if (row_among(waiting_, filling_, slot) < 0) {
    agents_[slot].rows[filling_] = static_cast<uint32_t>(waiting_.size());
    waiting_.push_back(slot);
  }
  return agents_[slot].rows[filling_];
}

void BatcherState::submit(AgentId id, const Binding& binding, const TensorView& value) {
  const int slot = slot_of(id);
  const size_t index = observation_index(binding);
  Input& input = inputs_[index];
  const Part& part = input.part;
  if (!part.matches(worker_.ports.stored_type(index, value.type), value.shape) ||
      (!value.data && part.bytes > 0)) {
    fail(ErrorCode::invalid_argument, "input '{}' of agent {} should be {} {}, but is {} {}{}",
         worker_.program().inputs[index].name, id, to_string(part.type), to_string(part.shape),
         to_string(value.type), to_string(value.shape), value.data ? "" : " with null data");
  }
  const size_t before = waiting_.size();
  const size_t row = waiting_row(slot);
  try {
    store(index, value, input.rows[filling_].data() + row * part.bytes);
  } catch (...) {
    waiting_.resize(before);
    throw;
  }
  input.filled[row] = 1;
  input.gets_codes |= value.type == part.type;
}

void BatcherState::submit_all(std::span<const AgentId> ids, const Binding& binding,
                              const TensorView& values) {
  const size_t index = observation_index(binding);
  Input& input = inputs_[index];
  const Part& part = input.part;
  const DataType type = worker_.ports.stored_type(index, values.type);
  const auto count = std::ssize(ids);
  const bool is_flat = values.shape == Shape{count * part.shape.count()} && type == part.type;
  const bool is_stacked = values.shape.rank() > 0 && values.shape[0] == count &&
                          values.shape.valid() && part.matches(type, without_axis(values.shape, 0));
  if ((!is_flat && !is_stacked) || (!values.data && values.size_bytes() > 0)) {
    fail(ErrorCode::invalid_argument,
         "input '{}' of {} agents should be {} times {} {}, but is {} {}{}",
         worker_.program().inputs[index].name, count, count, to_string(part.type),
         to_string(part.shape), to_string(values.type), to_string(values.shape),
         values.data ? "" : " with null data");
  }
  for (const AgentId id : ids) slot_of(id);
  TensorView value(values.type, part.shape, values.data);
  const size_t bytes = value.size_bytes();
  if (values.type != part.type) {
    for (const AgentId id : ids) {
      submit(id, binding, value);
      value.data = static_cast<const std::byte*>(value.data) + bytes;
    }
    return;
  }
  // Agents that get one row after another are copied together.
  for (size_t first = 0, end = 0; first < ids.size(); first = end) {
    const size_t row = waiting_row(agents_.find(ids[end++]));
    while (end < ids.size() && waiting_row(agents_.find(ids[end])) == row + end - first) ++end;
    copy_part(input.rows[filling_].data() + row * bytes,
              static_cast<const std::byte*>(values.data) + first * bytes, (end - first) * bytes);
    std::fill_n(input.filled.begin() + static_cast<ptrdiff_t>(row), end - first, 1);
    input.gets_codes = true;
  }
}

void BatcherState::set_shared_input(const Binding& binding, const TensorView& value) {
  require_idle("set a shared input");
  const size_t index = worker_.ports.input_index(binding);
  if (inputs_[index].role != Role::shared) {
    fail(ErrorCode::invalid_argument, "input '{}' is not shared: each agent has its own",
         handle_.inputs()[index].name);
  }
  worker_.ports.set_input(index, value, true);
  inputs_[index].is_unset = false;
  inputs_[index].gets_codes |= !is_floating_point(value.type);
}

TensorView BatcherState::output_at(AgentId id, size_t index) const {
  const Output& output = outputs_[index];
  return {output.part.type, output.part.shape, record(slot_with_outputs(id)) + output.offset};
}

TensorView BatcherState::output(AgentId id, const Binding& binding) const {
  const size_t index = worker_.ports.output_index(binding);
  outputs_[index].gives_codes = true;
  return output_at(id, index);
}

Shape BatcherState::read_output(AgentId id, const Binding& binding, std::span<float> values) const {
  const size_t index = worker_.ports.output_index(binding);
  const TensorView view = output_at(id, index);
  const Port& port = worker_.program().outputs[index];
  unwrap(to_floats(view, port.descriptor.quantization(), values));
  return view.shape;
}

Shape BatcherState::read_all(std::span<const AgentId> ids, const Binding& binding,
                             std::span<float> values) const {
  const size_t index = worker_.ports.output_index(binding);
  const Port& port = worker_.program().outputs[index];
  const auto& [part, offset, gives_codes] = outputs_[index];
  const auto each = static_cast<size_t>(part.shape.count());
  require_argument(
      each == 0 || ids.size() <= values.size() / each,
      "output '{}' of {} agents has {} values for each, but there is room for {} in all", port.name,
      ids.size(), each, values.size());
  for (const AgentId id : ids) {
    const std::byte* const from = record(slot_with_outputs(id)) + offset;
    if (part.type == DataType::float32) {
      copy_part(reinterpret_cast<std::byte*>(values.data()), from, part.bytes);
    } else {
      unwrap(to_floats({part.type, part.shape, from}, port.descriptor.quantization(), values));
    }
    values = values.subspan(each);
  }
  return part.shape;
}

size_t BatcherState::rows_at_once() const {
  return std::max<size_t>((size_t{32} << 10) / (record_bytes_ + 64), 1);
}

bool BatcherState::gather_some() {
  const size_t end = std::min(gathered_ + rows_at_once(), rows_.size());
  for (const Input& input : inputs_) {
    for (size_t row = gathered_; row < end && input.role == Role::state; ++row) {
      copy_part(input.batch.data() + row * input.part.bytes,
                rows_[row] < 0 ? input.initial.data() : state_of(rows_[row], input),
                input.part.bytes);
    }
  }
  for (size_t row = gathered_; row < end && worker_.program().draws_random; ++row) {
    if (rows_[row] < 0) continue;
    keys_[row] = kernels::random_bits(kernels::random_bits(seed_, agents_[rows_[row]].id),
                                      result_of(rows_[row]).position);
  }
  return (gathered_ = end) == rows_.size();
}

void BatcherState::bind_rows(size_t count) {
  worker_.engine.policy.agents =
      in_turn() ? AgentCount() : AgentCount{static_cast<int64_t>(count), agents_.capacity()};
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = inputs_[i];
    if (input.role == Role::shared) continue;
    const Part& part = input.part;
    const std::byte* data = input.run_data(reading_) + turn_ * part.bytes;
    if (in_turn()) {
      worker_.ports.set_input(i, {part.type, part.shape, data}, false);
    } else {
      Held& rows = worker_.engine.input(i);
      rows.show({part.type, with_axis(part.shape, 0, static_cast<int64_t>(count)), data});
      rows.agent_axis = 0;
    }
  }
}

void BatcherState::start_worker() {
  const size_t count = in_turn() ? 1 : rows_.size();
  bind_rows(count);
  // An agent draws the same samples whether or not a layer has refused the batch.
  const auto keyed_rows = static_cast<int64_t>(mode_ == Mode::one_only ? 0 : count);
  worker_.schedule(tag_, {keys_[turn_], keys_.data() + turn_, keyed_rows});
}

void BatcherState::schedule(uint64_t tag) {
  require_idle("start a run");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].role != Role::observation) continue;
    const auto filled = std::span(inputs_[i].filled).first(waiting_.size());
    if (const auto gap = std::ranges::find(filled, 0); gap != filled.end()) {
      fail(ErrorCode::invalid_state, "agent {} has submitted some inputs, but not '{}'",
           agents_[waiting_[static_cast<size_t>(gap - filled.begin())]].id,
           handle_.inputs()[i].name);
    }
  }
  if (const auto unset = std::ranges::find(inputs_, true, &Input::is_unset);
      unset != inputs_.end() && !waiting_.empty()) {
    fail(ErrorCode::invalid_state, "input '{}' is shared by all agents, and has not been set",
         handle_.inputs()[static_cast<size_t>(unset - inputs_.begin())].name);
  }
  rows_.swap(waiting_);
  reading_ = filling_;
  for (Input& input : inputs_) {
    if (input.role == Role::observation) std::fill_n(input.filled.begin(), rows_.size(), 0);
  }
  gathered_ = turn_ = taken_ = 0;
  has_computed_ = false;
  tag_ = tag;
  running_ = true;
  ++runs_started_;
  note_start();
  try {
    if (gather_some() && !rows_.empty()) or_in_turn([&] { start_worker(); });
  } catch (...) {
    cancel();
    throw;
  }
}

void BatcherState::check_outputs() const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Held& found = worker_.ports.outputs[i].published;
    const Part& part = outputs_[i].part;
    if (found.type != part.type || found.own_shape() != part.shape) {
      fail(ErrorCode::unsupported, "an agent's output '{}' should always be {} {}, but is {} {}",
           handle_.outputs()[i].name, to_string(part.type), to_string(part.shape),
           to_string(found.type), to_string(found.own_shape()));
    }
  }
}

void BatcherState::take_outputs(size_t row, size_t source) {
  const int slot = rows_[row];
  if (slot < 0) return;
  AgentTable::Agent& agent = agents_[slot];
  const auto side = static_cast<uint8_t>(1 - agent.side);
  std::byte* const spare = record(slot, side);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Held& all = worker_.ports.outputs[i].published;
    const size_t bytes = outputs_[i].part.bytes;
    copy_part(spare + outputs_[i].offset, all.data + (all.agent_axis < 0 ? 0 : source * bytes),
              bytes);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = inputs_[i];
    if (input.role != Role::state || input.offset == outputs_[input.source].offset) continue;
    const TensorDescriptor& declared = worker_.program().inputs[i].descriptor;
    const TensorDescriptor& from = worker_.program().outputs[input.source].descriptor;
    const Output& output = outputs_[input.source];
    convert_elements({output.part.type, output.part.shape, spare + output.offset},
                     from.quantization(), input.part.type,
                     (differ_in_scale(from, declared) ? declared : from).quantization(),
                     spare + input.offset);
  }
  agent.results[side] = {agent.results[agent.side].position + 1, tag_, true};
  agent.side = side;
  agent.run = runs_started_;
}

bool BatcherState::work(const SliceEnd& limit) {
  while (gathered_ < rows_.size()) {
    gather_some();
    if (limit.reached(context())) return false;
  }
  const auto advance_worker = [&] {
    if (worker_.idle()) start_worker();  // also for the next turn, or the first after a refusal
    return worker_.advance(limit);
  };
  while (taken_ < rows_.size()) {
    if (has_computed_) {
      for (const size_t end = std::min(taken_ + rows_at_once(), rows_.size()); taken_ < end;
           ++taken_)
        take_outputs(taken_, taken_);
    } else {
      if (!or_in_turn(advance_worker)) return false;
      check_outputs();
      has_computed_ = !in_turn();
      if (has_computed_ && rows_.size() <= rows_at_once()) continue;
      if (in_turn()) take_outputs(turn_, 0);
      if (in_turn()) taken_ = ++turn_;
    }
    if (taken_ < rows_.size() && limit.reached(context())) return false;
  }
  return true;
}

bool BatcherState::advance(const SliceEnd& limit) {
  require_running();
  try {
    if (!work(limit)) return false;
  } catch (...) {
    cancel();
    throw;
  }
  end_run();
  return true;
}

void BatcherState::end_run() {
  worker_.cancel();
  rows_.clear();
  taken_ = 0;
  running_ = false;
}

void BatcherState::cancel() {
  for (const int slot : std::span(rows_).first(taken_)) {
    if (slot >= 0) agents_[slot].side ^= 1;
  }
  end_run();
}

float BatcherState::progress() const {
  if (rows_.empty() || has_computed_) return 1;
  const float of_worker = worker_.idle() ? 0 : worker_.progress();
  if (!in_turn()) return of_worker;
  return (static_cast<float>(turn_) + of_worker) / static_cast<float>(rows_.size());
}

size_t BatcherState::write_state(StateWriter writer, bool sorted) const {
  writer.number(seed_);
  writer.number(state_count_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Part& part = inputs_[i].part;
    if (inputs_[i].role == Role::state) writer.header(handle_.inputs()[i], part.type, part.shape);
  }
  save_order_.clear();
  for (int slot = 0; slot < agents_.capacity(); ++slot) {
    if (agents_[slot].present) save_order_.push_back(slot);
  }
  // By id, so that equal states give equal bytes.
  if (sorted) std::ranges::sort(save_order_, {}, [&](int slot) { return agents_[slot].id; });
  writer.number(static_cast<uint32_t>(agents_.size()));
  for (const int slot : save_order_) {
    writer.number(agents_[slot].id);
    writer.number(result_of(slot).position);
    for (const Input& input : inputs_) {
      if (input.role == Role::state) writer.bytes({state_of(slot, input), input.part.bytes});
    }
  }
  return writer.finish();
}

size_t BatcherState::save_state(std::span<std::byte> buffer) const {
  return write_state({buffer, StateKind::batcher, state_size()}, true);
}

void BatcherState::restore_state(std::span<const std::byte> buffer) {
  require_idle("restore a state");
  StateReader reader(buffer, StateKind::batcher);
  const auto seed = reader.number<uint64_t>();
  reader.expect_tensors(state_count_);
  const StateReader first_header = reader;
  size_t state_bytes = 0;
  std::vector<size_t>& restored = worker_.ports.restored_inputs;
  restored.clear();
  const auto is_state = [&](size_t i) { return inputs_[i].role == Role::state; };
  for (size_t place = 0; place < inputs_.size(); ++place) {
    if (!is_state(place)) continue;
    const SavedTensor found = reader.header();
    const size_t i = found.take_input(handle_.inputs(), place, is_state, restored);
    const Part& part = inputs_[i].part;
    const std::string& name = handle_.inputs()[i].name;
    if (found.type != part.type || found.shape != part.shape) {
      fail(ErrorCode::invalid_argument, "the saved state: input '{}' should be {} {}, but is {} {}",
           name, to_string(part.type), to_string(part.shape), to_string(found.type),
           to_string(found.shape));
    }
    state_bytes += part.bytes;
  }
  const auto count = reader.number<uint32_t>();
  if (count > static_cast<uint32_t>(agents_.capacity())) {
    fail(ErrorCode::limit_exceeded, "the saved state has {} agents, but the capacity is {}", count,
         agents_.capacity());
  }
  StateReader trial = reader;
  for (AgentId i = 0, previous = 0; i < count; ++i) {
    const auto id = trial.number<AgentId>();
    if (i > 0 && id <= previous) StateReader::damaged("its agents are out of order");
    previous = id;
    trial.bytes(sizeof(uint64_t) + state_bytes);
  }
  trial.expect_end();

  seed_ = seed;
  agents_.clear();
  waiting_.clear();
  for (Input& input : inputs_) std::ranges::fill(input.filled, 0);
  for (uint32_t i = 0; i < count; ++i) {
    const int slot = agents_.add(reader.number<AgentId>());
    agents_[slot].results[0].position = reader.number<uint64_t>();
    StateReader headers = first_header;
    for (const size_t k : restored) {
      SavedTensor value = headers.header();
      value.data = reader.bytes(value.size_bytes()).data();
      value.copy_to(handle_.inputs()[k], state_of(slot, inputs_[k]));
    }
  }
}

Batcher::Batcher(std::unique_ptr<BatcherState> state) : state_(std::move(state)) {}
Batcher::Batcher(Batcher&& other) noexcept = default;
Batcher& Batcher::operator=(Batcher&& other) noexcept = default;
Batcher::~Batcher() = default;

Status Batcher::add_agent(AgentId agent) {
  return guarded([&] { state_->add_agent(agent); });
}

Status Batcher::remove_agent(AgentId agent) {
  return guarded([&] { state_->remove_agent(agent); });
}

Status Batcher::reset_agent(AgentId agent) {
  return guarded([&] {
    state_->remove_agent(agent);
    state_->add_agent(agent);
  });
}

int Batcher::agent_count() const { return state_->agent_count(); }

Status Batcher::submit(AgentId agent, const Binding& input, const TensorView& value) {
  return guarded([&] { state_->submit(agent, input, value); });
}

Status Batcher::submit_all(std::span<const AgentId> agents, const Binding& input,
                           const TensorView& values) {
  return guarded([&] { state_->submit_all(agents, input, values); });
}

Result<Shape> Batcher::read_all(std::span<const AgentId> agents, const Binding& output,
                                std::span<float> values) const {
  return guarded([&] { return state_->read_all(agents, output, values); });
}

Status Batcher::set_shared_input(Binding input, const TensorView& value) {
  return guarded([&] { state_->set_shared_input(input, value); });
}

Result<TensorView> Batcher::output(AgentId agent, const Binding& output) const {
  return guarded([&] { return state_->output(agent, output); });
}

Result<Shape> Batcher::read_output(AgentId agent, const Binding& output,
                                   std::span<float> values) const {
  return guarded([&] { return state_->read_output(agent, output, values); });
}

Result<Shape> Batcher::output_shape(AgentId agent, const Binding& output) const {
  return guarded([&] { return state_->output_shape(agent, output); });
}

Result<uint64_t> Batcher::output_tag(AgentId agent) const {
  return guarded([&] { return state_->output_tag(agent); });
}

Status Batcher::run(uint64_t tag) { return hunch::run(*state_, tag); }

Status Batcher::schedule(uint64_t tag) {
  return guarded([&] { state_->schedule(tag); });
}

Result<Progress> Batcher::step(std::chrono::nanoseconds budget) {
  return hunch::step(*state_, {state_->context().deadline_after(budget)});
}

Status Batcher::finish() { return hunch::finish(*state_); }
void Batcher::cancel() { state_->cancel(); }
bool Batcher::idle() const { return state_->idle(); }
float Batcher::progress() const { return state_->progress(); }
size_t Batcher::state_size() const { return state_->state_size(); }

Result<size_t> Batcher::save_state(std::span<std::byte> buffer) const {
  return guarded([&] { return state_->save_state(buffer); });
}

Status Batcher::restore_state(std::span<const std::byte> buffer) {
  return guarded([&] { state_->restore_state(buffer); });
}

const Worker& Batcher::worker() const { return state_->worker(); }

}  // namespace hunch
