// One task at a time looks at the file, and one for each worker makes its successor or destroys its
// predecessor. `update` only starts them and collects what they leave.
#include "hunch/hot_reload.h"

#include <map>
#include <mutex>
#include <variant>

#include "base/failure.h"
#include "graph/model_access.h"
#include "reload/handover.h"
#include "reload/ports.h"
#include "reload/watched_asset.h"
#include "run/side_task.h"

namespace hunch {
namespace {

/// One content of the file.
class AssetVersion {
 public:
  explicit AssetVersion(Result<Model> model) : model_(std::move(model)) {}

  const Result<Model>& model() const { return model_; }

  /// Thread-safe.
  Program program(const Context& context, Backend backend, const std::vector<KeptScale>& kept) {
    const std::vector<KeptScale> changed = changed_scales(*model_, kept);
    const std::lock_guard lock(mutex_);
    for (const auto& [scales, program] : programs_) {
      if (program.backend() == backend && scales == changed) return program;
    }
    if (!changed.empty()) {
      ContextAccess::state(context)->log(LogLevel::warning,
                                         text("{} ports of '{}' keep their earlier scales and "
                                              "ranges, since the game uses their integers",
                                              changed.size(), model_->name()));
    }
    const Result<Program> program =
        changed.empty()
            ? context.compile(*model_, backend)
            : context.compile(
                  with_kept_scales(*model_, changed, ContextAccess::state(context)->options.limits),
                  backend);
    return programs_.emplace_back(changed, unwrap(program)).second;
  }

 private:
  Result<Model> model_;
  std::mutex mutex_;
  std::vector<std::pair<std::vector<KeptScale>, Program>> programs_;
};

/// How far one worker or batcher has got.
struct Follower {
  explicit Follower(const ContextState& context) : task(context) {}

  std::shared_ptr<AssetVersion> version;                // the latest that it has been offered
  std::variant<std::monostate, Worker, Batcher> other;  // its successor, or its predecessor
  bool has_successor = false;
  bool is_refused = false;
  bool needs_inputs = false;  // the successor could not be prepared on zeros
  SideTask task;              // last, so that it is waited for first
};

}  // namespace

class ReloaderState {
 public:
  ReloaderState(Context context, std::string_view path, HotReloadOptions options)
      : handle_(std::move(context)),
        context_(*ContextAccess::state(handle_)),
        options_(std::move(options)),
        asset_(path),
        looking_(context_) {}

  const Model* model() const { return swapped_in_ ? &*swapped_in_->model() : nullptr; }

  template <class Handle>
  bool update(Handle& handle) {
    Follower& follower = follower_of(handle);
    watch();
    if (follower.is_refused || follower.task.busy() || Handover::runnable(handle).is_preparing())
      return false;
    if (follower.has_successor) {
      return with_context([&] { return text("cannot reload '{}'", asset_.name()); },
                          [&] { return swap_in(follower, handle); });
    }
    if (follower.version != latest_) start_successor(follower, handle);
    return false;
  }

 private:
  template <class Handle>
  Follower& follower_of(Handle& handle) {
    const std::weak_ptr<Runnable*> key = Handover::runnable(handle).follow();
    if (const auto found = followers_.find(key); found != followers_.end()) return found->second;
    const ProgramState& program = *Handover::program(handle);
    require_argument(program.context.get() == &context_,
                     "the worker was made by another context than the reloader");
    Follower& follower = followers_.try_emplace(key, context_).first->second;
    follower.is_refused = asset_.is_same_file(ModelAccess::notes(program.model).mapped_file);
    if (follower.is_refused) {
      fail(ErrorCode::invalid_argument,
           "cannot watch '{}': the worker maps it, and would break when it is written; load it "
           "without in_place",
           asset_.name());
    }
    return follower;
  }

