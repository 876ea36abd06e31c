// The latest timed slices of a worker's runs, and their export as a trace.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hunch {

class Layer;

class Timeline {
 public:
  /// Holds nothing of a plan, which may be gone by the time of the export.
  struct Slice {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    uint64_t tag = 0;
    const Layer* layer = nullptr;
    char kernel[28] = {};
    uint8_t helper = 0;    // 0: the thread that drives the run
    bool is_call = false;  // all the work of one call, around the slices of its steps
    bool background = false;
    bool on_device = false;
  };

  explicit Timeline(size_t capacity) : slices_(capacity) {}

  /// Of the slices that follow.
  void set_run(uint64_t tag, bool background) {
    tag_ = tag;
    background_ = background;
  }
  void add_device_step(int64_t begin_ns, int64_t end_ns, const Layer* layer,
                       std::string_view kernel);
  bool keeps_slices() const { return !slices_.empty(); }
  void add_step(int64_t begin_ns, int64_t end_ns, const Layer* layer, std::string_view kernel,
                int helper = 0);
  void add_call(int64_t begin_ns, int64_t end_ns, std::string_view name);

  /// In Chrome's Trace Event Format.
  std::string to_json(std::string_view model_name) const;

 private:
  void add(Slice slice, std::string_view kernel);

  std::vector<Slice> slices_;  // a ring
  uint64_t added_ = 0;
  uint64_t tag_ = 0;
  bool background_ = false;
};

}  // namespace hunch
