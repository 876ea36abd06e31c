// The benchmark's table, printed a row at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hunch::bench {

struct Row {
  std::string group;  // the class of the case
  std::string name;
  // Median microseconds; nothing if the engine failed or did not take part.
  std::optional<double> hunch;
  std::optional<double> onnx_runtime;
  std::optional<double> openvino;
};

void print_heading(const char* what);
void print_row(const Row& row, bool with_openvino);
/// The geometric mean and the minimum of the ratios, for each class and overall.
void print_summary(const std::vector<Row>& rows, bool with_openvino);

}  // namespace hunch::bench
