// Gives a plan's buffers their places on the device, and its nodes their steps. A node that the
// device does not take runs on a copy of its buffers on the host.
#include <algorithm>

#include "backends/gpu/candidates.h"
#include "graph/describe.h"

namespace hunch::gpu {

/// The uploads of a Program's constants, for as long as a plan uses them.
class DeviceConstants {
 public:
  std::shared_ptr<DeviceMemory> find(const Driver& device, const Buffer& buffer) {
    const std::lock_guard lock(mutex_);
    if (std::shared_ptr<DeviceMemory> memory = entries_[buffer.key].lock()) return memory;
    if (entries_.size() > 2 * alive_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      alive_ = entries_.size();
    }
    auto memory =
        std::make_shared<DeviceMemory>(device.upload({buffer.known, buffer.planned_bytes()}));
    entries_[buffer.key] = memory;
    return memory;
  }

 private:
  std::mutex mutex_;
  std::map<ConstantKey, std::weak_ptr<DeviceMemory>> entries_;
  size_t alive_ = 0;
};

namespace {

/// Of one buffer, between its slot on the host and its place on the device.
class Transfer final : public Command {
 public:
  void enqueue(const Submission& to, int64_t first, int64_t last, Event* event) const override {
    if (port && !is_needed(*port->attached)) return;
    const int64_t begin = first * transfer_tile_bytes;
    const int64_t end = std::min(last * transfer_tile_bytes, bytes);
    if (begin >= end) return;
    const Address from{address.slot, address.page, address.offset + begin};
    to.driver.transfer(direction, to.place(from),
                       to.plan.slots[static_cast<size_t>(from.slot)] + from.offset,
                       static_cast<size_t>(end - begin), event);
  }

  Direction direction = Direction::upload;
  Address address;
  int64_t bytes = 0;
  /// For a plan's input or output, which may be where it is wanted already.
  const PlanTensor* port = nullptr;
  bool (*is_needed)(const Held& tensor) = nullptr;
};

class FaultCommand final : public Command {
 public:
  explicit FaultCommand(Direction direction) : direction_(direction) {}

  void enqueue(const Submission& to, int64_t, int64_t, Event* event) const override {
    const DevicePlan& plan = *device_plan(to.plan);
    if (!plan.fault) return;
    // Before the plan, the host's copy is zero.
    to.driver.transfer(direction_, {plan.fault.get()}, plan.fault_on_host.data(), sizeof(int32_t),
                       event);
  }

 private:
  Direction direction_;
};

class PlanBinder {
 public:
  PlanBinder(Binder& binder, const Nodes& nodes)
      : binder_(binder),
        sketch_(binder.sketch()),
        plan_(binder.plan()),
        device_(backend_of(sketch_).device),
        nodes_(nodes),
        uses_(sketch_, nodes) {}

  void bind() {
    plan_.backend_data = std::make_shared<DevicePlan>();
    DevicePlan& own = *device_plan(plan_);
    own.places.resize(plan_.slots.size());
    own.uploaded.resize(plan_.inputs.size());
    own.read_back.resize(plan_.inputs.size());
    own.output_writers.resize(plan_.outputs.size());
    own.fault_on_host = Block(device_.pinned_allocator(), sizeof(int32_t));
    plan_.steps.reserve(most_steps());  // patches point into it

    for (const Node& node : nodes_) named(node, [&] { check_sizes(node); });
    const ArenaLayout arena = lay_out_arena(sketch_, nodes_, device_.limits().allocation_bytes);
    plan_.arena_bytes = arena.bytes;

    for (size_t i = 0; i < sketch_.buffers.size(); ++i) {
      if (uses_.read[i].empty()) continue;
      named(nodes_[static_cast<size_t>(uses_.read[i][0])], [&] { upload(sketch_.buffers[i]); });
    }
    // The steps that clear and fetch the fault have no name, which keeps them out of profiles.
    add_command(plan_, std::make_shared<FaultCommand>(Direction::upload), "", 0);
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const size_t first = plan_.steps.size();
      named(nodes_[i], [&] { bind_node(nodes_[i]); });
      for (size_t k = first; k < plan_.steps.size(); ++k)
        plan_.info[k].arena_bytes = arena.alive[i];
    }
    add_command(plan_, std::make_shared<FaultCommand>(Direction::read_back), "", 0);
    for (Buffer& buffer : sketch_.buffers) {
      if (buffer.kind != Buffer::Kind::output) continue;
      transfer(buffer, Direction::read_back, &plan_.outputs[static_cast<size_t>(buffer.port)],
               [](const Held& tensor) { return !tensor.device_only; });
    }
  }

 private:
  size_t most_steps() const {
    size_t steps = sketch_.buffers.size() + 2;
    for (const Node& node : nodes_) {
      steps +=
          node.kernel->on_device ? max_launches : 1 + node.inputs.size() + 2 * node.outputs.size();
    }
    return steps;
  }

  template <class Body>
  static void named(const Node& node, const Body& body) {
    with_context([&] { return describe(node.layers); }, body);
  }

  void check_sizes(const Node& node) {
    for (const Value& output : node.outputs) {
      if (output && sketch_.buffer(output).planned_bytes() > device_.limits().allocation_bytes) {
        fail(ErrorCode::out_of_memory, "its result of {} needs {} bytes, but '{}' allows {}",
             to_string(output), sketch_.buffer(output).planned_bytes(), device_.info().name,
             device_.limits().allocation_bytes);
      }
    }
  }

