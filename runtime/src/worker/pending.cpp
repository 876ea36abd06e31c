#include "hunch/pending.h"

#include "base/failure.h"
#include "run/side_task.h"
#include "worker/context_state.h"

namespace hunch {

struct PendingState {
  explicit PendingState(std::shared_ptr<ContextState> owner) : context(std::move(owner)) {}

  std::shared_ptr<ContextState> context;
  SideTask task{*context};
};

PendingWork::PendingWork(const Context& context, std::function<void()> work)
    : status_(guarded([&] {
        auto state = std::make_unique<PendingState>(ContextAccess::state(context));
        state->task.start(std::move(work));
        state_ = std::move(state);
      })) {}

PendingWork::PendingWork(PendingWork&& other) noexcept = default;
PendingWork& PendingWork::operator=(PendingWork&& other) noexcept = default;
PendingWork::~PendingWork() = default;

bool PendingWork::ready() { return !state_ || !state_->task.keeps_busy(); }
float PendingWork::progress() const { return state_ ? state_->task.progress() : 1; }

void PendingWork::cancel() {
  if (state_) state_->task.stop();
}

Status PendingWork::finish() {
  return guarded([&] {
    unwrap(status_);
    if (!state_) fail(ErrorCode::invalid_state, "the result has been taken already");
    const std::unique_ptr<PendingState> state = std::move(state_);
    state->task.wait();
    unwrap(state->task.take_status());
  });
}

Pending<Program> load_in_background(const Context& context, std::string_view path,
                                    const LoadOptions& options, Backend backend) {
  return {context, [=, file = std::string(path)] {
            return guarded([&] {
              const Model model = [&] {
                const Stretch reading(0, 0.9);
                return unwrap(Model::load(file, options));
              }();
              return unwrap(context.compile(model, backend));
            });
          }};
}

}  // namespace hunch
