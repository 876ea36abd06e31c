// hunch run
#include <algorithm>

#include "internal.h"
#include "tools/command/reports.h"
#include "tools/command/running.h"
#include "tools/command/terminal.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/image_tensor.h"
#include "tools/io/npy.h"
#include "tools/io/statistics.h"

namespace hunch::cli {
namespace {

/// Makes every file in memory first, so that one that cannot be made changes nothing on disk.
void write_outputs(const RunCommand& command, const Worker& worker, RunReport& report) {
  const std::span<const Port> ports = worker.outputs();
  const std::vector<std::string> read =
      files_read(command.model, worker.inputs(), command.inputs, command.options.limits);
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  const std::vector<std::string> stems = io::safe_file_stems(names);

  std::vector<std::pair<std::string, std::vector<std::byte>>> files;
  const auto add = [&](const std::string& name, std::vector<std::byte> bytes) {
    const std::string path = io::join_path(command.folder, name);
    if (io::is_folder(path)) fail(ErrorCode::io, "{}: cannot write: it is a folder", path);
    io::refuse_to_replace(path, read);
    files.emplace_back(path, std::move(bytes));
    return name;
  };
  for (size_t i = 0; i < ports.size(); ++i) {
    RunReport::Output& output = report.outputs[i];
    output.file = add(stems[i] + ".npy", io::encode_npy(output.value));
    if (!command.png) continue;
    const TensorDescriptor& declared = ports[i].descriptor;
    if (const auto image =
            io::tensor_to_image(unwrap(worker.output(ports[i].id)), declared.layout(),
                                ports[i].texture_with({}), declared.quantization())) {
      output.png = add(stems[i] + ".png", io::encode_png(*image));
    }
  }
  if (command.png && files.size() == ports.size()) {
    fail(ErrorCode::invalid_argument, "--png: no output is shaped as one image; they are {}",
         join(report.outputs, ", ", [](const RunReport::Output& output) {
           return text("'{}' ({})", output.port->name, io::describe(output.value));
         }));
  }
  io::make_folder(command.folder);
  for (const auto& [path, bytes] : files) write_file_atomically(path, bytes);
}

/// The values if they are few, and otherwise the range of the finite ones.
std::string summary(const TensorView& tensor) {
  constexpr int64_t few = 10;
  const int64_t count = tensor.shape.count();
  if (count <= few) {
    std::string values;
    for (int64_t i = 0; i < count; ++i) {
      values += is_floating_point(tensor.type) ? text("{:.5g} ", io::get_element(tensor, i))
                                               : io::element_text(tensor, i) + ' ';
    }
    return values;
  }
  const io::Statistics found = io::measure(tensor);
  if (found.range.empty()) return found.infinities == 0 ? "all NaN" : "no finite value";
  return text("min {:.5g}, max {:.5g}, mean {:.5g}{}{}", found.range.low, found.range.high,
              found.mean, found.nans > 0 ? text(", {} NaN", found.nans) : "",
              found.infinities > 0 ? text(", {} infinite", found.infinities) : "");
}

void print_frames(const std::vector<double>& frames_us, int64_t budget_us) {
  constexpr size_t per_line = 12;
  constexpr size_t most_shown = 10 * per_line;
  print_line(text("{} with a budget of {} us; the longest took {:.0f} us. Frame times in us:",
                  count_text(frames_us.size(), "frame"), budget_us, std::ranges::max(frames_us)));
  const size_t shown = std::min(frames_us.size(), most_shown);
  for (size_t first = 0; first < shown; first += per_line) {
    print_line(join(std::span(frames_us).subspan(first, std::min(per_line, shown - first)), "",
                    [](double us) { return text(" {:6.0f}", us); }));
  }
  if (shown < frames_us.size()) print_line(text("  and {} more", frames_us.size() - shown));
}

void print_text(const RunReport& report, const RunCommand& command) {
  if (!report.frames_us.empty()) print_frames(report.frames_us, command.options.budget_us);
  std::vector<TableRow> rows;
  rows.reserve(report.outputs.size());
  for (const RunReport::Output& output : report.outputs) {
    const Tensor real = io::dequantized(output.value, output.port->descriptor.quantization());
    const char* note = real.data_type() == output.value.data_type() ? "" : ", dequantised";
    rows.push_back({output.port->name, io::describe(output.value) + note, summary(real)});
  }
  print_table("lll", std::move(rows));
  for (const RunReport::Output& output : report.outputs) {
    for (const std::string& file : {output.file, output.png}) {
      if (!file.empty()) print_line(text("wrote {}", io::join_path(command.folder, file)));
    }
  }
}

}  // namespace

int execute(const RunCommand& command) {
  const Model model = import_to_run(command.model, command.inputs, command.options);
  const Context context = make_context(command.options);
  Worker worker = make_worker(context, model, command.model, command.options);
  RunReport report;
  const std::vector<Tensor> inputs =
      read_inputs(worker.inputs(), command.inputs, command.options.limits, &report.images);
  require_inputs(model, inputs);
  const auto run = [&] {
    set_inputs(worker, inputs);
    // With a budget, the model runs as in a game: prepared first, and then one step in each frame.
    if (command.options.budget_us != 0) unwrap(worker.prepare());
    run_once(worker, command.options, [&](double us) { report.frames_us.push_back(us); });
  };
  with_context(command.model, run);

  report.fallback_layers = worker.stats().fallback_layers;
  for (const Port& port : worker.outputs()) {
    const TensorView value = unwrap(worker.output(port.id));
    report.outputs.push_back(
        {&port, command.floats
                    ? same_values(value, port.descriptor.quantization(), DataType::float32, {})
                    : unwrap(Tensor::borrow(value))});
  }
  if (!command.folder.empty()) write_outputs(command, worker, report);
  if (command.json) {
    print_json(report);
  } else {
    print_text(report, command);
  }
  return exit_done;
}

}  // namespace hunch::cli
