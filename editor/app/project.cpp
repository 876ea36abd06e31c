#include "editor/app/project.h"

#include <algorithm>

#include "base/failure.h"
#include "cli/io/amounts.h"
#include "cli/io/files.h"
#include "cli/io/ports.h"
#include "cli/io/tensor_file.h"
#include "hunch/import.h"
#include "platform/file.h"
#include "platform/path.h"

namespace hunch::editor {
namespace {

/// Gives the source what the settings say about its ports, which changes none of its layers. What
/// does not apply is reported when the asset is saved.
void annotate(Model& model, const ImportSettings& settings) {
  for (const auto& [name, input] : settings.inputs) {
    if (input.texture) (void)model.set_input_texture(name, input.texture);
    if (input.feed_back) (void)model.feed_back(input.feed_back->output, name);
  }
  for (const auto& [name, output] : settings.outputs) {
    if (!output.labels.empty()) (void)model.set_labels(name, output.labels);
  }
}

InputSource default_source(const Model& model, const Port& input, size_t index) {
  const std::vector<FeedBack> state = model.feed_backs();
  const bool is_state = std::ranges::count(state, input.id, &FeedBack::input) > 0;
  return {.kind = is_state ? InputSource::Kind::initial_state : InputSource::Kind::random,
          .seed = index,
          .texture = input.texture.value_or(TextureOptions())};
}

void use_file(InputSource& source, std::string_view path) {
  source.kind = InputSource::Kind::file;
  source.path = path;
}

}  // namespace

struct Project::Loaded {
  std::string path;
  std::shared_ptr<const Outline> outline;
  Result<ImportSettings> settings;
  std::vector<std::string> inputs;
};

void Project::update() {
  files_.poll();
  document.update();
}

std::optional<Activity> Project::activity() const {
  std::optional<Activity> busy = files_.activity();
  return busy ? busy : document.activity();
}

Project::Watched Project::watch(const std::string& path) {
  std::error_code missing;
  const Stamp stamp{std::filesystem::file_size(to_path(path), missing),
                    modified_time(to_path(path), missing)};
  return {path, stamp, stamp};
}

bool Project::has_changed(Watched& file) {
  if (file.path.empty()) return false;
  const Stamp now = watch(file.path).seen;
  return std::exchange(file.seen, now) == now && now != file.read;
}

bool Project::follow_files() {
  if (has_changed(model_file_)) {
    open(std::string(model_file_.path));
    return true;
  }
  const bool changed = std::ranges::count_if(input_files_, has_changed) > 0;
  if (changed) apply_inputs();
  return changed;
}

void Project::open(const std::string& path, std::vector<std::string> inputs) {
  model_file_ = watch(path);
  files_.post(
      job_open, "Importing " + io::name_of(path),
      [this, path, inputs = std::move(inputs)](Job&) -> Jobs::Finish {
        Model model = unwrap(import_model(path, {.stand_ins = true}));
        Loaded loaded{to_utf8(std::filesystem::absolute(to_path(path)).lexically_normal()),
                      {},
                      ImportSettings::load_for(path),
                      inputs};
        if (loaded.settings) annotate(model, *loaded.settings);
        loaded.outline = with_context([&] { return path; },
                                      [&] { return std::make_shared<Outline>(std::move(model)); });
        return [this, loaded] { take(loaded); };
      },
      [this](const Error& failure) {
        error = failure.message;
        if (!path_.empty() && model_file_.path != path_) model_file_ = watch(path_);
      });
}

void Project::reload() {
  if (!path_.empty()) open(path_);
}

void Project::take(Loaded loaded) {
  const bool is_reload = loaded.path == path_;
  const Outline& outline = *loaded.outline;
  std::vector<InputSource> next;
  for (const Port& port : outline.inputs) {
    next.push_back(default_source(outline.model(), port, next.size()));
    for (size_t i = 0; is_reload && i < sources.size(); ++i) {
      if (document.outline()->inputs[i].name == port.name) next.back() = sources[i];
    }
  }
  sources = std::move(next);
  values_.assign(sources.size(), {});

  // Settings that were edited here outlive a reload, unless their file has changed too.
  const ImportSettings on_disk = loaded.settings ? *loaded.settings : ImportSettings();
  if (!is_reload || on_disk != saved_settings_) settings = saved_settings_ = on_disk;
  settings_error_ = loaded.settings ? "" : loaded.settings.error().message;
  if (!is_reload) extents = settings.dimensions;

  const Status given = guarded([&] {
    for (const std::string& argument : loaded.inputs) {
      const io::InputArgument input = io::split_input_argument(outline.inputs, argument);
      use_file(sources[input.port], input.path);
    }
  });
  error = given ? "" : given.error().message;
  model_file_.path = path_ = loaded.path;
  files_.cancel(job_drop);
  document.open(std::move(loaded.outline), is_reload);
  apply_inputs();
}

void Project::close() {
  for (const Kind kind : {job_open, job_drop, job_inputs}) files_.cancel(kind);
  document.open(nullptr);
  path_.clear();
  error.clear();
  sources.clear();
  values_.clear();
  model_file_ = {};
  input_files_.clear();
}

void Project::drop(std::vector<std::string> paths) {
  if (const auto model = std::ranges::find_if_not(paths, io::is_input_file); model != paths.end()) {
    return open(*model);
  }
  if (!document.outline()) {
    error = "Open a model first, and then drop its inputs.";
    return;
  }
  files_.post(
      job_drop, "Reading inputs",
      [this, paths = std::move(paths), next = sources,
       outline = document.outline()](Job&) mutable -> Jobs::Finish {
        for (const std::string& path : paths)
          use_file(next[input_for_file(path, outline->inputs, next)], path);
        return [this, next] {
          error.clear();
          sources = next;
          apply_inputs();
        };
      },
      [this](const Error& failure) { error = failure.message; });
}

void Project::apply_inputs() {
  input_files_.clear();
  for (const InputSource& source : sources) {
    if (source.kind == InputSource::Kind::file) input_files_.push_back(watch(source.path));
  }
  files_.post(
      job_inputs, "Reading inputs",
      [this, outline = document.outline(), given = sources, sizes = extents](Job&) -> Jobs::Finish {
        return [this, values = make_inputs(outline->model(), given, sizes)] {
          std::vector<Tensor> tensors;
          for (size_t i = 0; i < values.size(); ++i) {
            // The options of an image stay on show while they are wrong, so that they can be put
            // right.
            const bool was_image = values_[i].is_image && !values[i].error.empty();
            values_[i] = values[i];
            values_[i].is_image |= was_image;
            if (values[i].error.empty()) tensors.push_back(values[i].tensor);
          }
          const auto wrong =
              std::ranges::find_if(values, [](const InputValue& v) { return !v.error.empty(); });
          document.set_inputs(wrong == values.end() ? tensors : std::vector<Tensor>());
          if (wrong != values.end()) report({ErrorCode::invalid_argument, wrong->error});
          document.run();
        };
      },
      [this](const Error& failure) { report(failure); });
}

void Project::set_run_settings(const RunSettings& chosen) {
  if (chosen == document.settings()) return;
  document.set_settings(chosen);
  document.run();
}

void Project::save_asset(const std::string& target) {
  const auto work = [this, target, source = path_, chosen = settings,
                     saved = saved_settings_](Job&) -> Jobs::Finish {
    const std::string settings_path = ImportSettings::path_for(source);
    if (io::is_same_file(source, target) || io::is_same_file(settings_path, target)) {
      fail(ErrorCode::invalid_argument, "{} is what the asset is made from; choose another name",
           target);
    }
    if (unwrap(ImportSettings::load_for(source)) != saved) {
      fail(ErrorCode::invalid_state, "{} has changed since it was read; reload the model first",
           settings_path);
    }
    // From the file, so that it is the asset that `hunch import` makes.
    const Model model = unwrap(import_model(source, {.stand_ins = chosen.stand_ins}));
    unwrap(unwrap(apply_settings(model, chosen)).save(target));
    std::string outcome =
        text("Saved {}, {}", target,
             io::size_text(static_cast<size_t>(std::filesystem::file_size(to_path(target)))));
    const Status kept = chosen == saved ? Status() : chosen.save(settings_path);
    if (!kept)
      fail(kept.error().code, "{}, but not its settings: {}", outcome, kept.error().message);
    if (chosen != saved) outcome += ", and its settings beside the model";
    return [this, source, chosen, outcome] {
      if (source == path_) saved_settings_ = chosen;
      document.notice = {outcome + '.', Notice::Tone::good};
    };
  };
  if (files_.pending(job_save))
    return report({ErrorCode::invalid_state, "An asset is being saved already."});
  files_.post(job_save, "Saving " + io::name_of(target), work,
              [this](const Error& failure) { report(failure); });
}

void Project::write_file(const std::string& target,
                         std::function<std::vector<std::byte>()> encode) {
  // Each is a kind of its own, so that none cancels another.
  files_.post(
      job_first_write + writes_++, "Writing " + io::name_of(target),
      [this, target, encode = std::move(encode)](Job&) -> Jobs::Finish {
        write_file_atomically(target, encode());
        return [this, target] {
          document.notice = {text("Wrote {}.", target), Notice::Tone::good};
        };
      },
      [this](const Error& failure) { report(failure); });
}

}  // namespace hunch::editor
