#include <map>
#include <utility>

#include "base/failure.h"
#include "engine.h"
#include "hunch/context.h"

namespace hunch::bench {
namespace {

/// The cases and the peers know a TFLite model's ports by their tensors.
const std::string& name_for_peers(const Port& port) {
  return port.tensor.empty() ? port.name : port.tensor;
}

class HunchRunner final : public Runner {
 public:
  HunchRunner(const Workload& workload, const Model& model)
      : worker_(unwrap(Context({.threads = workload.threads}).make_worker(model))) {
    std::map<std::string_view, BindingId> ids;
    for (const Port& port : worker_.inputs()) ids.emplace(name_for_peers(port), port.id);
    for (const auto& [name, tensor] : workload.inputs) {
      unwrap(worker_.set_input(name, tensor.view()));  // refuses a name that the model lacks
      inputs_.emplace_back(ids.at(name), tensor.view());
    }
  }

  void run() override {
    // Read in place, as the peers read theirs.
    for (const auto& [id, value] : inputs_) unwrap(worker_.bind_input(id, value));
    unwrap(worker_.run());
    for (const Port& port : worker_.outputs()) unwrap(worker_.output(port.id));
  }

  void reset() override { unwrap(worker_.reset_state()); }

  std::vector<NamedTensor> outputs() const override {
    std::vector<NamedTensor> copies;
    for (const Port& port : worker_.outputs()) {
      copies.push_back(
          {name_for_peers(port), unwrap(Tensor::copy_of(unwrap(worker_.output(port.id))))});
    }
    return copies;
  }

  std::vector<StepProfile> profile() override {
    worker_.set_profiling(true);
    std::vector<StepProfile> quickest;
    std::vector<std::chrono::nanoseconds> earlier;  // each step's total before this run
    // The system may interrupt a run, which would make whichever step it hits seem the longest.
    for (int attempt = 0; attempt < 3; ++attempt) {
      run();
      std::vector<StepProfile> steps = worker_.profile();
      earlier.resize(steps.size());
      quickest.resize(steps.size());
      for (size_t i = 0; i < steps.size(); ++i) {
        const auto before = std::exchange(earlier[i], steps[i].total);
        steps[i].total -= before;
        if (attempt == 0 || steps[i].total < quickest[i].total) quickest[i] = steps[i];
      }
    }
    worker_.set_profiling(false);
    return quickest;
  }

 private:
  Worker worker_;
  std::vector<std::pair<BindingId, TensorView>> inputs_;
};

}  // namespace

std::unique_ptr<Runner> load_with_hunch(const Workload& workload) {
  return std::make_unique<HunchRunner>(workload, unwrap(import_model(workload.model_path)));
}

std::unique_ptr<Runner> load_with_hunch(const Workload& workload, const std::string& asset) {
  return std::make_unique<HunchRunner>(workload, unwrap(Model::load(asset, {.in_place = true})));
}

}  // namespace hunch::bench
