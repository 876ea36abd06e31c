#include "report.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/format.h"

namespace hunch::bench {
namespace {

using Number = std::optional<double>;

Number against_onnx_runtime(const Row& row) {
  if (!row.hunch || !row.onnx_runtime) return std::nullopt;
  return *row.onnx_runtime / *row.hunch;
}

Number against_faster_peer(const Row& row) {
  if (!row.hunch || (!row.onnx_runtime && !row.openvino)) return std::nullopt;
  return std::min(row.onnx_runtime.value_or(HUGE_VAL), row.openvino.value_or(HUGE_VAL)) /
         *row.hunch;
}

std::string time_text(Number time) { return time ? text("{:.1f}", *time) : "failed"; }
std::string ratio_text(Number ratio) { return ratio ? text("{:.2f}", *ratio) : "-"; }

void print_columns(const std::vector<std::string>& cells) {
  const std::string line = text("{:<7}{:<29}{:>11}{:>11}{:>11}{:>11}{:>12}", cells[0], cells[1],
                                cells[2], cells[3], cells[4], cells[5], cells[6]);
  std::puts(line.c_str());
  std::fflush(stdout);
}

/// Over the rows of `group`, or over all if that is empty.
void print_mean(const std::vector<Row>& rows, const std::string& group,
                Number (*ratio_of)(const Row&)) {
  int cases = 0;
  int measured = 0;
  double sum_of_logs = 0;
  std::pair<double, std::string> worst{HUGE_VAL, ""};
  for (const Row& row : rows) {
    if (!group.empty() && row.group != group) continue;
    ++cases;
    if (const Number ratio = ratio_of(row)) {
      ++measured;
      sum_of_logs += std::log(*ratio);
      if (*ratio < worst.first) worst = {*ratio, row.name};
    }
  }
  std::string line =
      text("  {:<7}{:>2} of {:>2} cases", group.empty() ? "all" : group, measured, cases);
  if (measured > 0) {
    line += text("   geometric mean {:.2f}   minimum {:.2f} ({})", std::exp(sum_of_logs / measured),
                 worst.first, worst.second);
  }
  std::puts(line.c_str());
}

}  // namespace

void print_heading(const char* what) {
  std::puts(text("\nMedians of {}, in microseconds. Above 1, Hunch is faster.\n", what).c_str());
  print_columns({"class", "case", "Hunch", "ORT", "OpenVINO", "ORT/Hunch", "best/Hunch"});
}

void print_row(const Row& row, bool with_openvino) {
  if (!row.hunch) {
    print_columns({row.group, row.name, "failed", "-", "-", "-", "-"});
    return;
  }
  print_columns({row.group, row.name, time_text(row.hunch), time_text(row.onnx_runtime),
                 with_openvino ? time_text(row.openvino) : "-",
                 ratio_text(against_onnx_runtime(row)), ratio_text(against_faster_peer(row))});
}

void print_summary(const std::vector<Row>& rows, bool with_openvino) {
  std::vector<std::string> groups;
  for (const Row& row : rows) {
    if (groups.empty() || groups.back() != row.group) groups.push_back(row.group);
  }
  groups.emplace_back();
  std::puts("\nONNX Runtime's time over Hunch's");
  for (const std::string& group : groups) print_mean(rows, group, against_onnx_runtime);
  if (!with_openvino) return;
  std::puts("The faster peer's time over Hunch's");
  for (const std::string& group : groups) print_mean(rows, group, against_faster_peer);
}

}  // namespace hunch::bench
