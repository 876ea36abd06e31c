#include "worker/prepare.h"

#include <algorithm>
#include <cstring>

#include "base/checkpoint.h"
#include "worker/rehearsal.h"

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

/// The ranges that name outputs.
std::vector<OutputBound> output_bounds(const ProgramState& program,
                                       std::span<const InputRange> ranges) {
  std::vector<OutputBound> bounds;
  for (const InputRange& range : ranges) {
    const std::optional<size_t> output = program.output_index.look_for(range.input);
    if (!output || program.input_index.look_for(range.input)) continue;
    require_argument(range.maximum.valid(), "{} is no range for output '{}'",
                     to_string(range.maximum), program.outputs[*output].name);
    bounds.push_back({*output, range.maximum});
  }
  return bounds;
}

std::vector<Held> make_examples(WorkerState& worker, std::span<const InputRange> ranges) {
  const Engine& engine = worker.engine;
  Ports& ports = worker.ports;
  const std::vector<Port>& declarations = worker.program().inputs;
  KnownShapes largest(declarations.size());
  for (const InputRange& range : ranges) {
    if (output_bounds(worker.program(), {&range, 1}).empty())
      largest[ports.input_index(range.input)] = range.maximum;
  }
  KnownShapes known = largest;
  for (size_t i = 0; i < declarations.size(); ++i) {
    // A connection whose source has no value yet leaves the input as it is.
    const Status fresh = guarded([&] { ports.refresh_input(i); });
    if (!fresh && fresh.error().code != ErrorCode::invalid_state) unwrap(fresh);
    if (ports.inputs[i].connection) ports.inputs[i].connection->submit_copy(engine, i);
    if (!known[i] && engine.input(i).type != DataType::undefined) known[i] = engine.input(i).shape;
  }

  std::vector<Held> examples(declarations.size());
  for (size_t i = 0; i < declarations.size(); ++i) {
    const TensorDescriptor& declared = declarations[i].descriptor;
    Held& held = engine.input(i);
    Held& example = examples[i];
    InputPort& port = ports.inputs[i];
    const bool is_set = held.type != DataType::undefined;
    bool has_range = largest[i].has_value();
    example.type = is_set ? held.type : declared.data_type();
    example.shape =
        known[i] ? *known[i] : default_input_shape(declarations, i, known, largest, has_range);
    ports.check_input(i, example.type, example.shape);
    example.maximum = has_range ? example.shape : held.maximum;
    for (int axis = 0; has_range && axis < example.shape.rank(); ++axis) {
      const bool fixed =
          declared.has_shape() && !declared.shape()[static_cast<size_t>(axis)].is_dynamic();
      if (fixed || example.shape[axis] == 1) example.maximum[axis] = 0;
    }
    const size_t bytes = example.view().size_bytes();
    engine.grow(held, bytes);
    if (declared.is_quantized()) {
      const TensorView floats(DataType::float32, example.shape, nullptr);
      port.float_copy.reserve(worker.context().options.allocator, floats.size_bytes(), SIZE_MAX);
    }
    if (port.connection || port.staging.active) engine.grow_on_device(held, bytes);
    if (port.staging.active) {
      outside_frame(worker, [&] {
        if (worker.cursor.start_input_stage(i)) worker.cursor.work({});
      });
    }
    if (is_set && held.shape == example.shape) {
      example.show(held);
    } else {
      engine.grow(example, bytes);
      example.data = example.storage.data();
      if (is_set && !held.device_only)
        fill_by_repeating(example.storage.data(), bytes, held.view().bytes());
    }
  }
  return examples;
}

/// Builds the 8-bit conversion of each port that has texture options, but no image yet.
void prepare_conversions(const WorkerState& worker, std::span<const Held> examples) {
  const Engine& engine = worker.engine;
  const Ports& ports = worker.ports;
  const ProgramState& program = worker.program();
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    if (!program.inputs[i].texture || ports.inputs[i].staging.active) continue;
    engine.executor().prepare_conversion(DataType::uint8, examples[i].type);
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    if (!program.outputs[i].texture || ports.outputs[i].staging.active) continue;
    engine.executor().prepare_conversion(engine.result(i).type, DataType::uint8);
  }
}

}  // namespace

