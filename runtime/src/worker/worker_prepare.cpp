// Does ahead of time what would make a worker's first frames slow.
#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "worker/worker_state.h"

namespace hunch {
namespace {

void fill_by_repeating(std::byte* target, size_t size, std::span<const std::byte> pattern) {
  for (size_t done = 0; !pattern.empty() && done < size; done += pattern.size()) {
    std::memcpy(target + done, pattern.data(), std::min(pattern.size(), size - done));
  }
}

/// For each input, the range that it was given or else its shape, if it is set.
using KnownShapes = std::vector<std::optional<Shape>>;

/// Completes the shape of an input that has neither a range nor an example. A dynamic dimension has
/// the extent of one of its name in another input, or else 1. `follows_range` tells whether such an
/// extent was a range's.
Shape default_input_shape(std::span<const Port> ports, size_t index, const KnownShapes& known,
                          const KnownShapes& ranges, bool& follows_range) {
  TensorDescriptor descriptor = ports[index].descriptor;
  if (!descriptor.has_shape()) {
    fail(ErrorCode::invalid_argument, "input '{}' is {}: give it a range, or set an example",
         ports[index].name, to_string(descriptor));
  }
  std::vector<Dimension> dimensions = descriptor.shape();
  for (Dimension& dimension : dimensions) {
    if (!dimension.is_dynamic()) continue;
    int64_t extent = -1;
    for (size_t i = 0; i < ports.size() && !dimension.name.empty(); ++i) {
      const std::vector<Dimension>& others = ports[i].descriptor.shape();
      if (!known[i] || std::ssize(others) != known[i]->rank()) continue;
      for (int axis = 0; const Dimension& other : others) {
        if (other == dimension) {
          extent = std::max(extent, (*known[i])[axis]);
          follows_range |= ranges[i].has_value();
        }
        ++axis;
      }
    }
    dimension = extent < 0 ? 1 : extent;
  }
  return *descriptor.set_shape(std::move(dimensions)).fixed_shape();
}

}  // namespace

void WorkerState::grow(Held& held, size_t bytes) {
  const std::byte* const before = held.storage.data();
  if (before && bytes <= held.storage.size()) return;
  const size_t kept = held.storage.size();
  held.storage.reserve(program_->allocator, bytes, kept);
  std::memset(held.storage.data() + kept, 0, held.storage.size() - kept);  // faults the pages in
  if (!before) return;
  if (held.data == before) held.data = held.storage.data();
  for (Held* reader : input_tensors_) {
    if (reader->data == before) reader->data = held.storage.data();
  }
}

/// Lets `body` plan, and keeps it out of the profile.
template <class Body>
void WorkerState::outside_frame(Body body) {
  const uint64_t plans = policy_.plans;
  policy_.may_plan = policy_.rehearsing = true;
  runner_->profiling = false;
  runner_->random = {};
  for (size_t i = 0; i < outputs_.size(); ++i) result(i).external = {};
  const Status status = guarded(body);
  policy_.rehearsing = false;
  policy_.may_plan = options_.plan_in_frame;
  prepared_plans_ += policy_.plans - plans;
  unwrap(status);
}

void WorkerState::make_room_for_outputs() {
  const Status status = guarded([&] {
    const auto lock = outlets_->lock_to_write();
    // Runs write the two sets of outputs in turn, so both need the room.
    for (size_t i = 0; i < outputs_.size(); ++i) {
      grow(outputs_[i].published, result(i).storage.size());
      grow(result(i), outputs_[i].published.storage.size());
      if (!target_) continue;
      for (Held* held : {&outputs_[i].published, &result(i)})
        grow_on_device(*held, held->storage.size());
    }
  });
  track_outputs();
  unwrap(status);
}

void WorkerState::run_aside() {
  outside_frame([&] {
    // A device's first launches are slow, and budgets need their usual times.
    for (int runs = target_ ? 2 : 1; runs > 0; --runs) {
      start_run();
      work({});
    }
  });
}

void WorkerState::rehearse() {
  with_fallback(true, [&] {
    run_aside();
    make_room_for_outputs();
  });
}

bool WorkerState::plan_ahead() {
  const uint64_t plans = policy_.plans;
  with_fallback(true, [&] { outside_frame([&] { start_run(); }); });
  return policy_.plans != plans;
}

std::vector<Held> WorkerState::make_examples(std::span<const InputRange> ranges) {
  const std::vector<Port>& ports = program_->inputs;
  KnownShapes largest(ports.size());
  for (const InputRange& range : ranges) largest[input_index(range.input)] = range.maximum;
  KnownShapes known = largest;
  for (size_t i = 0; i < ports.size(); ++i) {
    // A connection whose source has no value yet leaves the input as it is.
    const Status fresh = guarded([&] { refresh_input(i); });
    if (!fresh && fresh.error().code != ErrorCode::invalid_state) unwrap(fresh);
    if (target_) copy_on_device(i);
    if (!known[i] && input(i).type != DataType::undefined) known[i] = input(i).shape;
  }

  std::vector<Held> examples(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const TensorDescriptor& declared = ports[i].descriptor;
    Held& held = input(i);
    Held& example = examples[i];
    const bool is_set = held.type != DataType::undefined;
    bool has_range = largest[i].has_value();
    example.type = is_set ? held.type : declared.data_type();
    example.shape = known[i] ? *known[i] : default_input_shape(ports, i, known, largest, has_range);
    check_input(i, example.type, example.shape);
    example.maximum = has_range ? example.shape : held.maximum;
    for (int axis = 0; has_range && axis < example.shape.rank(); ++axis) {
      const bool fixed =
          declared.has_shape() && !declared.shape()[static_cast<size_t>(axis)].is_dynamic();
      if (fixed || example.shape[axis] == 1) example.maximum[axis] = 0;
    }
    const size_t bytes = example.view().size_bytes();
    grow(held, bytes);
    if (Input& port = inputs_[i]; declared.is_quantized()) {
      const TensorView floats(DataType::float32, example.shape, nullptr);
      port.float_copy.reserve(context().options.allocator, floats.size_bytes(), SIZE_MAX);
    }
    if (target_ && inputs_[i].connection) grow_on_device(held, bytes);
    if (Staging& staging = inputs_[i].staging; staging.active) {
      if (target_) grow_on_device(held, bytes);
      outside_frame([&] {
        if (!start_stage(staging, held, "input")) return;
        // With nothing after it, the stage is all the work there is.
        phase_ = Phase::outputs;
        next_port_ = outputs_.size();
        work({});
      });
    }
    if (is_set && held.shape == example.shape) example.show(held);
    if (!is_set || held.shape != example.shape) {
      grow(example, bytes);
      example.data = example.storage.data();
      if (is_set && !held.device_only)
        fill_by_repeating(example.storage.data(), bytes, held.view().bytes());
    }
  }
  return examples;
}

void WorkerState::prepare(std::span<const InputRange> ranges) {
  require_idle("prepare");
  with_fallback(true, [&] { prepare_backend(ranges); });
}

void WorkerState::prepare_backend(std::span<const InputRange> ranges) {
  // The warm-up runs on stand-ins, so that the inputs stay as they were set.
  std::vector<Held> examples = make_examples(ranges);
  const auto warm_up = [&] {
    for (size_t i = 0; i < examples.size(); ++i) std::swap(input(i), examples[i]);
    Status status = guarded([&] { run_aside(); });
    for (size_t i = 0; i < examples.size(); ++i) std::swap(input(i), examples[i]);
    return status;
  };
  if (const Status status = warm_up(); !status) {
    std::vector<std::string> unset;
    for (size_t i = 0; i < examples.size(); ++i) {
      if (input(i).type != DataType::undefined) continue;
      const Port& port = program_->inputs[i];
      const bool is_fixed = port.descriptor.fixed_shape().has_value();
      unset.push_back(
          text("'{}'{}", port.name, is_fixed ? "" : " as " + to_string(examples[i].shape)));
    }
    if (unset.empty() || status.error().code == ErrorCode::out_of_memory) unwrap(status);
    fail(status.error().code,
         "{} (warming up on zeros for {}; if those don't suit, set an example or give a range)",
         status.error().message, join(unset, ", "));
  }

  // The sizes that are set, such as an empty cache's, may take another path than the largest.
  bool smaller = false;
  for (size_t i = 0; i < examples.size(); ++i) {
    Held& held = input(i);
    held.maximum = examples[i].maximum;
    if (held.type == DataType::undefined || held.shape == examples[i].shape) continue;
    smaller = true;
    examples[i].show(held);
  }
  if (smaller) {
    // Other inputs may stand at their maximum, which need not go with these sizes.
    const Status status = warm_up();
    if (!status && (lacks_room(status.error()) || status.error().code == ErrorCode::device))
      unwrap(status);
  }
  make_room_for_outputs();
  if (target_) build_conversions(examples);
}

}  // namespace hunch