  void transfer(Buffer& buffer, Direction direction, const PlanTensor* port = nullptr,
                bool (*is_needed)(const Held&) = nullptr) {
    const auto command = std::make_shared<Transfer>();
    command->direction = direction;
    command->address = address_of(binder_, buffer);
    command->port = port;
    command->is_needed = is_needed;
    const Dim bytes = buffer.count * size_of(buffer.type);
    binder_.set(command->bytes, bytes);
    Step& step = add_command(
        plan_, command, direction == Direction::upload ? "upload" : "read back", transfer_tile_ns);
    binder_.set(step.tiles, ceil_div(bytes, transfer_tile_bytes));
    plan_.info.back().shape = port ? port->shape : Shape{buffer.count.planned()};
  }

  /// Uploads a buffer that is no constant, and whose content the host has before the plan runs.
  void upload(Buffer& buffer) {
    if (buffer.kind == Buffer::Kind::input) {
      const auto port = static_cast<size_t>(buffer.port);
      device_plan(plan_)->uploaded[port] = device_.allocate(buffer.planned_bytes());
      transfer(buffer, Direction::upload, &plan_.inputs[port],
               [](const Held& tensor) { return tensor.place.buffer == nullptr; });
    } else if (buffer.kind == Buffer::Kind::sizes || buffer.kind == Buffer::Kind::iteration) {
      const auto memory = std::make_shared<DeviceMemory>(device_.allocate(buffer.planned_bytes()));
      plan_.owned.push_back(memory);
      device_plan(plan_)->places[static_cast<size_t>(buffer.slot)] = {memory->get()};
      transfer(buffer, Direction::upload);
    }
  }

  void bind_node(const Node& node) {
    const size_t first = plan_.steps.size();
    if (node.kernel->on_device) {
      binder_.bind(node, *node.kernel);
      for (size_t k = first; k + 1 < plan_.steps.size(); ++k) plan_.info[k].multiply_adds = 0;
    } else {
      bind_fallback(node);
      for (size_t k = first; k < plan_.steps.size(); ++k) plan_.info[k].layers = node.layers;
    }
    DevicePlan& own = *device_plan(plan_);
    const Layer* layer = node.layers.empty() ? nullptr : node.layers[0];
    for (const Value& output : node.outputs) {
      if (!output) continue;
      Buffer& buffer = sketch_.buffer(output);
      if (buffer.kind == Buffer::Kind::output) {
        own.output_writers[static_cast<size_t>(buffer.port)] = layer;
      } else if (const size_t page = address_of(binder_, buffer).page;
                 own.page_owners.size() <= page) {
        own.page_owners.resize(page + 1, layer);
      }
    }
  }

  void bind_fallback(const Node& node) {
    DevicePlan& own = *device_plan(plan_);
    std::vector<int> fetched;
    const auto fetch = [&](const Value& value) {
      if (std::ranges::count(fetched, value.buffer) > 0) return;
      fetched.push_back(value.buffer);
      Buffer& buffer = sketch_.buffer(value);
      if (buffer.kind == Buffer::Kind::input) {
        const auto port = static_cast<size_t>(buffer.port);
        own.read_back[port].reserve(device_.pinned_allocator(), buffer.planned_bytes());
        transfer(buffer, Direction::read_back, &plan_.inputs[port],
                 [](const Held& tensor) { return tensor.device_only; });
      } else if (!buffer.is_constant() && !uses_.writers(value).empty()) {
        transfer(buffer, Direction::read_back);
      }
    };
    for (const Value& input : node.inputs) {
      if (input) fetch(input);
    }
    // Whole buffers go back, so they must hold what the other writers have put there.
    for (const Value& output : node.outputs) {
      if (output && uses_.writers(output).size() > 1) fetch(output);
    }
    binder_.bind(node, *node.kernel);
    plan_.info.back().is_fallback = true;
    for (const Value& output : node.outputs) {
      if (output) transfer(sketch_.buffer(output), Direction::upload);
    }
    for (const Layer* layer : node.layers) {
      if (std::ranges::count(plan_.fallback_layers, layer) == 0)
        plan_.fallback_layers.push_back(layer);
    }
    if (node.layers.empty()) plan_.fallback_layers.push_back(nullptr);
  }

  Binder& binder_;
  Sketch& sketch_;
  Plan& plan_;
  Driver& device_;
  const Nodes& nodes_;
  Uses uses_;
};

}  // namespace

GpuBackend::GpuBackend(Driver& opened)
    : device(opened),
      constants(std::make_shared<DeviceConstants>()),
      max_work_group(opened.limits().work_group) {}

Address address_of(Binder& binder, Buffer& buffer) {
  const GpuBackend& backend = backend_of(binder.sketch());
  DevicePlace& place = device_plan(binder.plan())->places[static_cast<size_t>(buffer.slot)];
  if (buffer.is_constant() && buffer.slot != Plan::arena_slot && !place.buffer) {
    const std::shared_ptr<DeviceMemory> memory = backend.constants->find(backend.device, buffer);
    place = {memory->get()};
    binder.plan().owned.push_back(memory);
  }
  return {buffer.slot,
          static_cast<size_t>(buffer.offset) / backend.device.limits().allocation_bytes,
          buffer.offset};
}

void GpuBackend::bind(Binder& binder, const Nodes& nodes) const {
  PlanBinder(binder, nodes).bind();
}

}  // namespace hunch::gpu