void prepare_backend(WorkerState& worker, std::span<const InputRange> ranges) {
  const Engine& engine = worker.engine;
  // The warm-up runs on stand-ins, so that the inputs stay as they were set.
  std::vector<Held> examples = make_examples(worker, ranges);
  const std::vector<OutputBound> bounds = output_bounds(worker.program(), ranges);
  const auto warm_up = [&](double begin, double end) {
    const Stretch stretch(begin, end);
    for (size_t i = 0; i < examples.size(); ++i) std::swap(engine.input(i), examples[i]);
    Status status = guarded([&] { run_aside(worker, bounds); });
    for (size_t i = 0; i < examples.size(); ++i) std::swap(engine.input(i), examples[i]);
    return status;
  };
  if (const Status status = warm_up(0, 0.9); !status) {
    checkpoint();  // a cancelled one needs no advice
    std::vector<std::string> unset;
    for (size_t i = 0; i < examples.size(); ++i) {
      if (engine.input(i).type != DataType::undefined) continue;
      const Port& port = worker.program().inputs[i];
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
    Held& held = engine.input(i);
    held.maximum = examples[i].maximum;
    if (held.type == DataType::undefined || held.shape == examples[i].shape) continue;
    smaller = true;
    examples[i].show(held);
  }
  if (smaller) {
    // Other inputs may stand at their maximum, which need not go with these sizes.
    const Status status = warm_up(0.9, 1);
    if (!status && (lacks_room(status.error()) || status.error().code == ErrorCode::device))
      unwrap(status);
  }
  make_room_for_outputs(worker);
  prepare_conversions(worker, examples);
}

void make_room_for_outputs(WorkerState& worker) {
  const Engine& engine = worker.engine;
  Ports& ports = worker.ports;
  const Status status = guarded([&] {
    const auto lock = ports.outlets->lock_to_write();
    for (size_t i = 0; i < ports.outputs.size(); ++i) {
      engine.grow(ports.outputs[i].published, engine.result(i).storage.size());
      engine.grow(engine.result(i), ports.outputs[i].published.storage.size());
      for (Held* held : {&ports.outputs[i].published, &engine.result(i)})
        engine.grow_on_device(*held, held->storage.size());
    }
  });
  ports.track_outputs();
  unwrap(status);
}

void rehearse(WorkerState& worker) {
  worker.with_fallback(true, [&] {
    run_aside(worker);
    make_room_for_outputs(worker);
  });
}

bool plan_ahead(WorkerState& worker) {
  const uint64_t plans = worker.engine.policy.plans;
  worker.with_fallback(true, [&] { outside_frame(worker, [&] { worker.cursor.start(); }); });
  return worker.engine.policy.plans != plans;
}

Status Worker::prepare(std::span<const InputRange> ranges) {
  return guarded([&] { state_->prepare(ranges); });
}

Status Worker::prepare_in_background(std::span<const InputRange> ranges) {
  return guarded([&] { state_->prepare_in_background(ranges); });
}

Status Worker::tune() {
  return guarded([&] {
    // Each `prepare` runs the model twice, and the fastest of the four times counts.
    constexpr int preparations = 2;
    DeviceAccess& device = state_->engine.device();
    PlanSequence& plans = state_->engine.plans();
    state_->require_idle("tune");
    state_->cursor.finish_planning();
    prepare_backend(*state_, {});
    const Status stored = guarded([&] {
      device.tune([&] {
        plans.drop_plans();
        for (int i = 0; i < preparations; ++i) prepare_backend(*state_, {});
        std::vector<const Plan*> used;
        plans.collect_plans(0, used);
        return used;
      });
    });
    plans.drop_plans();
    prepare_backend(*state_, {});
    unwrap(stored);
  });
}

}  // namespace hunch
