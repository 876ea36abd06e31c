// What a worker on the OpenCL back end can do beyond the others.
#include "backends/gpu/backend.h"
#include "backends/gpu/device_conversion.h"
#include "backends/gpu/submitter.h"
#include "backends/gpu/tuning.h"
#include "graph/describe.h"
#include "worker/worker_state.h"

namespace hunch {
namespace {

/// How often each variant is prepared, which runs it twice.
constexpr int tuning_runs = 2;

/// Copies an output into the game's buffer.
class BufferStage final : public Stage {
 public:
  explicit BufferStage(const Port& port) : name_(port.name) {
    opencl::add_command(plan_, copy_, "copy out", opencl::transfer_tile_ns);
  }

  void set(opencl::Memory memory, size_t offset) {
    copy_->target = std::move(memory);
    copy_->offset = offset;
  }

  void unbind() override { copy_->target = {}; }

  Plan& plan_for(const Held& tensor) override {
    copy_->source = tensor.place;
    copy_->bytes = tensor.view().size_bytes();
    if (const size_t room = copy_->target.size() - copy_->offset; copy_->bytes > room) {
      fail(ErrorCode::invalid_argument, "output '{}' of {} {} needs {} bytes, but is bound to {}",
           name_, to_string(tensor.type), to_string(tensor.shape), copy_->bytes, room);
    }
    plan_.info[0].shape = tensor.shape;
    return plan_;
  }

 private:
  struct Copy final : opencl::Command {
    void enqueue(const opencl::Submission& to, int64_t, int64_t, cl_event* event) const override {
      if (bytes == 0) return;
      opencl::check(to.api.clEnqueueCopyBuffer(to.queue, opencl::buffer_of(source), target.get(),
                                               source.offset, offset, bytes, 0, nullptr, event),
                    "copy an output");
    }

    DevicePlace source;
    opencl::Memory target;
    size_t offset = 0;
    size_t bytes = 0;
  };

