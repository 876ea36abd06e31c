// The panels that show the selected layer, the model, and where a run's time and memory go.
#pragma once

#include "editor/document/document.h"

namespace hunch::editor {

void draw_layer_inspector(Document& document);
void draw_model_inspector(Document& document);

/// Draws why there are no timings, and returns true, if there are none.
bool explain_no_timings(const Document& document);

/// A sortable table of the steps.
class TimingsPanel {
 public:
  void draw(Document& document);

 private:
  std::shared_ptr<const Timings> sorted_;
  std::vector<const StepTiming*> order_;
  const Layer* selected_ = nullptr;
  int frame_ = 0;  // in which it was last drawn
};

/// The steps over time, with a lane for each thread or queue.
class TimelinePanel {
 public:
  void draw(Document& document);
  /// The user has zoomed in on the trace, which should then not be replaced.
  bool zoomed() const { return !shown_.empty(); }

 private:
  struct Lane {
    std::string name;
    std::vector<const TraceSlice*> slices{};
    double seconds = 0;
  };

  /// One for each track, and then one for each family of layers, the slowest first.
  static std::vector<Lane> make_lanes(const RunTrace& trace);

  std::shared_ptr<const RunTrace> lanes_of_;
  std::vector<Lane> lanes_;
  io::Interval shown_;
};

/// How a budget cuts the run into frames.
class FramesPanel {
 public:
  void draw(Document& document);

 private:
  std::optional<float> chosen_ms_;
  float suggested_ms_ = 0;
  std::weak_ptr<const Outline> suggested_for_;
  io::Interval shown_;
};

/// The bytes that are alive in the arena during each step.
class MemoryPanel {
 public:
  void draw(Document& document);

 private:
  io::Interval shown_;
};

}  // namespace hunch::editor
