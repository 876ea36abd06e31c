#include <algorithm>

#include "editor/panels/panels.h"
#include "editor/panels/widgets.h"
#include "hunch/layer_types.h"
#include "tools/io/amounts.h"
#include "tools/io/elements.h"

namespace hunch::editor {
namespace {

constexpr float inspector_names = 0.36f;
constexpr float slot_names = 0.2f;
/// A Concat may have thousands of inputs.
constexpr int most_listed = 64;

std::string abridged(std::string value) {
  constexpr size_t longest = 400;
  if (value.size() > longest) value.replace(longest, std::string::npos, "...");
  return value;
}

std::string operand_name(std::span<const OperandInfo> operands, int index) {
  if (operands.empty()) return text("{}", index);
  const int last = static_cast<int>(operands.size()) - 1;
  const OperandInfo& operand = operands[static_cast<size_t>(std::min(index, last))];
  return operand.variadic ? text("{} {}", operand.name, index - last) : operand.name;
}

std::string quantization_text(const Quantization& how) {
  if (how.scales.size() > 1)
    return text("{} scales along axis {}", how.scales.size(), how.axis.value_or(0));
  return text("scale {:.5g}, zero point {}", how.scales[0],
              how.zero_points.empty() ? 0 : how.zero_points[0]);
}

void draw_detail(const std::string& words) {
  ui::same_line_if_fits(ui::width_of(words));
  ui::paragraph(words, theme::dim_text);
}

/// Draws a tensor's form in the latest run, and what the model declares if that says more.
void describe_tensor(const Document& document, const OutputSlot& tensor,
                     const TensorDescriptor& declared) {
  // The layout and the quantisation are details of their own, below.
  const std::string type_and_shape =
      to_string(TensorDescriptor(declared).set_layout(Layout::unspecified).set_quantization({}));
  const OutputSlot* own = document.outline()->match(tensor);
  const Sighting* seen = own && document.survey() ? document.survey()->find(*own) : nullptr;
  if (const Tensor* weight = tensor.layer().constant()) {
    std::string words = io::describe(*weight);
    for (int64_t i = 0; weight->count() <= 8 && i < weight->count(); ++i) {
      words += (i == 0 ? " = " : ", ") + io::element_text(*weight, i);
    }
    draw_detail(weight->count() <= 8
                    ? words
                    : text("{}, {}", words, io::size_text(weight->bytes().size())));
  } else if (seen && seen->captured.outcome == Captured::Outcome::computed) {
    draw_detail(io::describe(seen->form));
    if (declared.has_shape() && declared.fixed_shape() != seen->form.shape)
      draw_detail("declared " + type_and_shape);
    if (seen->statistics.nans > 0) ui::line(text("{} NaN", seen->statistics.nans), theme::error);
  } else if (declared.has_shape() || declared.data_type() != DataType::undefined) {
    draw_detail(type_and_shape);
  }
  if (declared.layout() != Layout::unspecified)
    draw_detail(declared.layout() == Layout::nchw ? "NCHW" : "NHWC");
  if (declared.target() != Target::unspecified)
    draw_detail(declared.target() == Target::gpu ? "for the GPU" : "for the CPU");
  if (!declared.quantization().scales.empty())
    draw_detail(quantization_text(declared.quantization()));
}

class LayerInspector {
 public:
  explicit LayerInspector(Document& document)
      : document_(document),
        selection_(document.selection()),
        layer_(selection_.optimized ? *selection_.optimized : *selection_.layer),
        type_(find_layer_type(layer_.type())) {}

  void draw() {
    ui::strong_line(operator_of(layer_));
    ui::observe("layer type", operator_of(layer_));
    ui::line_beside(layer_.name());
    ui::observe("layer name", layer_.name());
    if (selection_.optimized) ui::line_beside("optimised", theme::dim_text);
    draw_problem();
    draw_attributes();
    draw_inputs();
    draw_outputs();
    draw_steps();
    draw_absorbed();
  }

 private:
  /// Draws a link to a tensor of the same graph as the layer.
  void tensor_link(const OutputSlot& tensor) {
    if (!ui::link(title_of(tensor))) return;
    document_.select_any({selection_.optimized, &tensor.layer()}, tensor.index());
    document_.reveal();
  }

  void draw_problem() const {
    if (layer_.type() == "StandIn" && !document_.has_custom_layers()) {
      ui::paragraph("Hunch lacks this operator. A game can supply it as a custom layer.",
                    theme::warning);
      return;
    }
    const Survey* survey = document_.survey();
    if (survey && survey->first_failure && &survey->first_failure->layer() == selection_.layer &&
        !document_.run_error().empty()) {
      ui::paragraph(survey->find(*survey->first_failure)->captured.why, theme::error);
    } else if (survey && survey->first_nan && &survey->first_nan->layer() == selection_.layer) {
      ui::paragraph(survey->nan_verdict, theme::error);
    }
  }

  void draw_attributes() const {
    const auto is_default = [&](const AttributeInfo& info) {
      return info.default_value && !layer_.find_attribute(info.name);
    };
    const auto infos = type_ ? std::span(type_->attributes) : std::span<const AttributeInfo>();
    if (layer_.constant() ||
        (layer_.attributes().empty() && std::ranges::none_of(infos, is_default)))
      return;
    ui::heading("Attributes");
    ui::Form form("attributes", inspector_names);
    for (const auto& [name, value] : layer_.attributes())
      form.fact(name, abridged(to_string(value)));
    for (const AttributeInfo& info : infos) {
      if (is_default(info))
        form.fact(info.name, to_string(*info.default_value) + " (default)", theme::dim_text);
    }
  }

