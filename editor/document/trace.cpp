#include "editor/document/trace.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "platform/plain_numbers.h"

namespace hunch::editor {

RunTrace parse_trace(std::string_view json, const Outline& outline) {
  RunTrace trace;
  std::map<int, TraceTrack> tracks;  // by thread id
  std::vector<std::pair<int, TraceFrame>> calls;
  std::optional<double> start_us;  // events are in the order of their starts
  const PlainNumbers plain;
  const nlohmann::json file = nlohmann::json::parse(json);
  for (const nlohmann::json& event : file.at("traceEvents")) {
    const int thread = event.at("tid");
    const std::string name = event.at("name");
    if (event.at("ph") != "X") {
      if (name == "thread_name") tracks[thread].name = event.at("args").at("name");
      continue;
    }
    const double begin_us = event.at("ts");
    if (!start_us) start_us = begin_us;
    const double begin = (begin_us - *start_us) * 1e-6;
    const double end = begin + event.at("dur").get<double>() * 1e-6;
    trace.duration = std::max(trace.duration, end);
    std::vector<TraceSlice>& slices = tracks[thread].slices;
    if (event.at("cat") == "call") {
      calls.push_back({thread, {begin, end, 0, slices.size(), slices.size()}});
      continue;
    }
    const std::string kernel = event.at("args").value("kernel", "");
    slices.push_back(
        {begin, end, name, kernel, kernel.empty() ? nullptr : outline.find_layer(name)});
    if (!calls.empty() && calls.back().first == thread && begin <= calls.back().second.end) {
      calls.back().second.end_slice = slices.size();
    }
  }
  for (auto& [thread, track] : tracks) {
    bool used = !track.slices.empty();
    for (auto& [caller, frame] : calls) {
      if (caller == thread) frame.track = trace.tracks.size();
      used |= caller == thread;
    }
    if (used) trace.tracks.push_back(std::move(track));
  }
  for (const auto& call : calls) trace.frames.push_back(call.second);
  return trace;
}

}  // namespace hunch::editor
