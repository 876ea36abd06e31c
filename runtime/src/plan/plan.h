// A plan: a stretch of a graph's layers, specialised to its inputs, as a flat array of steps with
// kernels and arguments already bound.
#pragma once

#include <deque>

#include "ir/sketch.h"
#include "plan/cell.h"
#include "plan/rounds.h"
#include "plan/step_work.h"

namespace hunch {

struct Step {
  /// Null for a device's step, whose `args` are its back end's own.
  kernels::Kernel kernel = nullptr;
  const void* args = nullptr;
  int64_t tiles = 0;
  float tile_ns = 0;  // an estimate, for deciding when to read the clock or call for threads
  float slow_ns = 0;  // about what its slower tiles took, when they were last timed
  bool serial = false;
  int16_t rounds = -1;  // which of the plan's, if it runs band by band
};

/// What a run does not need of a step, kept out of its way.
struct StepInfo {
  std::string kernel;
  std::vector<const Layer*> layers;
  Shape shape;
  int64_t multiply_adds = 0;
  uint64_t runs = 0;
  int64_t total_ns = 0;
  int64_t last_ns = 0;
  size_t arena_bytes = 0;    // alive during the step
  bool is_fallback = false;  // it runs on the CPU in a device's plan
  double round_ns = 0;       // an estimate, if it runs in rounds
  StepWork work{};
};

/// One tensor that a plan reads from a cell or writes to one.
struct PlanTensor {
  int cell = 0;
  int item = 0;
  int slot = 0;
  DataType type = DataType::undefined;
  Shape shape;    // follows rebinding
  Shape maximum;  // as Held's
  size_t capacity = 0;
  int agent_axis = -1;  // as Held's
  /// The only elements of an input for which the plan holds.
  std::optional<std::vector<std::byte>> pinned;
  Held* attached = nullptr;  // in the present run

  /// Whether an input's plan holds for it, as far as its type, extents and pinned elements go.
  bool takes(const Held& held) const;
};

struct PlanCell {
  int cell = 0;
  Cell::Form form = Cell::Form::tensor;
  int count = 1;
  int trim_axis = 0;
  Split split{};
};

/// An empty tensor may have no memory, but kernels add offsets to a slot, so none may be null.
std::byte* slot_for(const std::byte* data);

struct Plan {
  static constexpr int arena_slot = 0;

  /// Whether the plan holds for what is in `cells`; if so, its steps now have those sizes. Does not
  /// allocate. Counts in `rebinds` if sizes changed.
  bool accept(std::span<const Cell> cells, uint64_t& rebinds, int64_t agents = 0);
  /// For `cells` that it has not accepted though they fit its inputs, the first guard that they
  /// break of a layer that `counts`.
  std::optional<DimTape::Breach> find_breach(std::span<const Cell> cells, int64_t agents,
                                             bool (*counts)(const Layer*));
  /// Points the steps at `cells`, and gives the output cells their shapes and room. Allocates only
  /// the first time that a cell needs that much.
  void attach(std::span<Cell> cells, const Allocator& allocator, Chores& chores);

  /// The step's present round, and their number.
  std::pair<int64_t, int64_t> round_of(const Step& step) const;
  /// Once all steps are bound. False if their rounds do not all hold.
  bool complete_rounds();
  /// Puts every step at its first round, as a run that was abandoned may not have.
  void rewind();
  /// The step that follows a finished one. It goes back if there is another round, and sets that
  /// up.
  size_t step_after(size_t step) {
    return steps[step].rounds < 0 ? step + 1 : step_in_rounds(step);
  }

  std::vector<Step> steps;
  std::vector<std::byte*> slots = {nullptr};
  size_t arena_bytes = 0;
  size_t scratch_bytes = 0;
  double estimated_ns = 0;
  double divisible_ns = 0;  // of that, in steps of 5 µs or more that threads can share
  int end = 0;              // the position of the first layer that it leaves to the next plan
  bool is_last = false;     // it writes the graph's results
  bool calls = false;  // the layer at `end` runs its subgraph through plans of that graph's own
  int64_t most_agents = 0;  // 0 unless it is for a batch
  /// Tells the passes through a loop's body apart, for its random layers.
  uint64_t iteration = 0;

  std::vector<PlanCell> input_cells;
  std::vector<PlanCell> output_cells;
  std::deque<PlanTensor> inputs;
  std::deque<PlanTensor> outputs;

  DimTape tape;
  std::vector<Symbol> symbols;
  std::vector<int64_t> bound_symbols;  // the values that the steps have now
  std::vector<int64_t> trial_symbols;
  std::vector<Patch> patches;
  std::deque<Rounds> rounds;

  std::vector<StepInfo> info;
  /// Arguments, tables and constants.
  std::vector<std::shared_ptr<const void>> owned;
  /// What the back end keeps of the plan beyond its steps.
  std::shared_ptr<void> backend_data;
  /// The layers that a device's plan leaves to the CPU. Null stands for a copy into an output.
  std::vector<const Layer*> fallback_layers;
  uint64_t last_use = 0;
  uint64_t counted_use = 0;  // `last_use` when a worker's statistics last counted the plan

 private:
  size_t step_in_rounds(size_t step);
  bool replay(std::span<const int64_t> values);
  bool fits(std::span<const Cell> cells) const;
  /// Into `trial_symbols`. False if only a device has them.
  bool read_symbols(std::span<const Cell> cells, int64_t agents);
};

}  // namespace hunch