  void draw_inputs() {
    if (layer_.input_count() == 0) return;
    ui::heading("Inputs");
    ui::Form form("inputs", slot_names);
    for (int i = 0; i < std::min(layer_.input_count(), most_listed); ++i) {
      form.row(type_ ? operand_name(type_->inputs, i) : "value");
      if (const OutputSlot* source = layer_.input(i).source()) {
        tensor_link(*source);
        describe_tensor(document_, *source, layer_.input(i).descriptor());
      } else {
        ui::line("left out", theme::dim_text);
      }
    }
    if (layer_.input_count() > most_listed)
      form.fact("", text("and {} more", layer_.input_count() - most_listed));
  }

  void draw_outputs() {
    if (layer_.output_count() == 0) return;
    ui::heading("Outputs");
    ui::Form form("outputs", slot_names);
    for (int i = 0; i < std::min(layer_.output_count(), most_listed); ++i) {
      const OutputSlot& tensor = layer_.output(i);
      form.row(type_ ? operand_name(type_->outputs, i) : "value");
      tensor_link(tensor);
      describe_tensor(document_, tensor, tensor.descriptor());
      const auto readers = tensor.readers();
      for (size_t k = 0; k < std::min<size_t>(readers.size(), 8); ++k) {
        form.row(k == 0 ? "read by" : "");
        const Layer& reader = readers[k]->layer();
        if (ui::link(title_of(reader))) document_.select_any({selection_.optimized, &reader}, 0);
      }
    }
    if (layer_.output_count() > most_listed)
      form.fact("", text("and {} more", layer_.output_count() - most_listed));
  }

  void draw_steps() {
    if (!document_.timings() || !selection_.layer || !does_work(layer_) || layer_.type() == "If")
      return;
    const Timings& timings = *document_.timings();
    std::vector<size_t> steps;
    for (auto [at, end] = timings.steps_of_layer.equal_range(selection_.layer); at != end; ++at) {
      steps.push_back(at->second);
    }
    std::ranges::sort(steps);
    ui::heading("Run");
    if (steps.empty()) {
      return ui::paragraph(
          "It has no step of its own: it is a view, is computed in advance, or is not needed.",
          theme::dim_text);
    }
    ui::Form form("steps", inspector_names);
    for (const size_t index : std::span(steps).first(std::min<size_t>(steps.size(), most_listed))) {
      const StepTiming& timing = timings.steps[index];
      form.fact("Kernel", text("{}, on {}", timing.step.kernel, to_string(timing.step.backend)));
      form.fact("Time",
                text("{}, {:.1f}% of the run", io::time_text(timing.median), timing.share * 100));
      if (timing.multiply_adds > 0)
        form.fact("Multiply-adds", io::amount_text(timing.multiply_adds));
      if (timing.nearness() > 0) {
        form.fact("Near limit",
                  text("{:.0f}%, bound by {}", timing.nearness() * 100, timing.limit.bound()));
      }
      for (bool first = true; const Layer* other : timing.layers) {
        if (other == selection_.layer) continue;
        form.row(std::exchange(first, false) ? "Fused with" : "");
        if (ui::link(title_of(*other))) document_.select({other});
      }
    }
  }

  void draw_absorbed() const {
    if (layer_.absorbed().empty()) return;
    ui::heading("Does the work of");
    for (const std::string& name :
         layer_.absorbed().first(std::min<size_t>(layer_.absorbed().size(), most_listed))) {
      ui::line(name);
      if (const Layer* source = document_.outline()->find_layer(name)) ui::tip(source->type());
    }
  }

  Document& document_;
  const Selection selection_;
  const Layer& layer_;
  const LayerTypeInfo* type_;
};

void draw_ports(Document& document, const char* title, const std::vector<Port>& ports) {
  if (ports.empty()) return;
  ui::heading(title);
  for (const Port& port : ports) {
    if (ui::link(port.name)) {
      document.select({&document.outline()->layer_of(port)});
      document.reveal();
    }
    draw_detail(to_string(port.descriptor));
  }
}

}  // namespace

void draw_layer_inspector(Document& document) {
  if (!document.selection().layer && !document.selection().optimized) {
    return ui::placeholder("Select a layer in the graph.");
  }
  LayerInspector(document).draw();
}

void draw_model_inspector(Document& document) {
  const Outline& outline = *document.outline();
  const Model& model = outline.model();
  {
    ui::Form form("sizes", inspector_names);
    if (!model.name().empty()) form.fact("Name", abridged(model.name()));
    form.fact("Layers", text("{}", outline.working_layers));
    form.fact("Weights",
              text("{} values, {}", io::amount_text(static_cast<double>(outline.weight_count)),
                   io::size_text(outline.weight_bytes)));
    if (const std::shared_ptr<const Timings>& timings = document.timings()) {
      form.fact("Multiply-adds", io::amount_text(timings->multiply_adds));
      form.fact("Arena", io::size_text(timings->stats.arena_bytes));
      form.fact("Run", text("{} in {}", io::time_text(timings->median),
                            io::count_text(timings->steps.size(), "step")));
    }
  }
  draw_ports(document, "Inputs", outline.inputs);
  draw_ports(document, "Outputs", outline.outputs);
  if (!model.metadata().empty()) {
    ui::heading("Metadata");
    ui::Form form("metadata", inspector_names);
    for (const auto& [key, value] : model.metadata()) form.fact(key, abridged(value));
  }
  ui::heading("Operators");
  ui::Form form("operators", 0.7f);
  for (const auto& [type, count] : outline.operator_counts) form.fact(type, text("{}", count));
}

}  // namespace hunch::editor
