// hunch devices
#include "tools/command/commands.h"
#include "tools/command/reports.h"
#include "tools/command/running.h"
#include "tools/command/terminal.h"

namespace hunch::cli {

int execute(const DevicesCommand& command) {
  const DevicesReport report{unwrap(Context().cpu_target()), Context({.threads = 0}).threads(),
                             opencl_devices()};
  if (command.json) {
    print_json(report);
    return exit_done;
  }
  print_line(text("cpu: {}, {}", report.cpu_target,
                  count_text(static_cast<size_t>(report.threads), "thread")));
  if (!report.opencl) {
    print_line("opencl: none; " + report.opencl.error().message);
    return exit_done;
  }
  print_line("opencl:");
  std::vector<TableRow> rows{{"--device", "Kind", "Name", "Units", "Memory", "Driver", "Has"}};
  for (const DeviceInfo& device : *report.opencl) {
    std::vector<std::string> features;
    if (device.float64) features.emplace_back("float64");
    if (device.gl_sharing) features.emplace_back("OpenGL sharing");
    rows.push_back({text("{}", rows.size() - 1), to_string(device.kind), device.name,
                    text("{}", device.compute_units), size_text(device.memory_bytes),
                    text("{} {}", device.platform, device.driver), join(features)});
  }
  print_table("rllrrll", std::move(rows), "  ");
  return exit_done;
}

}  // namespace hunch::cli
