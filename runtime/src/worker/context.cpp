#include <algorithm>
#include <thread>

#include "backends/cpu/backend.h"
#include "backends/gpu/backend.h"
#include "backends/opencl/device.h"
#include "backends/reference/backend.h"
#include "base/failure.h"
#include "base/printable.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "kernels/hash.h"
#include "layers/check_layer.h"
#include "layers/custom_registry.h"
#include "passes/rewriter.h"
#include "passes/state.h"
#include "platform/library.h"
#include "worker/worker_state.h"

namespace hunch {
namespace {

constexpr int max_threads = 256;

Model optimized_copy(const Model& source, Backend backend, const ContextState& context) {
  check_layers(source, context.options.limits);
  Model model = source.clone();
  const bool is_optimized = ModelAccess::notes(model).optimizer >= optimizer_version;
  if (backend != Backend::reference && !is_optimized)
    unwrap(optimize(model, context.options.limits));
  bind_stand_ins(model, *context.custom_layers);
  return model;
}

bool has_random_layer(const Model& model) {
  const auto holds_one = [](const Attribute& attribute) {
    const auto* graph = std::get_if<Subgraph>(&attribute.value);
    return graph && *graph && has_random_layer(**graph);
  };
  return std::ranges::any_of(model.layers(), [&](const Layer* layer) {
    return is_random(*layer) || std::ranges::any_of(layer->attributes(), holds_one);
  });
}

void apply_feed_backs(const Model& model, const Limits& limits, Worker& worker) {
  for (const FeedBack& link : model.feed_backs()) {
    WorkerAccess::state(worker).feed_back(link.output, link.input,
                                          initial_state(model, link, limits), true);
  }
}

void require_backend(const WorkerOptions& options, Backend compiled) {
  if (!options.backend.given() || options.backend == compiled ||
      std::ranges::count(options.fallbacks, compiled) > 0) {
    return;
  }
  fail(ErrorCode::invalid_argument,
       "the options ask for the back end {}, but the program was compiled for {}; give the back "
       "end to compile",
       to_string(options.backend), to_string(compiled));
}

const char* find_flaw(const ContextOptions& options) {
  if (!options.jobs.enqueue != !options.jobs.wait) {
    return "the context's job system needs both enqueue and wait";
  }
  if (options.allocator.deallocate && !options.allocator.allocate) {
    return "the context's allocator has deallocate, but no allocate";
  }
  if (options.profiler.end && !options.profiler.begin) {
    return "the context's profiler has end, but no begin";
  }
  return nullptr;
}

bool names_device(const OpenClOptions& options) {
  return !options.device.empty() || options.context || options.queue ||
         !environment_variable("HUNCH_OPENCL_DEVICE").empty();
}

}  // namespace

const char* to_string(Backend backend) {
  return backend == Backend::cpu ? "cpu" : backend == Backend::opencl ? "opencl" : "reference";
}

ContextState::ContextState(const ContextOptions& given)
    : memory(given.limits, given.allocator),
      options(given),
      flaw(find_flaw(given)),
      custom_layers(std::make_shared<CustomRegistry>()) {
  options.allocator = memory.allocator();
  int& threads = options.threads;
  if (threads == 0) threads = static_cast<int>(std::thread::hardware_concurrency());
  threads = std::clamp(threads, 1, max_threads);
  if (!options.jobs.enqueue || !options.jobs.wait) pool = std::make_unique<ThreadPool>(threads - 1);
}

int64_t ContextState::now_ns() const {
  if (options.clock.now_ns) return options.clock.now_ns(options.clock.user);
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t ContextState::deadline_after(std::chrono::nanoseconds budget) const {
  const int64_t now = now_ns();
  return now + std::min(std::max<int64_t>(budget.count(), 0),
                        no_deadline - 1 - std::max<int64_t>(now, 0));
}

void ContextState::start(Job& job) const {
  if (pool) return pool->start(job);
  job.handle = options.jobs.enqueue(job.function, job.argument, options.jobs.user);
}

void ContextState::wait(Job& job) const {
  pool ? pool->wait(job) : options.jobs.wait(job.handle, options.jobs.user);
}

const std::shared_ptr<ContextState>& ContextAccess::state(const Context& context) {
  if (!context.state_) {
    fail(ErrorCode::out_of_memory, "the context could not be made, or was moved from");
  }
  if (const char* flaw = context.state_->flaw) fail(ErrorCode::invalid_argument, "{}", flaw);
  return context.state_;
}

void ContextState::log(LogLevel level, const std::string& message) const {
  if (options.log.write)
    options.log.write(level, printable_lines(message).c_str(), options.log.user);
}

opencl::Device& ContextState::device() {
  const std::lock_guard lock(device_mutex);
  if (!opened_device)
    opened_device = std::make_shared<opencl::Device>(options.opencl, options.log, memory);
  return *opened_device;
}

uint64_t ContextState::next_seed() {
  // The later ones are scattered, so that they miss the small seeds that games give.
  const uint64_t count = seeds_given++;
  return count == 0 ? 0 : kernels::random_bits(0, count);
}

Backend ContextState::choose_backend(const WorkerOptions& wanted) {
  const auto next = std::ranges::find_if(wanted.fallbacks,
                                         [](Backend other) { return other != Backend::opencl; });
  if (wanted.backend != Backend::opencl || next == wanted.fallbacks.end()) return wanted.backend;
  if (const Status opened = guarded([&] { device(); }); !opened) {
    log(LogLevel::warning, text("using {}: {}", to_string(*next), opened.error().message));
    return *next;
  }
  const DeviceInfo& info = device().info();
  if (info.kind != DeviceKind::cpu || names_device(options.opencl) ||
      std::ranges::count(wanted.fallbacks, Backend::cpu) == 0) {
    return Backend::opencl;
  }
  log(LogLevel::warning,
      text("using cpu: the OpenCL device '{}' is a CPU, on which Hunch's own kernels are faster",
           info.name));
  return Backend::cpu;
}

ProgramState::ProgramState(std::shared_ptr<ContextState> owner, const Model& source,
                           Backend backend)
    : context(std::move(owner)),
      backend(backend),
      model(optimized_copy(source, backend, *context)),
      graph(model),
      inputs(model.inputs()),
      outputs(model.outputs()),
      allocator(context->options.allocator),
      draws_random(has_random_layer(model)) {
  if (backend == Backend::reference) planner = std::make_unique<ReferenceBackend>();
  if (backend == Backend::cpu) planner = std::make_unique<CpuBackend>();
  if (backend != Backend::opencl) return;
  device = &context->device();
  planner = std::make_unique<opencl::GpuBackend>(*device);
  allocator = device->pinned_allocator();
}

std::shared_ptr<ProgramState> ProgramState::for_backend(Backend other) {
  const std::lock_guard lock(fallback_mutex);
  std::shared_ptr<ProgramState> program = fallbacks[other].lock();
  if (!program) fallbacks[other] = program = std::make_shared<ProgramState>(context, model, other);
  return program;
}

const Model& Program::model() const { return state_->model; }
Backend Program::backend() const { return state_->backend; }

Context::Context(const ContextOptions& options) {
  (void)guarded([&] { state_ = std::make_shared<ContextState>(options); });
}

Status Context::register_layer(CustomLayer layer) {
  return guarded([&] { ContextAccess::state(*this)->custom_layers->add(std::move(layer)); });
}

Result<Program> Context::compile(const Model& model, Backend backend) const {
  return guarded([&] {
    return Program(std::make_shared<ProgramState>(ContextAccess::state(*this), model, backend));
  });
}

Result<Worker> Context::make_worker(const Program& program, const WorkerOptions& options) const {
  return guarded([&] {
    if (program.state_->context != ContextAccess::state(*this)) {
      fail(ErrorCode::invalid_argument, "the program was compiled by another context");
    }
    require_backend(options, program.backend());
    Worker worker(std::make_unique<WorkerState>(program.state_, options));
    if (options.feed_back) apply_feed_backs(program.model(), state_->options.limits, worker);
    WorkerAccess::state(worker).choose_seed(options.seed);
    return worker;
  });
}

Result<Worker> Context::make_worker(const Model& model, const WorkerOptions& options) const {
  return guarded([&] {
    const Backend backend = ContextAccess::state(*this)->choose_backend(options);
    return unwrap(make_worker(unwrap(compile(model, backend)), options));
  });
}

int Context::threads() const { return state_ ? state_->options.threads : 1; }

Result<std::string> Context::cpu_target() const {
  return guarded([] { return std::string(name_of(choose_kernels())); });
}

Result<DeviceInfo> Context::opencl_device() const {
  return guarded([&] { return ContextAccess::state(*this)->device().info(); });
}

}  // namespace hunch
