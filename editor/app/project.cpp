#include "editor/app/project.h"

#include <algorithm>

#include "importer/src/importer_internal.h"
#include "internal.h"
#include "tools/io/amounts.h"
#include "tools/io/ports.h"
#include "tools/io/tensor_file.h"

namespace hunch::editor {
namespace {

void use_file(InputSource& source, std::string_view path) {
  source.kind = InputSource::Kind::file;
  source.path = path;
}

}  // namespace

struct Project::Loaded {
  std::string path;
  std::shared_ptr<const Outline> outline;
  std::shared_ptr<const SourceFile> source;
  ImportSettings on_disk;
  std::string unreadable;  // why those could not be read
  ImportSettings settings;
  std::string problem;  // why these could not be applied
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

bool Project::has_changed(Watched& file) {
  if (file.path.empty()) return false;
  const FileStamp now = stamp_of(to_path(file.path));
  return std::exchange(file.seen, now) == now && now != file.read;
}

bool Project::follow_files() {
  if (has_changed(model_file_) || std::ranges::count_if(source_files_, has_changed) > 0) {
    open(std::string(model_file_.path));
    return true;
  }
  const bool changed = std::ranges::count_if(input_files_, has_changed) > 0;
  if (changed) apply_inputs();
  return changed;
}

void Project::open(const std::string& path, std::vector<std::string> inputs,
                   const std::string& signature) {
  model_file_ = Watched{path};
  for (Watched& file : source_files_) file = Watched{file.path};
  files_.post(
      job_open, "Importing " + io::name_of(path),
      [this, path, inputs = std::move(inputs), signature, open_path = path_, edited = settings,
       saved = saved_settings_](EditorJob&) -> Jobs::Finish {
        Loaded loaded{.path = to_utf8(std::filesystem::absolute(to_path(path)).lexically_normal()),
                      .inputs = inputs};
        const Result<ImportSettings> on_disk = ImportSettings::load_for(path);
        if (on_disk) {
          loaded.on_disk = *on_disk;
        } else {
          loaded.problem = loaded.unreadable = on_disk.error().message;
        }
        // Settings that were edited here outlive a reload, unless their file has changed too.
        ImportSettings& chosen = loaded.settings;
        chosen = loaded.path == open_path && loaded.on_disk == saved ? edited : loaded.on_disk;
        if (!signature.empty()) chosen.signature = signature;
        const SourceFile& source =
            *(loaded.source = std::make_shared<const SourceFile>(path, chosen));
        if (!source.signature.empty() && chosen == ImportSettings()) {
          loaded.problem =
              text("{} has the signatures {}. This is the first; choose under Import settings.",
                   path, join(source.signatures));
        }
        if (!source.signature.empty()) chosen.signature = source.signature;
        Result<Model> shown = guarded([&] { return source.to_show(chosen); });
        if (!shown)
          loaded.problem = text("{}: its import settings: {}", path, shown.error().message);
        loaded.outline = with_context(path, [&] {
          return std::make_shared<Outline>(shown ? *std::move(shown) : source.model.clone());
        });
        return [this, loaded] { take(loaded); };
      },
      [this](const Error& failure) {
        error = failure.message;
        if (!path_.empty() && model_file_.path != path_) model_file_ = Watched{path_};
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
    using enum InputSource::Kind;
    next.push_back(
        {io::feeding_output(outline.model(), port) ? initial_state : random, next.size()});
    for (size_t i = 0; is_reload && i < sources.size(); ++i) {
      if (document.outline()->inputs[i].name == port.name) next.back() = sources[i];
    }
  }
  sources = std::move(next);
  values_.assign(sources.size(), {});

  source_ = std::move(loaded.source);
  settings = std::move(loaded.settings);
  saved_settings_ = std::move(loaded.on_disk);
  settings_error_ = loaded.unreadable;
  kept_textures_.clear();
  for (size_t i = 0; i < sources.size(); ++i) {
    kept_textures_.push_back(sources[i].texture = source_->texture_of(i, settings));
    values_[i].descriptor = outline.inputs[i].descriptor;
  }
  source_files_.clear();
  for (const std::string& file : std::span(source_->files).subspan(1))
    source_files_.push_back(Watched{file});
  if (!is_reload) {
    extents.clear();
    other_files_.clear();
  }

  const Status given = guarded([&] {
    for (const std::string& argument : loaded.inputs) {
      const io::InputArgument input = io::split_input_argument(outline.inputs, argument);
      use_file(sources[input.port], input.path);
    }
  });
  error = given ? loaded.problem : given.error().message;
  model_file_.path = path_ = loaded.path;
  for (const Kind kind : {job_drop, job_labels}) files_.cancel(kind);
  document.open(std::move(loaded.outline), is_reload);
  apply_inputs();
}

void Project::close() {
  for (const Kind kind : {job_open, job_drop, job_labels, job_inputs}) files_.cancel(kind);
  document.open(nullptr);
  path_.clear();
  error.clear();
  sources.clear();
  values_.clear();
  source_ = nullptr;
  model_file_ = {};
  source_files_.clear();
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
       outline = document.outline()](EditorJob&) mutable -> Jobs::Finish {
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

void Project::edit_input(size_t input, const std::function<void(InputSettings&)>& edit) {
  const auto entry = io::entry_for(settings.inputs, source_->inputs, input);
  InputSettings& edited = entry->second;
  edit(edited);
  if (std::ranges::count(edited.shape, -1) == std::ssize(edited.shape)) edited.shape.clear();
  if (edited == InputSettings()) settings.inputs.erase(entry);
}

bool Project::keep_textures() {
  bool is_baked = false;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].texture == kept_textures_[i]) continue;
    edit_input(i, [&](InputSettings& edited) {
      edited.texture = io::as_setting(sources[i].texture, source_->inputs[i]);
      is_baked |= edited.bake_normalization;
    });
    kept_textures_[i] = sources[i].texture = source_->texture_of(i, settings);
  }
  return is_baked;
}

void Project::apply_inputs() {
  if (!source_) return;
  if (keep_textures()) return reload();
  std::vector<InputSource> given = sources;
  for (size_t i = 0; i < given.size(); ++i) {
    edit_input(i, [&](const InputSettings& input) {
      if (input.bake_normalization) given[i].texture = without_normalization(given[i].texture);
    });
  }
  input_files_.clear();
  for (const InputSource& source : sources) {
    if (source.kind == InputSource::Kind::file) input_files_.push_back(Watched{source.path});
  }
  files_.post(
      job_inputs, "Reading inputs",
      [this, source = source_, chosen = settings, given,
       sizes = extents](EditorJob&) -> Jobs::Finish {
        return [this, values = make_inputs(source->to_feed(chosen), given, sizes)] {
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
          if (wrong != values.end()) document.notice = {wrong->error, Notice::Tone::bad};
          document.run();
        };
      },
      [this](const Error& failure) {
        document.set_inputs({});
        for (InputValue& value : values_) value.error = failure.message;
        document.notice = {failure.message, Notice::Tone::bad};
      });
}

void Project::set_run_settings(const RunSettings& chosen) {
  if (chosen == document.settings()) return;
  document.set_settings(chosen);
  document.run();
}

void Project::compare_with(const std::string& path) {
  // Saving over an earlier asset is what such a comparison often leads to.
  if (io::kind_of_file(path).group != FileKind::Group::asset) other_files_.push_back(path);
  const auto read = [path, own = source_->signature](const Model&) {
    const SharedBytes file = read_file(path);
    const std::vector<std::string> signatures = signatures_of(file.bytes);
    return import_with_settings(file.bytes, path,
                                {.signature = std::ranges::count(signatures, own) > 0 ? own : ""});
  };
  document.compare_with({io::name_of(path), document.settings().backend, read});
}

void Project::read_labels(size_t output, const std::string& path) {
  if (!source_ || output >= source_->outputs.size()) return;
  other_files_.push_back(path);
  files_.post(
      job_labels, "Reading " + io::name_of(path),
      [this, output, path, source = source_](EditorJob&) -> Jobs::Finish {
        const std::vector<std::string> labels = hunch::read_labels(path);
        with_context(path,
                     [&] { check_labels(source->model, source->outputs[output], labels.size()); });
        return [this, output, labels] {
          io::entry_for(settings.outputs, source_->outputs, output)->second.labels = labels;
          document.notice = {text("Read {}.", io::count_text(labels.size(), "label")),
                             Notice::Tone::good};
        };
      },
      document.reporter());
}

std::vector<std::string> Project::files_in_use() const {
  std::vector<std::string> files = other_files_;
  if (source_) files.insert(files.end(), source_->files.begin(), source_->files.end());
  for (const InputSource& source : sources) {
    if (source.kind == InputSource::Kind::file) files.push_back(source.path);
  }
  return files;
}

void Project::save_asset(const std::string& target) {
  if (keep_textures()) reload();
  const auto work = [this, target, source = path_, chosen = settings, saved = saved_settings_,
                     in_use = files_in_use()](EditorJob&) -> Jobs::Finish {
    const std::string settings_path = ImportSettings::path_for(source);
    io::refuse_to_replace(target, in_use);
    if (unwrap(ImportSettings::load_for(source)) != saved) {
      fail(ErrorCode::invalid_state, "{} has changed since it was read; reload the model first",
           settings_path);
    }
    // From the file, so that it is the asset that `hunch import` makes.
    const SharedBytes file = read_file(source);
    const Model model =
        with_context(source, [&] { return import_file(file.bytes, source, chosen, {}); });
    unwrap(unwrap(apply_settings(model, chosen)).save(target));
    std::string outcome = text("Saved {}, {}", target,
                               io::size_text(static_cast<size_t>(stamp_of(to_path(target)).first)));
    const Status kept = chosen == saved ? Status() : chosen.save(settings_path);
    if (!kept)
      fail(kept.error().code, "{}, but not its settings: {}", outcome, kept.error().message);
    if (chosen != saved) outcome += ", and its settings beside the model";
    return [this, source, chosen, outcome] {
      if (source == path_) {
        saved_settings_ = chosen;
        source_files_[0] = Watched{source_files_[0].path};
      }
      document.notice = {outcome + '.', Notice::Tone::good};
    };
  };
  if (files_.pending(job_save))
    return document.reporter()({ErrorCode::invalid_state, "An asset is being saved already."});
  files_.post(job_save, "Saving " + io::name_of(target), work, document.reporter());
}

void Project::write_file(const std::string& target,
                         std::function<std::vector<std::byte>()> encode) {
  // Each is a kind of its own, so that none cancels another.
  files_.post(
      job_first_write + writes_++, "Writing " + io::name_of(target),
      [this, target, encode = std::move(encode),
       in_use = files_in_use()](EditorJob&) -> Jobs::Finish {
        io::refuse_to_replace(target, in_use);
        write_file_atomically(target, encode());
        return [this, target] {
          document.notice = {text("Wrote {}.", target), Notice::Tone::good};
        };
      },
      document.reporter());
}

}  // namespace hunch::editor
