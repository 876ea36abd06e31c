#include <algorithm>

#include "graph/model_access.h"
#include "graph/notes.h"
#include "kernels/hash.h"
#include "layers/check_layer.h"
#include "layers/custom_registry.h"
#include "passes/rewriter.h"
#include "passes/state.h"
#include "platform/instruction_sets.h"
#include "worker/backends.h"
#include "worker/feed_back.h"

namespace hunch {
namespace {

Model optimized_copy(const Model& source, Backend backend, const ContextState& context) {
  const ReadingWeights reading;
  check_layers(source, context.options.limits);
  Model model = source.clone();
  const bool is_optimized = ModelAccess::notes(model).optimizer >= optimizer_version;
  if (takes_optimized_model(backend) && !is_optimized)
    unwrap(optimize(model, context.options.limits));
  bind_stand_ins(model, *context.custom_layers);
  return model;
}

bool has_random_layer(const Model& model) {
  return std::ranges::any_of(model.layers(),
                             [](const Layer* layer) { return is_or_contains(*layer, is_random); });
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

}  // namespace

ContextState::ContextState(const ContextOptions& given)
    : Host(given), flaw(find_flaw(given)), custom_layers(std::make_shared<CustomRegistry>()) {}

const std::shared_ptr<ContextState>& ContextAccess::state(const Context& context) {
  if (!context.state_) {
    fail(ErrorCode::out_of_memory, "the context could not be made, or was moved from");
  }
  if (const char* flaw = context.state_->flaw) fail(ErrorCode::invalid_argument, "{}", flaw);
  return context.state_;
}

uint64_t ContextState::next_seed() {
  // The later ones are scattered, so that they miss the small seeds that games give.
  const uint64_t count = seeds_given++;
  return count == 0 ? 0 : kernels::random_bits(0, count);
}

ConstantCache& ContextState::constants_for(Backend backend) {
  const std::lock_guard lock(constants_mutex);
  return constants.try_emplace(backend, options.allocator).first->second;
}

ProgramState::ProgramState(std::shared_ptr<ContextState> owner, const Model& source,
                           Backend backend)
    : context(std::move(owner)),
      backend(backend),
      model(optimized_copy(source, backend, *context)),
      graph(model),
      inputs(model.inputs()),
      outputs(model.outputs()),
      planner(open_backend(*context, backend)),
      allocator(planner->tensor_allocator(context->options.allocator)),
      draws_random(has_random_layer(model)) {}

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
    require_argument(program.state_->context == ContextAccess::state(*this),
                     "the program was compiled by another context");
    require_backend(options, program.backend());
    Worker worker(std::make_unique<WorkerState>(program.state_, options));
    WorkerState& state = WorkerAccess::state(worker);
    if (options.feed_back) {
      for (const FeedBack& link : program.model().feed_backs()) {
        const Tensor start = initial_state(program.model(), link, state_->options.limits);
        feed_back(state, link.output, link.input, start, true);
      }
    }
    state.choose_seed(options.seed);
    return worker;
  });
}

Result<Worker> Context::make_worker(const Model& model, const WorkerOptions& options) const {
  return guarded([&] {
    const Backend backend = choose_backend(*ContextAccess::state(*this), options);
    return unwrap(make_worker(unwrap(compile(model, backend)), options));
  });
}

int Context::threads() const { return state_ ? state_->options.threads : 1; }

Result<std::string> Context::cpu_target() const {
  return guarded([] { return std::string(name_of(choose_kernels())); });
}

}  // namespace hunch
