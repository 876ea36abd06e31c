// A model as a graph for Graphviz.
// Nodes are named by number. The model's own names appear only inside quoted labels.
#include <algorithm>

#include "internal.h"
#include "tools/command/reports.h"
#include "tools/command/terminal.h"
#include "tools/io/elements.h"

namespace hunch::cli {
namespace {

/// Graphviz would take a backslash for a command, and '&' for the start of an HTML entity. It also
/// refuses a string of 16,384 bytes.
std::string dot_label(const std::vector<std::string>& lines) {
  constexpr size_t longest_line = 100;
  constexpr size_t most_lines = 12;
  std::string label;
  for (size_t i = 0; i < lines.size() && i < most_lines; ++i) {
    if (lines[i].empty()) continue;
    if (!label.empty()) label += "\\n";
    for (const char c : printable(lines[i], longest_line)) {
      if (c == '\\' || c == '"') label += '\\';
      label += c == '&' ? "&amp;" : std::string(1, c);
    }
  }
  return '"' + label + '"';
}

/// A constant is a line in each layer that reads it, unless it is one of the graph's outputs.
bool is_drawn(const Layer& layer) {
  return layer.constant() == nullptr ||
         std::ranges::any_of(layer.output().readers(), [](const InputSlot* reader) {
           return reader->layer().type() == "Output";
         });
}

std::string known_text(const TensorDescriptor& descriptor) {
  return descriptor.has_shape() ? to_string(descriptor) : "";
}

class DotPrinter {
 public:
  /// Returns the prefix of the graph's nodes, which their layers' ids follow.
  std::string print_graph(const Model& model, const std::string& indent) {
    std::string prefix = text("g{}_", graphs_++);
    for (const Layer* layer : model.layers()) {
      if (!is_drawn(*layer)) continue;
      const std::string node = text("{}{}", prefix, layer->id());
      print_line(text("{}{} {};", indent, node, look_of(*layer)));
      print_edges(*layer, prefix, indent);
      print_subgraphs(*layer, node, indent);
    }
    const std::vector<Port> inputs = model.inputs();
    const std::vector<Port> outputs = model.outputs();
    for (const FeedBack& link : model.feed_backs()) {
      print_line(text("{0}{1}{2} -> {1}{3} [label=\"state\", style=dashed, constraint=false];",
                      indent, prefix, outputs[find_port(outputs, link.output, "output")].layer_id,
                      inputs[find_port(inputs, link.input, "input")].layer_id));
    }
    return prefix;
  }

 private:
  static std::string look_of(const Layer& layer) {
    if (layer.type() == "Input" || layer.type() == "Output") {
      const TensorDescriptor& descriptor =
          layer.type() == "Input" ? layer.output().descriptor() : layer.input(0).descriptor();
      return text("[shape=ellipse, label={}]", dot_label({layer.name(), known_text(descriptor)}));
    }
    std::vector<std::string> lines{layer.type(), layer.name()};
    for (int i = 0; i < layer.input_count(); ++i) {
      const OutputSlot* source = layer.input(i).source();
      if (source == nullptr || is_drawn(source->layer())) continue;
      lines.push_back(text("{}: {}", i, io::describe(*source->layer().constant())));
    }
    return text("[label={}]", dot_label(lines));
  }

  static void print_edges(const Layer& layer, const std::string& prefix,
                          const std::string& indent) {
    for (int i = 0; i < layer.input_count(); ++i) {
      const OutputSlot* source = layer.input(i).source();
      if (source == nullptr || !is_drawn(source->layer())) continue;
      const bool is_port = source->layer().type() == "Input" || layer.type() == "Output";
      const std::string label = is_port ? "" : known_text(source->descriptor());
      print_line(text("{0}{1}{2} -> {1}{3}{4};", indent, prefix, source->layer().id(), layer.id(),
                      label.empty() ? "" : text(" [label={}]", dot_label({label}))));
    }
  }

  void print_subgraphs(const Layer& layer, const std::string& node, const std::string& indent) {
    for (const auto& [name, graph] : subgraphs_of(layer)) {
      print_line(text("{}subgraph cluster_{} {{", indent, graphs_));
      print_line(text("{}  label={};", indent, dot_label({layer.name(), name})));
      const std::string inner = print_graph(graph, indent + "  ");
      print_line(indent + '}');
      for (const Port& port : graph.outputs()) {
        print_line(text("{}{}{} -> {} [style=dotted];", indent, inner, port.layer_id, node));
      }
    }
  }

  int graphs_ = 0;
};

}  // namespace

void print_dot(const Model& model) {
  print_line("digraph model {");
  print_line("  node [shape=box, style=rounded, fontname=\"sans-serif\", fontsize=10];");
  print_line("  edge [fontname=\"sans-serif\", fontsize=8];");
  DotPrinter().print_graph(model, "  ");
  print_line("}");
}

}  // namespace hunch::cli
