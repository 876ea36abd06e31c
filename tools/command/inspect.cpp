// hunch inspect
#include <algorithm>
#include <set>

#include "importer/src/importer_internal.h"
#include "internal.h"
#include "tools/command/commands.h"
#include "tools/command/reports.h"
#include "tools/command/terminal.h"
#include "tools/io/ports.h"

namespace hunch::cli {
namespace {

/// `counted` holds the weights met so far, since constants may share theirs.
void add_up(const Model& model, InspectReport& report, std::set<const void*>& counted) {
  for (const Layer* layer : working_layers(model)) ++report.layer_counts[layer->type()];
  for (const Layer* layer : model.layers()) {
    const Tensor* constant = layer->constant();
    if (constant != nullptr && constant->count() > 0 &&
        counted.insert(constant->view().data).second) {
      report.weight_bytes += constant->bytes().size();
    }
    for (const auto& [name, graph] : subgraphs_of(*layer)) add_up(graph, report, counted);
  }
}

void print_section(std::string_view title, std::string_view alignment, std::vector<TableRow> rows) {
  print_line();
  print_line(title);
  print_table(alignment, std::move(rows), "  ");
}

/// What the model says of a port beside its descriptor.
std::string notes_of(const Model& model, const Port& port) {
  constexpr size_t shown = 3;
  std::vector<std::string> notes;
  if (!port.tensor.empty()) notes.push_back(text("tensor '{}'", port.tensor));
  if (port.texture) notes.emplace_back("has texture options");
  if (!port.labels.empty()) {
    notes.push_back(text("{}: {}{}", count_text(port.labels.size(), "label"),
                         join(std::span(port.labels).first(std::min(shown, port.labels.size()))),
                         port.labels.size() > shown ? ", ..." : ""));
  }
  if (const std::optional<std::string> output = io::feeding_output(model, port)) {
    notes.push_back(text("fed by '{}'", *output));
  }
  return join(notes, "; ");
}

void print_ports(std::string_view title, const Model& model, const std::vector<Port>& ports) {
  std::vector<TableRow> rows(ports.size());
  std::ranges::transform(ports, rows.begin(), [&](const Port& port) {
    return TableRow{port.name, to_string(port.descriptor), notes_of(model, port)};
  });
  print_section(title, "lll", std::move(rows));
}

void print_metadata(const Model& model) {
  std::vector<TableRow> rows;
  for (const auto& [key, value] : model.metadata()) rows.push_back({key, value});
  if (!rows.empty()) print_section("Metadata", "ll", std::move(rows));
}

void print_layers(const Model& model, const std::string& indent) {
  for (const Layer* layer : working_layers(model)) {
    print_line(indent + layer->to_string());
    for (const auto& [name, graph] : subgraphs_of(*layer)) {
      print_line(text("{}  {}:", indent, name));
      print_layers(graph, indent + "    ");
    }
  }
}

void print_text(const InspectReport& report, std::string_view path) {
  size_t layers = 0;
  std::vector<TableRow> counts;
  for (const auto& [type, count] : report.layer_counts) {
    layers += count;
    counts.push_back({type, text("{}", count)});
  }
  print_line(text("{}: {}, {} of weights", path, count_text(layers, "layer"),
                  size_text(report.weight_bytes)));
  if (!report.signatures.empty()) print_line("Signatures: " + join(report.signatures));
  print_metadata(*report.model);
  print_ports("Inputs", *report.model, report.model->inputs());
  print_ports("Outputs", *report.model, report.model->outputs());
  print_section("Layer types", "lr", std::move(counts));
  print_section("Layers", "", {});
  print_layers(*report.model, "  ");
}

}  // namespace

int execute(const InspectCommand& command) {
  const SharedBytes file = read_file(command.model, command.limits);
  const Model model = import_with_settings(
      file.bytes, command.model,
      {.stand_ins = command.stand_ins, .limits = command.limits, .signature = command.signature});
  if (command.dot) {
    with_context(command.model, [&] { print_dot(model); });
    return exit_done;
  }
  InspectReport report{.model = &model, .signatures = signatures_of(file.bytes, command.limits)};
  std::set<const void*> counted;
  with_context(command.model, [&] { add_up(model, report, counted); });
  if (command.json) {
    print_json(report);
  } else {
    print_text(report, command.model);
  }
  return exit_done;
}

}  // namespace hunch::cli
