#include "cli/import/options.h"

#include <algorithm>

#include "base/failure.h"
#include "cli/io/files.h"
#include "cli/io/ports.h"
#include "texture/image_shape.h"

namespace hunch::cli {
namespace {

std::vector<std::string> read_labels(std::string_view path) {
  const std::string content = io::read_text(path);
  std::string_view rest = content;
  std::vector<std::string> labels;
  while (!rest.empty()) {
    rest.remove_prefix(labels.emplace_back(rest.substr(0, rest.find_first_of("\r\n"))).size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
  }
  // A label that is only a space is a word of some vocabularies, and stays.
  constexpr std::string_view blanks = " \t";
  const auto is_blank = [&](const std::string& label) {
    return label.find_first_not_of(blanks) == std::string::npos;
  };
  while (!labels.empty() && is_blank(labels.back())) labels.pop_back();
  for (std::string& label : labels) {
    if (!is_blank(label)) label.erase(label.find_last_not_of(blanks) + 1);
  }
  if (labels.empty()) fail(ErrorCode::bad_format, "{}: it has no labels", path);
  // Settings take only UTF-8, but their own error would not name this file.
  if (!ImportSettings{.outputs = {{"", {.labels = labels}}}}.to_json()) {
    fail(ErrorCode::bad_format, "{}: it is not UTF-8; save it as that", path);
  }
  return labels;
}

/// The outputs as they will be, by name at least.
std::vector<Port> kept_outputs(const Model& model, const ImportSettings& settings) {
  if (settings.keep_outputs.empty()) return model.outputs();
  std::vector<Port> ports(settings.keep_outputs.size());
  for (size_t i = 0; i < ports.size(); ++i) ports[i].name = settings.keep_outputs[i];
  return ports;
}

/// Names may hold '=', so the inputs' names decide where the output's ends.
void add_feed_back(const std::string& word, std::span<const Port> inputs,
                   ImportSettings& settings) {
  for (size_t equals = word.find('='); equals != std::string::npos;
       equals = word.find('=', equals + 1)) {
    const std::string input = word.substr(equals + 1);
    if (std::ranges::count(inputs, input, &Port::name) == 0) continue;
    std::optional<FeedBackSettings>& link = settings.inputs[input].feed_back;
    if (!link) link.emplace();
    link->output = word.substr(0, equals);
    return;
  }
  fail(ErrorCode::invalid_argument,
       "--feed-back: expected OUTPUT=INPUT, found '{}'; the inputs are {}", word,
       io::describe(inputs));
}

std::vector<Port> chosen_images(const ImportCommand& command, std::span<const Port> inputs) {
  std::vector<Port> images;
  images.reserve(inputs.size());
  for (const std::string& name : command.images) {
    images.push_back(inputs[io::port_index(inputs, name, "input")]);
  }
  if (!images.empty() || (command.samples.image.empty() && !command.bake)) return images;
  const uint32_t pixel = 0;
  for (const Port& port : inputs) {
    if (guarded([&] { tensor_form({&pixel, 1, 1}, port.descriptor, {}); })) images.push_back(port);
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
    settings.inputs[name ? *name : inputs[io::only_input(inputs, "--shape")].name].shape = {
        shape.begin(), shape.end()};
  }
  for (const std::string& word : command.labels) {
    const std::vector<Port> outputs = kept_outputs(model, settings);
    const auto [port, path] = io::split_input_argument(outputs, word, "output");
    settings.outputs[outputs[port].name].labels = read_labels(read.emplace_back(path));
  }
  for (const std::string& word : command.feed_backs) add_feed_back(word, inputs, settings);
  for (const Port& port : chosen_images(command, inputs)) {
    InputSettings& input = settings.inputs[port.name];
    input.texture = with_arguments(input.texture.value_or(port.texture.value_or(TextureOptions())),
                                   command.samples.image);
    input.bake_normalization |= command.bake;
  }
}

}  // namespace hunch::cli
