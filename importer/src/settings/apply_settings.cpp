// The edits that ImportSettings ask for.
#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "graph/notes.h"
#include "hunch/eager.h"
#include "hunch/edit.h"
#include "import_budget.h"
#include "settings/weights.h"
#include "texture/image_shape.h"

namespace hunch {
namespace {

Port input_named(const Model& model, const std::string& name) {
  const std::vector<Port> ports = model.inputs();
  return ports[find_port(ports, name, "input")];
}

/// Throws if `type` cannot hold one of the values.
Tensor tensor_of(std::span<const float> values, const Shape& shape, DataType type) {
  const auto cast = [](const TensorView& from, DataType to) {
    return unwrap(execute_layer(Context(), "Cast", {from}, {{"to", static_cast<int64_t>(to)}},
                                {.backend = Backend::reference}))
        .at(0);
  };
  const Tensor tensor = cast({values.data(), shape}, type);
  if (!is_floating_point(type) &&
      !std::ranges::equal(cast(tensor, DataType::float32).as<float>(), values)) {
    fail(ErrorCode::invalid_argument, "its values do not all fit {}", to_string(type));
  }
  return tensor;
}

void fix_shape(Model& model, const std::string& name, const std::vector<int64_t>& extents) {
  const Port port = input_named(model, name);
  const auto refuse = [&] {
    fail(ErrorCode::invalid_argument, "it is {}, and cannot have the shape [{}]",
         to_string(port.descriptor), join(extents));
  };
  TensorDescriptor fixed = port.descriptor;
  std::vector<Dimension> shape =
      fixed.has_shape() ? fixed.shape() : std::vector<Dimension>(extents.size());
  if (shape.size() != extents.size() || extents.size() > max_rank) refuse();
  model.find_layer(port.layer_id)->output().set_descriptor(fixed.set_shape(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (extents[axis] == Dimension::dynamic || extents[axis] == shape[axis].extent) continue;
    if (extents[axis] < 0 || !shape[axis].is_dynamic()) refuse();
    unwrap(set_dimension(model, port.id, static_cast<int>(axis), extents[axis]));
  }
}

/// Feeds the input's readers with `type`(input, values), unless all values are `neutral`. They run
/// along the image's channels.
void add_per_channel(Model& model, OutputSlot*& tail, const Port& port, const char* type,
                     std::span<const float> values, float neutral, Layout layout) {
  const auto all_are = [&](float value) {
    return std::ranges::count(values, value) == std::ssize(values);
  };
  if (all_are(neutral)) return;
  const int64_t channels = std::ssize(values);
  Shape shape = layout == Layout::nchw ? Shape{channels, 1, 1} : Shape{channels};
  if (all_are(values[0])) {
    shape = {};
    values = values.first(1);
  }
  const std::string name = text("{}/normalize/{}", port.name, type);
  OutputSlot& operand =
      model.add_constant({}, tensor_of(values, shape, port.descriptor.data_type()));
  Layer& layer = *unwrap(model.add_layer(type, name, {nullptr, &operand}));
  unwrap(tail->move_readers_to(layer.output()));
  unwrap(tail->connect(layer.input(0)));
  tail = &layer.output();
}

void bake_normalization(Model& model, const std::string& name) {
  const Port port = input_named(model, name);
  if (!port.texture) fail(ErrorCode::invalid_argument, "it has no texture options to bake");
  if (!is_floating_point(port.descriptor.data_type())) {
    fail(ErrorCode::invalid_argument, "it is {}, and normalisation can be baked only into floats",
         to_string(port.descriptor));
  }
  TextureOptions options = *port.texture;
  const uint32_t pixel = 0;
  const TensorForm form = tensor_form({&pixel, 1, 1}, port.descriptor, options);
  const auto channels =
      static_cast<size_t>(require_image_shape(form.type, form.shape, form.layout).channels);
  std::vector<float> gains(channels);
  std::vector<float> offsets(channels);
  for (size_t c = 0; c < channels; ++c) {
    gains[c] = (options.scale != 0 ? options.scale : 1) / options.deviation[c];
    offsets[c] = -options.mean[c] / options.deviation[c];
    if (std::isfinite(gains[c]) && std::isfinite(offsets[c])) continue;
    fail(ErrorCode::invalid_argument, "channel {} has the deviation {}", c, options.deviation[c]);
  }
  OutputSlot* tail = &model.find_layer(port.layer_id)->output();
  add_per_channel(model, tail, port, "Mul", gains, 1, form.layout);
  add_per_channel(model, tail, port, "Add", offsets, 0, form.layout);

  // The new layers have settled what the input's shape may have left open.
  if (expected_layout(port.descriptor, options) != form.layout) options.layout = form.layout;
  const TextureOptions plain;
  options.scale = plain.scale;
  options.mean = plain.mean;
  options.deviation = plain.deviation;
  unwrap(model.set_input_texture(port.id, options));
}

Tensor initial_value(const Port& input, const FeedBackSettings& settings, ImportBudget& budget) {
  if (!settings.shape && settings.values.empty()) return {};
  const Shape shape = settings.shape ? Shape(*settings.shape) : default_state_shape(input);
  const DataType type = input.descriptor.data_type();
  budget.spend_on_tensor(size_of(type) > sizeof(float) ? type : DataType::float32, shape);
  Tensor floats = unwrap(Tensor::zeros(DataType::float32, shape));
  const std::span<float> values = floats.as_mutable<float>();
  if (settings.values.size() == 1) {
    std::ranges::fill(values, settings.values[0]);
  } else if (settings.values.empty() || settings.values.size() == values.size()) {
    std::ranges::copy(settings.values, values.begin());
  } else {
    fail(ErrorCode::invalid_argument, "an initial value of {} needs 1 or {} values, but has {}",
         to_string(shape), values.size(), settings.values.size());
  }
  return type == DataType::undefined ? floats : tensor_of(values, shape, type);
}

void apply_to_input(Model& model, const std::string& name, const InputSettings& settings,
                    ImportBudget& budget) {
  if (!settings.shape.empty()) fix_shape(model, name, settings.shape);
  if (settings.texture) {
    const uint32_t pixel = 0;
    tensor_form({&pixel, 1, 1}, input_named(model, name).descriptor, *settings.texture);
    unwrap(model.set_input_texture(name, settings.texture));
  }
  if (settings.bake_normalization) bake_normalization(model, name);
  if (settings.feed_back) {
    unwrap(model.feed_back(settings.feed_back->output, name,
                           initial_value(input_named(model, name), *settings.feed_back, budget)));
  }
}

/// Also keeps the outputs that feed an input on which the kept ones depend.
Model keep_outputs(const Model& model, std::vector<std::string> names) {
  const std::vector<Port> outputs = model.outputs();
  while (true) {
    Model part = unwrap(cut_model(model, {.outputs = names}));
    const std::vector<Port> inputs = part.inputs();
    const size_t count = names.size();
    for (const FeedBack& link : model.feed_backs()) {
      const std::string& name = outputs[find_port(outputs, link.output, "output")].name;
      if (std::ranges::count(inputs, link.input, &Port::id) > 0 &&
          std::ranges::count(names, name) == 0) {
        names.push_back(name);
      }
    }
    if (names.size() == count) return part;
  }
}

}  // namespace

Result<Model> apply_settings(const Model& source, const ImportSettings& settings,
                             const Limits& limits) {
  return guarded([&] {
    Model model = source.clone();
    for (const auto& [key, value] : settings.metadata) model.metadata()[key] = value;
    for (const auto& [name, extent] : settings.dimensions)
      unwrap(fix_dimension(model, name, extent));
    for (const std::string& name : settings.keep_outputs) {
      if (std::ranges::count(model.outputs(), name, &Port::name) == 0)
        unwrap(expose_tensor(model, name));
    }
    ImportBudget budget(limits);
    for (const auto& input : settings.inputs) {
      input_named(model, input.first);
      with_context([&] { return text("input '{}'", input.first); },
                   [&] { apply_to_input(model, input.first, input.second, budget); });
    }
    for (const auto& [name, output] : settings.outputs) {
      const std::vector<Port> ports = model.outputs();
      const BindingId id = ports[find_port(ports, name, "output")].id;
      if (!output.labels.empty()) unwrap(model.set_labels(id, output.labels));
      if (output.texture) unwrap(model.set_output_texture(id, output.texture));
    }
    if (!settings.keep_outputs.empty()) model = keep_outputs(model, settings.keep_outputs);
    optimize_and_convert_weights(model, settings.weights, limits);
    return model;
  });
}

}  // namespace hunch
