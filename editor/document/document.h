// What the panels show and share: a model, its inputs, the selection, and what runs have found.
//
// One thread uses it and calls `update` in each frame. No call waits for a run: what is asked for
// arrives with a later `update`.
#pragma once

#include "editor/document/comparison.h"
#include "editor/document/stopwatch.h"
#include "editor/document/survey.h"

namespace hunch::editor {

struct Selection {
  const Layer* layer = nullptr;  // of the outline
  int output = 0;
  /// What was picked in the optimised graph. `layer` then makes the same tensor, if any does.
  std::shared_ptr<const Layer> optimized{};

  bool operator==(const Selection& other) const = default;
};

/// Which side of a comparison the tensor panel shows.
enum class Side { own, rival, difference };

/// The selected tensor or, with no selection, the model's first output.
struct Viewed {
  const OutputSlot* slot = nullptr;
  Side side = Side::own;
  /// Null until it is computed, or if it cannot be.
  std::shared_ptr<const io::MeasuredTensor> value{};
  std::string why_not{};
};

struct Notice {
  enum class Tone { plain, good, bad };
  std::string text;
  Tone tone = Tone::plain;
};

class Document {
 public:
  /// `wake` is called from other threads when `update` has news.
  explicit Document(const std::function<void()>& wake = {});

  void update();
  /// The work under way, if any.
  std::optional<Activity> activity() const;
  /// Changes whenever the timings, the survey, the comparison or the step do.
  uint64_t revision() const { return revision_; }

  // The model, and what it runs on. A change drops the results that it outdates.

  /// Null closes the model. With `is_reload`, the selection and the view stay.
  void open(std::shared_ptr<const Outline> outline, bool is_reload = false);
  const std::shared_ptr<const Outline>& outline() const { return subject_.outline; }
  bool is_reload() const { return is_reload_; }
  void set_inputs(std::vector<Tensor> inputs);
  const std::vector<Tensor>& inputs() const { return subject_.inputs; }
  void set_settings(const RunSettings& settings);
  const RunSettings& settings() const { return subject_.settings; }
  bool can_run() const { return subject_.ready(); }

  // Running

  /// Times the model, and then surveys it.
  void run();
  void set_continuous(bool on);
  bool continuous() const { return continuous_; }
  /// Selects the output of the next layer that the run computes, or of the one before.
  void step(bool forward);
  /// The layer that `step` goes to next, while the selection is the one that it made.
  const Layer* next_step() const;
  void stop();
  /// Why the latest run failed; empty if it did not.
  const std::string& run_error() const { return run_error_; }

  // Results. Each is null until there is one.

  const std::shared_ptr<const Timings>& timings() const { return timings_; }
  const Survey* survey() const { return survey_.get(); }
  const Comparison* comparison() const { return comparison_.get(); }
  const std::string& comparison_error() const { return comparison_error_; }
  std::span<const Tensor> outputs() const { return outputs_; }
  /// These two start the work that brings them up to date, so call them only to show the result.
  const std::shared_ptr<const RunTrace>& timeline();
  const std::shared_ptr<const RunTrace>& frames(double budget_seconds);
  /// False if a missing trace was stopped or has failed, and so will not come.
  bool awaits_trace() const;

  // Tensors: document_tensors.cpp

  const Selection& selection() const { return selection_; }
  void select(const Selection& selection);
  void select(const OutputSlot& tensor) { select({&tensor.layer(), tensor.index()}); }
  /// A layer of the outline or of an optimised copy of it.
  void select_any(const std::shared_ptr<const Layer>& layer, int output);
  /// Selects a tensor. The tensor panel then comes to the front and goes to `element`, if given.
  void reveal(const OutputSlot& tensor, int64_t element = -1);
  /// Brings the tensor panel to the front, with the tensor that is selected.
  void reveal() { ++reveals_; }
  /// Counts the calls of `reveal`.
  uint64_t reveals() const { return reveals_; }
  int64_t revealed_element() const { return revealed_element_; }
  /// Returns the tensor on show, and starts the work that brings it up to date.
  const Viewed& viewed();
  Side side = Side::own;

  /// Reveals the first NaN, or else the first infinity, and says in `notice` where it comes from.
  void find_first_nan();
  /// The comparison is repeated after each `run`, until the model is closed.
  void compare_with(Rival rival);

  // For a game's worker, which is timed where it runs

  /// Lets the model's StandIns run.
  void share_custom_layers(std::shared_ptr<CustomRegistry> registry);
  bool has_custom_layers() const { return custom_layers_ != nullptr; }
  void show_timings(Timings timings);
  void show_timeline(std::vector<TimelineSlice> slices);
  /// As `set_inputs`, but results stay on show until new ones replace them.
  void advance_inputs(std::vector<Tensor> inputs);

  Notice notice;
  /// Returns a function that shows an error as the notice, for a job's failure.
  Jobs::Failed reporter();

 private:
  /// The kinds of job, in the order in which they are served.
  enum Kind { job_run, job_view, job_trace, job_frames, job_survey, job_compare, job_repeat };

  /// A trace, and what it was last asked for.
  struct Traced {
    std::shared_ptr<const RunTrace> trace;
    uint64_t stamp = 0;
    double budget = 0;
  };

  void drop_results();
  void take(RunResult result);
  void fail_run(const Error& error);
  void repeat();
  void refresh(Traced& traced, Kind kind, double budget);
  const Layer* step_from(const Layer* layer, bool forward) const;

  void start_survey();
  void reveal_first_nan();
  void start_comparison();
  const OutputSlot* selected_tensor() const;
  /// A tensor's elements, or null if only a run can give them.
  const Tensor* known_value(const OutputSlot& tensor) const;
  void start_view();

  Subject subject_;
  std::shared_ptr<CustomRegistry> custom_layers_;
  std::shared_ptr<Stopwatch> stopwatch_ = std::make_shared<Stopwatch>();  // only `runs_` uses it
  bool is_reload_ = false;
  bool continuous_ = false;
  uint64_t revision_ = 1;
  /// Changes with whatever may change the value of a tensor.
  uint64_t stamp_ = 1;

  std::string run_error_;
  std::vector<Tensor> outputs_;
  std::shared_ptr<const Timings> timings_;
  Traced timeline_;
  Traced frames_;
  bool timeline_is_given_ = false;
  std::shared_ptr<const Survey> survey_;
  uint64_t survey_stamp_ = 0;
  bool seeking_nan_ = false;
  std::optional<Rival> rival_;
  std::shared_ptr<const Comparison> comparison_;
  std::string comparison_error_;

  Selection selection_;
  bool stepping_ = false;
  uint64_t reveals_ = 0;
  int64_t revealed_element_ = -1;
  Viewed viewed_;
  std::shared_ptr<const Layer> viewed_owner_;
  uint64_t view_stamp_ = 0;
  bool view_is_stale_ = false;  // its value is of other inputs or settings

  Jobs runs_;
  Jobs sums_;  // what takes no run need not wait for one
};

}  // namespace hunch::editor
