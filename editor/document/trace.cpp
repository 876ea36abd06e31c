#include "editor/document/trace.h"

#include <algorithm>

namespace hunch::editor {

RunTrace make_run_trace(std::span<const TimelineSlice> timeline, const Outline& outline) {
  const auto seconds = [&](std::chrono::nanoseconds time) {
    return std::chrono::duration<double>(time - timeline.front().begin).count();
  };
  RunTrace trace;
  std::map<int, TraceTrack> tracks;  // by `TimelineSlice::track`
  for (const TimelineSlice& slice : timeline) tracks[slice.track].name = slice.track_name;
  for (const TimelineSlice& slice : timeline) {
    const double begin = seconds(slice.begin);
    const double end = seconds(slice.end);
    trace.duration = std::max(trace.duration, end);
    const auto track = static_cast<size_t>(std::distance(tracks.begin(), tracks.find(slice.track)));
    std::vector<TraceSlice>& slices = tracks[slice.track].slices;
    if (slice.is_call) {
      trace.frames.push_back({begin, end, track, slices.size(), slices.size()});
      continue;
    }
    const Layer* layer = slice.type.empty() ? nullptr : outline.find_layer(slice.name);
    slices.push_back({begin, end, slice.name, slice.kernel, layer});
    TraceFrame* frame = trace.frames.empty() ? nullptr : &trace.frames.back();
    if (frame && frame->track == track && begin <= frame->end) frame->end_slice = slices.size();
  }
  for (auto& [number, track] : tracks) trace.tracks.push_back(std::move(track));
  return trace;
}

}  // namespace hunch::editor
