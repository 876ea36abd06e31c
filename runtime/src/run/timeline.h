// The latest timed slices of a worker's runs, and their export as a trace.
#pragma once

#include "hunch/worker.h"

namespace hunch {

class Timeline {
 public:
  explicit Timeline(size_t capacity) : ring_(capacity) {}

  /// Says which run the slices that follow belong to.
  void set_run(uint64_t tag, bool background) {
    tag_ = tag;
    run_track_ = background ? background_track : caller_track;
  }
  void add_device_step(int64_t begin_ns, int64_t end_ns, const Layer* layer,
                       std::string_view kernel);
  bool keeps_slices() const { return !ring_.empty(); }
  /// `helper` is 0 for the thread that drives the run.
  void add_step(int64_t begin_ns, int64_t end_ns, const Layer* layer, std::string_view kernel,
                int helper = 0);
  void add_call(int64_t begin_ns, int64_t end_ns, std::string_view name);

  /// The slices that are kept, in the order of their starts.
  std::vector<TimelineSlice> slices() const;

 private:
  /// These are also the thread ids of the exported trace. Helper n has `helper_tracks + n`.
  enum : uint16_t { caller_track = 1, background_track, device_track, helper_tracks = 100 };

  /// A slice that can be stored without allocating. It holds nothing of a plan, which may be gone
  /// by the time of the export.
  struct Entry {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    const Layer* layer = nullptr;
    uint16_t track = 0;
    bool is_call = false;
    char kernel[28] = {};
    uint64_t tag = 0;
  };

  void add(Entry entry, std::string_view kernel);

  std::vector<Entry> ring_;
  uint64_t added_ = 0;
  uint64_t tag_ = 0;
  uint16_t run_track_ = caller_track;
};

/// Writes slices in Chrome's Trace Event Format.
std::string to_trace_json(std::span<const TimelineSlice> slices, std::string_view model_name);

}  // namespace hunch
