#include "editor/app/source.h"

#include "importer/src/importer_internal.h"
#include "internal.h"
#include "tools/io/ports.h"

namespace hunch::editor {

SourceFile::SourceFile(const std::string& path, const ImportSettings& settings) {
  const SharedBytes file = read_file(path);
  with_context(path, [&] {
    signatures = signatures_of(file.bytes);
    ImportSettings chosen = settings;
    chosen.stand_ins = true;
    if (signatures.size() > 1) {
      if (chosen.signature.empty()) chosen.signature = signatures[0];
      signature = chosen.signature;
    }
    model = import_file(file.bytes, path, chosen, {});
  });
  inputs = model.inputs();
  outputs = model.outputs();
  files = files_of_source(path);
}

/// Leaves out what concerns tensors that only `keep_outputs` makes outputs.
Model SourceFile::with_own_outputs(ImportSettings settings) const {
  const auto is_exposed = [&](const std::string& name) {
    const auto is_new_name = [&](const auto& entry) {
      return entry.second.name == name && try_find_port(outputs, entry.first);
    };
    return !settings.keep_outputs.empty() && !try_find_port(outputs, name) &&
           std::ranges::none_of(settings.outputs, is_new_name);
  };
  for (auto& [name, input] : settings.inputs) {
    if (input.feed_back && is_exposed(input.feed_back->output)) input.feed_back.reset();
  }
  std::erase_if(settings.outputs, [&](const auto& entry) { return is_exposed(entry.first); });
  settings.keep_outputs.clear();
  Model edited = model.clone();
  edit_model(edited, settings, {});
  return edited;
}

Model SourceFile::to_show(ImportSettings settings) const {
  settings.dimensions.clear();
  for (auto& [name, input] : settings.inputs) {
    input.shape.clear();
    // An initial value may suit only the fixed dimensions. `to_feed` has it.
    if (input.feed_back) input.feed_back = {input.feed_back->output};
  }
  return with_own_outputs(std::move(settings));
}

Model SourceFile::to_feed(ImportSettings settings) const {
  for (auto& [name, input] : settings.inputs) {
    input.texture.reset();
    input.bake_normalization = false;
  }
  for (auto& [name, output] : settings.outputs) output = {.name = output.name};
  Model fed = with_own_outputs(std::move(settings));
  for (const Port& input : inputs) unwrap(fed.set_input_texture(input.id, std::nullopt));
  return fed;
}

TextureOptions SourceFile::texture_of(size_t input, ImportSettings settings) const {
  const InputSettings& chosen = io::entry_for(settings.inputs, inputs, input)->second;
  return settle_texture(inputs[input], chosen.texture.value_or(TextureOptions()));
}

}  // namespace hunch::editor
