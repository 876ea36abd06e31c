#include "run/timeline.h"

#include <algorithm>

#include "base/format.h"
#include "base/printable.h"
#include "hunch/layer.h"

namespace hunch {
namespace {

std::string microseconds(int64_t ns) { return text("{:.3f}", static_cast<double>(ns) / 1000); }

}  // namespace

void Timeline::add(Slice slice, std::string_view kernel) {
  if (slices_.empty()) return;
  kernel.copy(slice.kernel, sizeof slice.kernel - 1);
  slice.tag = tag_;
  slice.background = background_;
  slices_[added_++ % slices_.size()] = slice;
}

void Timeline::add_step(int64_t begin_ns, int64_t end_ns, const Layer* layer,
                        std::string_view kernel, int helper) {
  add({.begin_ns = begin_ns,
       .end_ns = end_ns,
       .layer = layer,
       .helper = static_cast<uint8_t>(helper)},
      kernel);
}

void Timeline::add_device_step(int64_t begin_ns, int64_t end_ns, const Layer* layer,
                               std::string_view kernel) {
  add({.begin_ns = begin_ns, .end_ns = end_ns, .layer = layer, .on_device = true}, kernel);
}

void Timeline::add_call(int64_t begin_ns, int64_t end_ns, std::string_view name) {
  add({.begin_ns = begin_ns, .end_ns = end_ns, .is_call = true}, name);
}

std::string Timeline::to_json(std::string_view model_name) const {
  std::vector<const Slice*> kept;
  for (uint64_t i = added_ - std::min<uint64_t>(added_, slices_.size()); i < added_; ++i) {
    kept.push_back(&slices_[i % slices_.size()]);
  }
  // Viewers nest events that begin together in the order of the file.
  std::ranges::stable_sort(kept, {},
                           [](const Slice* s) { return std::pair(s->begin_ns, !s->is_call); });

  const auto label = [](const char* kind, int track, std::string_view name) {
    return text(R"({{"ph":"M","pid":1,"tid":{},"name":"{}_name","args":{{"name":{}}}}})", track,
                kind, json_string(name));
  };
  std::string json = text("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{},\n{},\n{}",
                          label("process", 1, model_name.empty() ? "hunch" : model_name),
                          label("thread", 1, "caller"), label("thread", 2, "background"));
  if (std::ranges::any_of(kept, &Slice::on_device))
    json += ",\n" + label("thread", 3, "OpenCL queue");
  constexpr int helper_tracks = 100;
  int helpers = 0;
  for (const Slice* slice : kept) helpers = std::max<int>(helpers, slice->helper);
  for (int i = 1; i <= helpers; ++i)
    json += ",\n" + label("thread", helper_tracks + i, text("helper {}", i));
  for (const Slice* slice : kept) {
    const Layer* layer = slice->layer;
    const std::string_view type = layer ? std::string_view(layer->type()) : slice->kernel;
    json += text(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},"cat":"{}","name":{},"args":{{"tag":{})",
        slice->on_device    ? 3
        : slice->helper > 0 ? helper_tracks + slice->helper
        : slice->background ? 2
                            : 1,
        microseconds(slice->begin_ns), microseconds(slice->end_ns - slice->begin_ns),
        slice->is_call ? "call" : "step",
        json_string(layer && !layer->name().empty() ? layer->name() : type), slice->tag);
    if (layer)
      json += text(R"(,"type":{},"kernel":{})", json_string(type), json_string(slice->kernel));
    json += "}}";
  }
  return json + "\n]}\n";
}

}  // namespace hunch
