#include "editor/document/worker_watch.h"

#include <algorithm>

#include "internal.h"

namespace hunch::editor {
namespace {

constexpr double seconds_between_copies = 0.25;

/// Returns nothing unless every input is set, and is in the host's memory.
std::optional<std::vector<Tensor>> copy_inputs(const Worker& worker) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < worker.inputs().size(); ++i) {
    const std::optional<TensorView> value = present_input(worker, i);
    if (!value) return std::nullopt;
    inputs.push_back(unwrap(Tensor::copy_of(*value)));
  }
  return inputs;
}

}  // namespace

bool WorkerWatch::Handed::is_due(uint64_t runs_now, double now) {
  if (runs_now == runs || (runs > 0 && now - time < seconds_between_copies)) return false;
  *this = {runs_now, now};
  return true;
}

void WorkerWatch::update(Worker& worker, Document& document, Needs needs, double now) {
  if (program_.lock() != program_identity(worker)) {
    *this = {};
    const bool is_reload =
        document.outline() && std::ranges::equal(document.outline()->outputs, worker.outputs(), {},
                                                 &Port::name, &Port::name);
    document.open(std::make_shared<Outline>(worker.model().clone()), is_reload);
    document.share_custom_layers(custom_layers_of(worker));
    document.set_settings({worker.backend()});
    program_ = program_identity(worker);
  }
  worker.set_profiling(true);
  document.update();
  if (runs_in_background(worker)) return;

  const uint64_t runs = worker.stats().runs;
  history_.add(worker);
  if (history_.size() > 0 && timings_.is_due(runs, now)) {
    document.show_timings(history_.summary(*document.outline()));
  }
  if (needs.inputs && inputs_.is_due(runs, now)) {
    if (auto inputs = copy_inputs(worker)) document.advance_inputs(std::move(*inputs));
  }
  if (needs.trace && trace_.is_due(runs, now)) {
    // A worker that keeps no slices leaves the document to trace a run of its own.
    std::vector<TimelineSlice> slices = unwrap(worker.timeline());
    if (!slices.empty()) document.show_timeline(std::move(slices));
  }
}

}  // namespace hunch::editor
