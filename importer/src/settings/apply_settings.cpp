// The edits that ImportSettings ask for.
#include "settings/apply_settings.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "hunch/eager.h"
#include "hunch/edit.h"
#include "import_budget.h"
#include "internal.h"

namespace hunch {
namespace {

/// What the model calls an output that the settings name by its name, its tensor or its new name.
/// Any other name is returned as it is.
std::string source_name(const Model& model, const ImportSettings& settings,
                        const std::string& name) {
  const std::vector<Port> ports = model.outputs();
  if (const std::optional<size_t> found = try_find_port(ports, name)) return ports[*found].name;
  for (const auto& [key, output] : settings.outputs) {
    if (output.name.empty() || output.name != name) continue;
    const std::optional<size_t> found = try_find_port(ports, key);
    return found ? ports[*found].name : key;
  }
  return name;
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
  const Port port = port_of(model.inputs(), name, "input");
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
  const Port port = port_of(model.inputs(), name, "input");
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
  unwrap(model.set_input_texture(port.id, without_normalization(options)));
}

Tensor initial_value(const Model& model, const Port& input, BindingId output,
                     const FeedBackSettings& settings, ImportBudget& budget) {
  if (!settings.shape && settings.values.empty()) return {};
  const Shape shape =
      settings.shape ? Shape(*settings.shape) : default_state_shape(model, {output, input.id});
  const DataType type = input.descriptor.data_type();
  budget.spend_on_tensor(size_of(type) > sizeof(float) ? type : DataType::float32, shape);
  if (settings.values.empty() && input.descriptor.is_quantized()) {
    return real_zeros(input.descriptor, shape);
  }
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

void apply_to_input(Model& model, const std::string& name, const ImportSettings& all,
                    ImportBudget& budget) {
  const InputSettings& settings = all.inputs.at(name);
  if (!settings.shape.empty()) fix_shape(model, name, settings.shape);
  const Port port = port_of(model.inputs(), name, "input");
  if (settings.texture) {
    const TextureOptions options = settle_texture(port, *settings.texture);
    const uint32_t pixel = 0;
    tensor_form({&pixel, 1, 1}, port.descriptor, options);
    unwrap(model.set_input_texture(port.id, options));
  }
  if (settings.bake_normalization) bake_normalization(model, name);
  if (settings.feed_back) {
    const std::string source = source_name(model, all, settings.feed_back->output);
    const BindingId output = port_of(model.outputs(), source, "output").id;
    unwrap(model.feed_back(output, port.id,
                           initial_value(model, port, output, *settings.feed_back, budget)));
  }
}

/// The ports that get another name, and that name.
using NewNames = std::map<BindingId, std::string>;

/// Throws for a key that names no port, or the same port as another key.
template <class Settings>
NewNames find_new_names(const std::vector<Port>& ports,
                        const std::map<std::string, Settings>& settings, const char* kind) {
  std::map<BindingId, std::string> keys;
  NewNames names;
  for (const auto& [key, entry] : settings) {
    const Port& port = ports[find_port(ports, key, kind)];
    if (const auto [other, is_new] = keys.emplace(port.id, key); !is_new) {
      fail(ErrorCode::invalid_argument, "the settings of '{}' and '{}' are for the same {}",
           other->second, key, kind);
    }
    if (!entry.name.empty() && entry.name != port.name) names[port.id] = entry.name;
  }
  return names;
}

/// Renames all at once, so that two ports can swap their names.
void rename_ports(Model& model, const std::vector<Port>& ports, const NewNames& names,
                  const char* kind) {
  std::set<std::string> taken;
  for (const Port& port : ports) {
    const auto found = names.find(port.id);
    const std::string& name = found != names.end() ? found->second : port.name;
    require_argument(taken.insert(name).second, "the settings give two {}s the name '{}'", kind,
                     name);
    if (found != names.end()) set_port_name(model, port, name);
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

void edit_model(Model& model, const ImportSettings& settings, const Limits& limits) {
  for (const auto& [key, value] : settings.metadata) model.metadata()[key] = value;
  for (const auto& [name, extent] : settings.dimensions) unwrap(fix_dimension(model, name, extent));
  std::vector<std::string> kept;
  for (const std::string& given : settings.keep_outputs) {
    const std::string& name = kept.emplace_back(source_name(model, settings, given));
    if (!try_find_port(model.outputs(), name)) unwrap(expose_tensor(model, name));
  }
  const NewNames input_names = find_new_names(model.inputs(), settings.inputs, "input");
  const NewNames output_names = find_new_names(model.outputs(), settings.outputs, "output");
  ImportBudget budget(limits);
  for (const auto& input : settings.inputs) {
    with_context([&] { return text("input '{}'", input.first); },
                 [&] { apply_to_input(model, input.first, settings, budget); });
  }
  for (const auto& [name, output] : settings.outputs) {
    const Port port = port_of(model.outputs(), name, "output");
    if (!output.labels.empty()) unwrap(model.set_labels(port.id, output.labels));
    if (output.texture)
      unwrap(model.set_output_texture(port.id, settle_texture(port, *output.texture)));
  }
  if (!kept.empty()) model = keep_outputs(model, kept);
  rename_ports(model, model.inputs(), input_names, "input");
  rename_ports(model, model.outputs(), output_names, "output");
}

}  // namespace hunch
