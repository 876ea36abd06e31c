// The cases that are timed.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/failure.h"

namespace hunch::bench {

struct Entry {
  std::string group;
  std::string model;
  size_t data_set = 0;
  std::string folder{};  // of a case that is not directly in the folder of models

  std::string name() const { return data_set == 0 ? model : text("{}:{}", model, data_set); }
};

inline const Entry benchmark_set[] = {
    {"small", "godot_rl_robot_fps"},
    {"small", "mujoco_g1_walk"},
    {"small", "mlagents_soccer_twos"},
    {"small", "mlagents_hallway_lstm"},
    {"small", "mlagents_sorter_attention"},
    {"small", "mlagents_visual_food"},
    {"small", "mnist_cntk"},
    {"small", "silero_vad"},
    {"small", "gtcrn_stream"},
    {"crowd", "godot_rl_robot_fps", 1},
    {"crowd", "mlagents_soccer_twos", 1},
    {"crowd", "mlagents_sorter_attention", 1},
    {"conv", "facemesh_barracuda"},
    {"conv", "ultraface_rfb320"},
    {"conv", "yunet_dynamic"},
    {"conv", "fastestdet"},
    {"conv", "vit_tracker"},
    {"conv", "openlipsync_tcn"},
    {"conv", "squeezenet_fp16"},
    {"conv", "espcn_x3"},
};

/// Those that are not float32 ONNX files. A hybrid has int8 weights and float32 activations.
inline const Entry other_formats_set[] = {
    {"tflite", "tfl_basic_pitch"},       {"tflite", "tfl_blazeface_fp16"},
    {"tflite", "tfl_mnist_lstm"},        {"tflite", "tfl_resnet8_cifar"},
    {"hybrid", "tfl_dtln_stage1_dynq"},  {"quantised", "yunet_int8"},
    {"quantised", "tfl_kws_dscnn_int8"},
};

/// Made by makers/make_large.py.
inline const Entry large_set[] = {
    {"large", "minilm"},
    {"large", "resnet18"},
    {"large", "distilgpt2"},
};

/// Those whose name contains one of `filters`, or whose class is one. With none, all.
template <class Case = Entry>
std::vector<Case> select_cases(const std::vector<std::string>& filters,
                               std::span<const std::type_identity_t<Case>> cases = benchmark_set) {
  std::vector<Case> selected;
  for (const Case& entry : cases) {
    const auto matches = [&](const std::string& filter) {
      return filter == entry.group || entry.name().find(filter) != std::string::npos;
    };
    if (filters.empty() || std::any_of(filters.begin(), filters.end(), matches)) {
      selected.push_back(entry);
    }
  }
  if (selected.empty()) {
    fail(ErrorCode::invalid_argument, "no case matches {}; the cases are {}", join(filters),
         join(cases, ", ", [](const Case& entry) { return entry.name(); }));
  }
  return selected;
}

}  // namespace hunch::bench
