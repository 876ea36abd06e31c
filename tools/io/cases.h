// Test cases in ONNX's layout: a folder with a model, test_data_set_N/input_K.pb and output_K.pb,
// and perhaps a case.json with notes. docs/cli.md says when outputs agree.
#pragma once

#include "hunch/import.h"

namespace hunch::io {

struct Case {
  std::string model;                   // path
  std::vector<std::string> data_sets;  // paths, by number; never empty
  std::optional<double> tolerance;     // these two are for `find_difference`
  double outliers = 0;
  std::string signature;  // of a TFLite model; empty if the case names none
};

/// Each tensor has the name of one of the model's ports, or of that port's tensor.
struct DataSet {
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;  // expected; never empty
};

/// `folder` if it is a case, and otherwise the cases at any depth under it, sorted.
std::vector<std::string> find_cases(std::string_view folder);
Case open_case(std::string_view folder);
/// A tensor with no name belongs to the port whose index its file is numbered with.
DataSet read_data_set(std::string_view folder, const Model& model, const Limits& limits = {});

/// Nothing if the two agree; otherwise how they differ, with the worst element. `tolerance` is a
/// share of the largest expected magnitude; without one, the element type decides. `outliers` is
/// the share of the elements that may differ by any amount.
std::optional<std::string> find_difference(const TensorView& found, const TensorView& expected,
                                           std::optional<double> tolerance = std::nullopt,
                                           double outliers = 0);

}  // namespace hunch::io
