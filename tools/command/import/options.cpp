// Turns the options of `hunch import` into settings.
#include <algorithm>

#include "importer/src/importer_internal.h"
#include "internal.h"
#include "tools/command/import/steps.h"
#include "tools/io/ports.h"

namespace hunch::cli {
namespace {

/// The outputs as they will be, by name at least.
std::vector<Port> kept_outputs(const Model& model, const ImportSettings& settings) {
  if (settings.keep_outputs.empty()) return model.outputs();
  const std::vector<Port> own = model.outputs();
  std::vector<Port> ports;
  for (const std::string& kept : settings.keep_outputs) {
    const auto renamed = std::ranges::find(settings.outputs, kept,
                                           [](const auto& entry) { return entry.second.name; });
    const bool is_new_name = renamed != settings.outputs.end() && !try_find_port(own, kept);
    const std::string& name = is_new_name ? renamed->first : kept;
    const std::optional<size_t> found = try_find_port(own, name);
    ports.push_back(found ? own[*found] : Port{.name = name});
  }
  return ports;
}

/// Names may hold '=', so the inputs' names decide where the output's ends.
void add_feed_back(const std::string& word, std::span<const Port> inputs,
                   ImportSettings& settings) {
  for (size_t equals = word.find('='); equals != std::string::npos;
       equals = word.find('=', equals + 1)) {
    const std::optional<size_t> input = try_find_port(inputs, word.substr(equals + 1));
    if (!input) continue;
    auto& link = io::entry_for(settings.inputs, inputs, *input)->second.feed_back;
    if (!link) link.emplace();
    link->output = word.substr(0, equals);
    return;
  }
  fail(ErrorCode::invalid_argument,
       "--feed-back: expected OUTPUT=INPUT, found '{}'; the inputs are {}", word,
       io::describe(inputs));
}

std::vector<size_t> chosen_images(const ImportCommand& command, std::span<const Port> inputs) {
  std::vector<size_t> images;
  images.reserve(inputs.size());
  for (const std::string& name : command.images) {
    images.push_back(io::port_index(inputs, name, "input"));
  }
  if (!images.empty() || (command.samples.image.empty() && !command.bake)) return images;
  const uint32_t pixel = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (guarded([&] { tensor_form({&pixel, 1, 1}, inputs[i].descriptor, {}); }))
      images.push_back(i);
  }
  if (images.size() == 1) return images;
  fail(ErrorCode::invalid_argument,
       "say with --image NAME which input the image options are for: {}", io::describe(inputs));
}

}  // namespace

void add_options(const ImportCommand& command, const Model& model, ImportSettings& settings,
                 std::vector<std::string>& read) {
  const std::vector<Port> inputs = model.inputs();
  settings.weights = command.weights.value_or(settings.weights);
  for (const auto& [name, extent] : command.dimensions) settings.dimensions[name] = extent;
  for (const auto& [key, value] : command.metadata) settings.metadata[key] = value;
  if (!command.keep_outputs.empty()) settings.keep_outputs = command.keep_outputs;
  for (const auto& [name, shape] : command.shapes) {
    const size_t input =
        name ? io::port_index(inputs, *name, "input") : io::only_input(inputs, "--shape");
    io::entry_for(settings.inputs, inputs, input)->second.shape = {shape.begin(), shape.end()};
  }
  for (const std::string& word : command.labels) {
    const std::vector<Port> outputs = kept_outputs(model, settings);
    const auto [port, path] = io::split_input_argument(outputs, word, "output");
    io::entry_for(settings.outputs, outputs, port)->second.labels =
        read_labels(read.emplace_back(path));
  }
  for (const std::string& word : command.feed_backs) add_feed_back(word, inputs, settings);
  for (const size_t image : chosen_images(command, inputs)) {
    const Port& port = inputs[image];
    InputSettings& input = io::entry_for(settings.inputs, inputs, image)->second;
    const TextureOptions stored = settle_texture(port, input.texture.value_or(TextureOptions()));
    const TextureOptions changed = with_arguments(stored, command.samples.image);
    if (changed != stored || !input.texture) input.texture = io::as_setting(changed, port);
    input.bake_normalization |= command.bake;
  }
}

}  // namespace hunch::cli
