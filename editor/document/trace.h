// When each stretch of work ran, and on which thread or queue.
#pragma once

#include "editor/document/outline.h"
#include "hunch/worker.h"

namespace hunch::editor {

/// Times are in seconds from the trace's start.
struct TraceSlice {
  double begin = 0;
  double end = 0;
  std::string name;
  std::string kernel;
  const Layer* layer = nullptr;  // may be null
};

struct TraceTrack {
  std::string name;
  std::vector<TraceSlice> slices;  // by `begin`
};

/// One call of `run` or `step`.
struct TraceFrame {
  double begin = 0;
  double end = 0;
  /// The track that made the call, and the range of its slices that ran inside it.
  size_t track = 0;
  size_t first_slice = 0;
  size_t end_slice = 0;
};

struct RunTrace {
  std::vector<TraceTrack> tracks;  // those that have work
  std::vector<TraceFrame> frames;
  double duration = 0;
  double budget = 0;     // of each frame; 0 if there was none
  bool complete = true;  // false if the run took too many frames to record
};

/// Sorts what `Worker::timeline` returns into tracks and frames.
RunTrace make_run_trace(std::span<const TimelineSlice> timeline, const Outline& outline);

}  // namespace hunch::editor
