// The files behind a Document: the model, its inputs and its import settings. Has no ImGui.
//
// As with a Document, no call waits: files are read and written by jobs, which `update` finishes.
#pragma once

#include "editor/app/input_sources.h"
#include "editor/app/source.h"
#include "editor/document/document.h"
#include "hunch/import_settings.h"
#include "tools/io/files.h"

namespace hunch::editor {

class Project {
 public:
  explicit Project(const std::function<void()>& wake = {}) : document(wake), files_(wake) {}

  void update();
  std::optional<Activity> activity() const;

  /// Imports and runs a model. If that fails, the one that was open stays. `inputs` are
  /// [NAME=]FILE. A `signature` takes the place of the settings' own.
  void open(const std::string& path, std::vector<std::string> inputs = {},
            const std::string& signature = {});
  void reload();
  void close();
  /// Opens a model among them, or else gives each to the input that it fits.
  void drop(std::vector<std::string> paths);
  /// Reloads what has changed on disk, and has then stayed as it is since the previous call.
  /// Returns whether anything had.
  bool follow_files();

  /// Absolute; empty if no model is open.
  const std::string& path() const { return path_; }
  /// Null if no model is open.
  const SourceFile* source() const { return source_.get(); }
  /// Why the latest model, its settings or an input file did not open.
  std::string error;

  /// One for each input. Call `apply_inputs` after changing these two. Changed texture options
  /// become part of the settings.
  std::vector<InputSource> sources;
  io::NamedExtents extents;
  /// Makes the inputs, and runs on them.
  void apply_inputs();
  /// One for each input.
  const std::vector<InputValue>& values() const { return values_; }
  void set_run_settings(const RunSettings& chosen);

  /// Compares the model with another file, which gets the settings beside it.
  void compare_with(const std::string& path);

  ImportSettings settings;
  /// Calls `edit` with an input's settings, and then drops them if they say nothing.
  void edit_input(size_t input, const std::function<void(InputSettings&)>& edit);
  /// Gives an output the labels in a file. The document's notice says how it went.
  void read_labels(size_t output, const std::string& path);
  /// Why the settings beside the model could not be read. They are then never overwritten.
  const std::string& settings_error() const { return settings_error_; }
  /// Writes the asset, and the settings beside the model. The document's notice says how it went.
  void save_asset(const std::string& target);
  /// The files that the model and its inputs come from, which nothing here writes over.
  std::vector<std::string> files_in_use() const;
  /// `encode` is called by a job.
  void write_file(const std::string& target, std::function<std::vector<std::byte>()> encode);

  Document document;

 private:
  enum Kind { job_save, job_open, job_drop, job_labels, job_inputs, job_first_write };
  struct Watched {
    std::string path;
    FileStamp read = stamp_of(to_path(path));  // when it was last read
    FileStamp seen = read;                     // at the latest look
  };
  struct Loaded;

  static bool has_changed(Watched& file);
  void take(Loaded loaded);
  /// Stores changed texture options in the settings. Returns whether any such input is baked.
  bool keep_textures();

  std::string path_;
  std::shared_ptr<const SourceFile> source_;
  std::vector<InputValue> values_;
  std::vector<TextureOptions> kept_textures_;  // by input: what `settings` already give
  std::vector<std::string> other_files_;       // labels, and the model that it is compared with
  ImportSettings saved_settings_;
  std::string settings_error_;
  Watched model_file_;
  std::vector<Watched> source_files_;  // its settings, and then its external weights
  std::vector<Watched> input_files_;
  int writes_ = 0;
  Jobs files_;
};

}  // namespace hunch::editor