  std::string name_;
  std::shared_ptr<Copy> copy_ = std::make_shared<Copy>();
  Plan plan_;
};

opencl::Memory retain_buffer(const opencl::Device& device, const DeviceBuffer& given,
                             size_t bytes) {
  opencl::Memory memory = device.retain(given.buffer);
  if (opencl::query<cl_mem_object_type>(device.api().clGetMemObjectInfo, memory.get(),
                                        CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    fail(ErrorCode::invalid_argument, "the cl_mem should be a buffer, but is an image");
  }
  if (given.offset > memory.size() || bytes > memory.size() - given.offset) {
    fail(ErrorCode::invalid_argument, "{} bytes from offset {} do not fit a buffer of {}", bytes,
         given.offset, memory.size());
  }
  return memory;
}

}  // namespace

opencl::Device& WorkerState::device() const {
  if (!target_) {
    fail(ErrorCode::invalid_argument, "this needs the opencl back end, but the worker's is {}",
         to_string(program_->backend));
  }
  return target_->device;
}

void WorkerState::bind_device_input(size_t index, const DeviceTensor& value) {
  const opencl::Device& own = device();
  require_idle("set an input");
  require_not_fed_back(index, "bind the input");
  std::optional<Outlets::Found> output = Outlets::find(value.data.buffer);
  if (!output) check_input(index, value.type, value.shape);
  const TensorView view(value.type, value.shape, nullptr);
  const size_t bytes = view.size_bytes();
  const auto retain = [&] {
    opencl::Memory memory = retain_buffer(own, value.data, bytes);
    opencl::require_access(own.api(), memory.get(), opencl::Use::read);
    if (value.data.offset % Block::alignment != 0 || value.data.offset + bytes > INT32_MAX) {
      fail(ErrorCode::invalid_argument,
           "the offset should be a multiple of {}, and the end below 2 GiB, but they are {} and {}",
           Block::alignment, value.data.offset, value.data.offset + bytes);
    }
    return memory;
  };
  opencl::Memory memory =
      with_context([&] { return text("input '{}'", program_->inputs[index].name); }, retain);
  if (output) {
    output->offset = value.data.offset;
    return connect(index, *std::move(output), &view, true);
  }
  inputs_[index].gets_codes = true;
  std::shared_ptr<opencl::Memory>& retained = inputs_[index].retained;
  if (!retained) retained = std::make_shared<opencl::Memory>();
  unbind_input(index);
  *retained = std::move(memory);
  Held& held = input(index);
  held.show({value.type, value.shape, nullptr});
  held.place = {value.data.buffer, value.data.offset};
  held.device_only = true;
}

void WorkerState::bind_device_output(size_t index, const DeviceBuffer& memory) {
  const Port& port = program_->outputs[index];
  const opencl::Device& own = device();
  std::unique_ptr<Stage>& stage = output_stage(index);
  opencl::Memory retained = with_context([&] { return text("output '{}'", port.name); },
                                         [&] { return retain_buffer(own, memory, 0); });
  if (!dynamic_cast<BufferStage*>(stage.get())) stage = std::make_unique<BufferStage>(port);
  static_cast<BufferStage&>(*stage).set(std::move(retained), memory.offset);
  stage_output(index);
  keep_on_device(index);
  expose_codes(index);
}

void WorkerState::keep_on_device(size_t index) {
  device();
  require_idle("bind an output");
  outputs_[index].bound = {};
  outputs_[index].on_device = true;
}

DeviceTensor WorkerState::device_output(size_t index, bool of_queued_run) {
  device();
  expose_codes(index);
  const Held& held = of_queued_run ? result(index) : published(index);
  if (held.type == DataType::undefined || !held.place.buffer) {
    fail(ErrorCode::invalid_state, "output '{}' is not on the device: {}",
         program_->outputs[index].name,
         held.type == DataType::undefined ? "no run has finished"
                                          : "its size is found on the CPU; call keep_on_device");
  }
  return {{held.place.buffer, held.place.offset}, held.type, held.shape};
}

void WorkerState::grow_on_device(Held& held, size_t bytes) {
  if (!held.device_storage) held.device_storage = std::make_shared<opencl::Memory>();
  opencl::Memory& memory = *held.device_storage;
  if (memory && memory.size() >= bytes) return;
  const opencl::Device& own = device();
  opencl::Memory larger = own.allocate(bytes);
  if (memory) {
    opencl::check(own.api().clEnqueueCopyBuffer(own.queue(), memory.get(), larger.get(), 0, 0,
                                                memory.size(), 0, nullptr, nullptr),
                  "move a tensor");
    if (held.place.buffer == memory.get()) held.place.buffer = larger.get();
    for (Held* reader : input_tensors_) {
      if (reader->place.buffer == memory.get()) reader->place.buffer = larger.get();
    }
  }
  memory = std::move(larger);
}

void WorkerState::read_back(const Held& held, std::byte* target) const {
  const size_t bytes = held.view().size_bytes();
  if (bytes == 0) return;
  opencl::check(
      device().api().clEnqueueReadBuffer(device().queue(), opencl::buffer_of(held.place), CL_TRUE,
                                         held.place.offset, bytes, target, 0, nullptr, nullptr),
      "read a tensor back");
}

void WorkerState::read_state_back() const {
  const auto lock = outlets_->lock_to_write();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Held& state = input(i);
    // An output has room on the host even if it is not read back.
    if (inputs_[i].source >= 0 && state.device_only)
      read_back(state, const_cast<std::byte*>(state.data));
  }
}

void WorkerState::check_can_queue() {
  require_idle("start a run");
  gather_inputs();
  for (size_t i = 0; i < outputs_.size(); ++i) result(i).external = outputs_[i].bound;
  execution_->restart();
  Plan& plan = *start_layers();
  if (!execution_->ends_on_device() || plan.device->has_host_steps) {
    const std::vector<const Layer*>& fallbacks = plan.device->fallback_layers;
    const Layer* cause = !fallbacks.empty() ? fallbacks[0]
                         : plan.is_last     ? nullptr
                                            : program_->graph.layers[static_cast<size_t>(plan.end)];
    fail(ErrorCode::unsupported, "the run cannot be queued whole, since {} needs the CPU; use step",
         cause ? describe(*cause) : "the size of an output");
  }
  check_results();
  const auto check_stage = [](const Staging& staging, const Held& tensor, const Port& port) {
    if (!staging.active) return;
    if (staging.stage->needs_host()) {
      fail(ErrorCode::unsupported,
           "the run cannot be queued whole, since the image of '{}' is in the CPU's memory; use "
           "step",
           port.name);
    }
    staging.stage->plan_for(tensor);
  };
  for (size_t i = 0; i < inputs_.size(); ++i) {
    check_stage(inputs_[i].staging, input(i), program_->inputs[i]);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    check_stage(outputs_[i].staging, result(i), program_->outputs[i]);
  }
}

// Commands cannot be taken back, nor waited for: the game may complete `after` only once this has
// returned. So all that can be checked comes first, and a later error waits for the run's end.
void* WorkerState::enqueue(void* after, uint64_t tag) {
  device();
  check_can_queue();
  Submitter& submitter = *runner_->submitter();
  try {
    if (after) submitter.wait_for(static_cast<cl_event>(after));
    start_new_run(tag, own_keys());
    constexpr SliceEnd whole{.queues = true};
    refusal_ = guarded([&] { work(whole); });
    if (!refusal_) submitter.settle(whole);
  } catch (...) {
    cancel();
    throw;
  }
  queued_ = true;
  return submitter.give_end_event();
}

void WorkerState::build_conversions(std::span<const Held> examples) {
  const auto build = [&](const Port& port, DataType source, DataType target) {
    // An error is for the run that asks for this conversion, if one does.
    if (port.texture) (void)guarded([&] { conversion_kernel(device(), source, target); });
  };
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i].staging.active) build(program_->inputs[i], DataType::uint8, examples[i].type);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].staging.active) build(program_->outputs[i], result(i).type, DataType::uint8);
  }
}

