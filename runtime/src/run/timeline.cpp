#include "run/timeline.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace hunch {
namespace {

std::string microseconds(std::chrono::nanoseconds time) {
  return text("{:.3f}", static_cast<double>(time.count()) / 1000);
}

/// The event that names a process or a thread.
std::string name_event(const char* kind, int track, std::string_view name) {
  return text(R"({{"ph":"M","pid":1,"tid":{},"name":"{}_name","args":{{"name":{}}}}})", track, kind,
              json_string(name));
}

std::string slice_event(const TimelineSlice& slice) {
  const std::string layer =
      slice.type.empty()
          ? ""
          : text(R"(,"type":{},"kernel":{})", json_string(slice.type), json_string(slice.kernel));
  return text(
      R"({{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},"cat":"{}","name":{},"args":{{"tag":{}{}}}}})",
      slice.track, microseconds(slice.begin), microseconds(slice.end - slice.begin),
      slice.is_call ? "call" : "step", json_string(slice.name), slice.tag, layer);
}

}  // namespace

void Timeline::add(Entry entry, std::string_view kernel) {
  if (ring_.empty()) return;
  kernel.copy(entry.kernel, sizeof entry.kernel - 1);
  entry.tag = tag_;
  ring_[added_++ % ring_.size()] = entry;
}

void Timeline::add_step(int64_t begin_ns, int64_t end_ns, const Layer* layer,
                        std::string_view kernel, int helper) {
  const auto track = helper > 0 ? static_cast<uint16_t>(helper_tracks + helper) : run_track_;
  add({begin_ns, end_ns, layer, track}, kernel);
}

void Timeline::add_device_step(int64_t begin_ns, int64_t end_ns, const Layer* layer,
                               std::string_view kernel) {
  add({begin_ns, end_ns, layer, device_track}, kernel);
}

void Timeline::add_call(int64_t begin_ns, int64_t end_ns, std::string_view name) {
  add({.begin_ns = begin_ns, .end_ns = end_ns, .track = run_track_, .is_call = true}, name);
}

std::vector<TimelineSlice> Timeline::slices() const {
  std::vector<TimelineSlice> kept;
  for (uint64_t i = added_ - std::min<uint64_t>(added_, ring_.size()); i < added_; ++i) {
    const Entry& entry = ring_[i % ring_.size()];
    const Layer* layer = entry.layer;
    kept.push_back({.begin = std::chrono::nanoseconds(entry.begin_ns),
                    .end = std::chrono::nanoseconds(entry.end_ns),
                    .tag = entry.tag,
                    .track = entry.track,
                    .track_name = entry.track == caller_track       ? "caller"
                                  : entry.track == background_track ? "background"
                                  : entry.track == device_track
                                      ? "device queue"
                                      : text("helper {}", entry.track - helper_tracks),
                    .is_call = entry.is_call,
                    .name = !layer                  ? entry.kernel
                            : layer->name().empty() ? layer->type()
                                                    : layer->name(),
                    .type = layer ? layer->type() : "",
                    .kernel = layer ? entry.kernel : ""});
  }
  // A call goes before a step that begins with it, since viewers nest events in that order.
  std::ranges::stable_sort(kept, {},
                           [](const TimelineSlice& s) { return std::pair(s.begin, !s.is_call); });
  return kept;
}

std::string to_trace_json(std::span<const TimelineSlice> slices, std::string_view model_name) {
  std::map<int, std::string_view> tracks;
  for (const TimelineSlice& slice : slices) tracks.try_emplace(slice.track, slice.track_name);
  std::string json = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" +
                     name_event("process", 1, model_name.empty() ? "hunch" : model_name);
  for (const auto& [track, name] : tracks) json += ",\n" + name_event("thread", track, name);
  for (const TimelineSlice& slice : slices) json += ",\n" + slice_event(slice);
  return json + "\n]}\n";
}

}  // namespace hunch