  void watch() {
    if (looking_.busy()) return;
    unwrap(looking_.take_status());
    if (found_) latest_ = std::exchange(found_, nullptr);
    if (context_.now_ns() < next_look_) return;
    next_look_ = context_.deadline_after(options_.interval);
    for (auto entry = followers_.begin(); entry != followers_.end();) {
      const bool is_gone = entry->first.expired() && !entry->second.task.busy();
      entry = is_gone ? followers_.erase(entry) : std::next(entry);
    }
    looking_.start([this] {
      if (auto news = asset_.look({false, context_.options.limits, context_.memory.source()}))
        found_ = std::make_shared<AssetVersion>(*std::move(news));
    });
  }

  template <class Handle>
  void start_successor(Follower& follower, Handle& handle) {
    std::shared_ptr<AssetVersion> earlier = std::exchange(follower.version, latest_);
    follower.has_successor = false;
    if (!latest_->model()) throw Failure(latest_->model().error());
    // The task also takes the last hold of the earlier version out of the frame.
    follower.task.start([this, &follower, earlier = std::move(earlier),
                         old = Handover::program(handle), kept = Handover::kept_scales(handle),
                         recipe = Handover::recipe(handle,
                                                   std::exchange(follower.needs_inputs, false))] {
      require_same_ports(old->model, *follower.version->model());
      try {
        follower.other = recipe(handle_, follower.version->program(handle_, old->backend, kept));
      } catch (const Handover::NeedsInputs&) {
        follower.needs_inputs = true;
        return;
      }
      if constexpr (std::is_same_v<Handle, Worker>) {
        Worker& next = std::get<Worker>(follower.other);
        if (options_.on_prepare) unwrap(options_.on_prepare(next));
        next.cancel();
      }
    });
    follower.has_successor = true;
  }

  template <class Handle>
  bool swap_in(Follower& follower, Handle& handle) {
    Status status = follower.task.take_status();
    if (status && !Handover::runnable(handle).idle()) return false;
    if (status && (follower.needs_inputs ||
                   !Handover::still_suits(handle, std::get<Handle>(follower.other)))) {
      start_successor(follower, handle);
      return false;
    }
    if (status)
      status = guarded([&] { Handover::swap_in(handle, std::get<Handle>(follower.other)); });
    follower.has_successor = false;
    std::shared_ptr<AssetVersion> earlier =
        status ? std::exchange(swapped_in_, follower.version) : nullptr;
    follower.task.start(
        [&follower, earlier = std::move(earlier)] { follower.other = std::monostate(); });
    unwrap(status);
    return true;
  }

  Context handle_;
  const ContextState& context_;
  HotReloadOptions options_;
  WatchedAsset asset_;
  int64_t next_look_ = INT64_MIN;
  std::shared_ptr<AssetVersion> found_;  // by the task that looks
  std::shared_ptr<AssetVersion> latest_;
  std::shared_ptr<AssetVersion> swapped_in_;
  // These hold the tasks, which use all of the above.
  std::map<std::weak_ptr<Runnable*>, Follower, std::owner_less<>> followers_;
  SideTask looking_;
};

HotReloader::HotReloader(const Context& context, std::string_view path, HotReloadOptions options) {
  (void)guarded(
      [&] { state_ = std::make_unique<ReloaderState>(context, path, std::move(options)); });
}
HotReloader::HotReloader(HotReloader&& other) noexcept = default;
HotReloader& HotReloader::operator=(HotReloader&& other) noexcept = default;
HotReloader::~HotReloader() = default;

namespace {

template <class Handle>
Result<bool> update_with(ReloaderState* state, Handle& handle) {
  return guarded([&] {
    if (state == nullptr) {
      fail(ErrorCode::invalid_state, "the reloader could not be made, or was moved from");
    }
    return state->update(handle);
  });
}

}  // namespace

Result<bool> HotReloader::update(Worker& worker) { return update_with(state_.get(), worker); }
Result<bool> HotReloader::update(Batcher& batcher) { return update_with(state_.get(), batcher); }
const Model* HotReloader::model() const { return state_ ? state_->model() : nullptr; }

}  // namespace hunch