void WorkerState::tune() {
  opencl::Device& own = device();
  require_idle("tune");
  prepare_backend({});
  std::map<std::string, std::pair<int64_t, std::string>> best;  // by problem
  const auto measure = [&] {
    for (int run = 0; run < tuning_runs; ++run) prepare_backend({});
    std::vector<const Plan*> plans;
    execution_->collect_plans(0, plans);
    std::map<std::pair<std::string, std::string>, int64_t> totals;
    for (const Plan* plan : plans) {
      for (const auto& [step, choice] : plan->device->choices) {
        const int64_t ns = static_cast<const opencl::Command*>(plan->steps[step].args)->fastest_ns;
        if (ns != INT64_MAX) totals[{choice.problem, choice.variant}] += ns;
      }
    }
    for (const auto& [choice, ns] : totals) {
      const auto [entry, is_new] = best.try_emplace(choice.first, ns, choice.second);
      if (ns < entry->second.first) entry->second = {ns, choice.second};
    }
  };
  const int max_work_group = target_->max_work_group;
  for (int trial = 0; trial < target_->most_variants; ++trial) {
    execution_->drop_plans();
    target_->trial = trial;
    if (const Status status = guarded(measure); !status) {
      own.log(LogLevel::warning, "tuning left a variant out: " + status.error().message);
    }
    target_->max_work_group = max_work_group;
  }
  execution_->drop_plans();
  target_->trial = -1;
  opencl::Tuning::Table table;
  for (const auto& [problem, winner] : best) table[problem] = winner.second;
  const Status stored = guarded([&] { own.tuning().add(table); });
  prepare_backend({});
  unwrap(stored);
}

Status Worker::bind_device_input(Binding input, const DeviceTensor& value) {
  return guarded([&] { state_->bind_device_input(state_->input_index(input), value); });
}

Status Worker::bind_device_output(Binding output, const DeviceBuffer& memory) {
  return guarded([&] { state_->bind_device_output(state_->output_index(output), memory); });
}

Status Worker::keep_on_device(Binding output) {
  return guarded([&] {
    const size_t index = state_->output_index(output);
    state_->keep_on_device(index);
    state_->expose_codes(index);
  });
}

Result<DeviceTensor> Worker::device_output(Binding output) const {
  return guarded(
      [&] { return state_->device_output(state_->output_index(output), state_->is_queued()); });
}

Result<void*> Worker::enqueue(void* after, uint64_t tag) {
  return guarded([&] { return state_->enqueue(after, tag); });
}

Status Worker::tune() {
  return guarded([&] { state_->tune(); });
}

}  // namespace hunch
