// Imports one source, unless its asset is up to date.
#include "importer/src/importer_internal.h"
#include "internal.h"
#include "tools/command/import/build_files.h"
#include "tools/command/import/steps.h"
#include "tools/command/reports.h"
#include "tools/command/running.h"
#include "tools/command/terminal.h"
#include "tools/io/files.h"

namespace hunch::cli {
namespace {

/// Raise it when the same source and settings give another asset, so that none is up to date.
constexpr int importer_revision = 2;

/// The origin of the asset at `path`; 0 unless it is whole. A pipe is not read.
uint64_t origin_of(const std::string& path, const Limits& limits) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(to_path(path), ignored)) return 0;
  const Result<Model> asset = Model::load(path, {.limits = limits});
  return asset ? ModelAccess::notes(*asset).origin : 0;
}

class SourceImport {
 public:
  SourceImport(const ImportCommand& command, const ImportJob& job, std::vector<std::string>& read)
      : command_(command),
        job_(job),
        read_(read),
        settings_path_(command.settings.empty() ? ImportSettings::path_for(job.source)
                                                : command.settings) {}

  Imported run() {
    read_ = {job_.source, settings_path_};
    read_source();
    refuse_to_lose_files(command_, job_, read_);
    // Times would miss other options, and a source that is put back to an older version.
    const std::string recipe = text("{} {} {} {}", HUNCH_CLI_VERSION, importer_revision,
                                    join(hashes_), unwrap(settings_.to_json()));
    const uint64_t origin = asset_checksum(std::as_bytes(std::span(recipe)));
    Imported result;
    result.was_up_to_date = !command_.force && command_.samples.files.empty() &&
                            origin_of(job_.target, command_.limits) == origin;
    std::vector<std::byte> asset;
    if (!result.was_up_to_date) {
      asset = with_context(job_.source, [&] { return convert(origin, result.report); });
      io::write_with_folder(job_.target, asset);
    } else {
      remove_abandoned_files(job_.target);
    }
    if (command_.save_settings && settings_ != stored_) unwrap(settings_.save(settings_path_));
    if (!command_.embed.empty()) {
      // A target that was just written may be a pipe, which cannot be read back.
      const SharedBytes file = result.was_up_to_date ? read_file(job_.target, command_.limits)
                                                     : SharedBytes{asset, nullptr};
      const std::string source = embedding_source(command_.embed, file.bytes);
      io::write_with_folder(command_.embed, std::as_bytes(std::span(source)));
    }
    return result;
  }

 private:
  // Each file is hashed no later than it is used, so one that changes meanwhile is imported again.
  void read_source() {
    const SharedBytes file = read_file(job_.source, command_.limits);
    hashes_ = {asset_checksum(file.bytes)};
    const std::vector<std::string> external =
        weight_files_of(file.bytes, job_.source, command_.limits);
    read_.insert(read_.end(), external.begin(), external.end());
    const Limits for_weights{.file_bytes = command_.limits.memory_bytes};
    for (const std::string& path : external) {
      // If it cannot be read, the importer says which tensor needs it.
      const Result<uint64_t> hash =
          guarded([&] { return asset_checksum(read_file(path, for_weights).bytes); });
      hashes_.push_back(hash ? *hash : 0);
    }
    if (command_.settings.empty()) {
      stored_ = unwrap(ImportSettings::load_for(job_.source));
    } else if (!command_.save_settings || io::path_exists(settings_path_)) {
      stored_ = unwrap(ImportSettings::load(settings_path_));
    }
    const ImportOptions options{.stand_ins = command_.stand_ins,
                                .limits = command_.limits,
                                .signature = command_.signature,
                                .settings = stored_};
    settings_ = settings_for(file.bytes, job_.source, options);
    with_context(job_.source, [&] {
      source_ = import_file(file.bytes, job_.source, settings_, options);
      add_options(command_, source_, settings_, read_);
    });
  }

  std::vector<std::byte> convert(uint64_t origin, std::vector<std::string>& report) const {
    const auto make = [&](WeightFormat weights) {
      ImportSettings settings = settings_;
      settings.weights = weights;
      Model model = unwrap(apply_settings(source_, settings, command_.limits));
      ModelAccess::notes(model).origin = origin;
      return model;
    };
    const Model exact = make(WeightFormat::f32);
    std::vector<std::byte> bytes = unwrap(exact.serialize());
    std::string summary = text("{}, from {}; ", count_text(working_layers(exact).size(), "layer"),
                               working_layers(source_).size());
    std::optional<Model> small;
    if (settings_.weights == WeightFormat::f32) {
      summary += size_text(bytes.size());
    } else {
      const size_t before = bytes.size();
      bytes = unwrap(small.emplace(make(settings_.weights)).serialize());
      summary += text("{} with {} weights, {:.2f}x of {}, which saves {}", size_text(bytes.size()),
                      to_string(settings_.weights),
                      static_cast<double>(bytes.size()) / static_cast<double>(before),
                      size_text(before), size_text(before - std::min(before, bytes.size())));
    }
    if (!command_.samples.files.empty()) {
      refuse_to_lose_files(command_, job_, input_paths(exact.inputs(), command_.samples));
      report =
          describe_errors(exact, small ? *small : exact, command_.samples.files, command_.limits);
    }
    report.insert(report.begin(), summary);
    return bytes;
  }

  const ImportCommand& command_;
  const ImportJob& job_;
  std::vector<std::string>& read_;
  std::string settings_path_;
  std::vector<uint64_t> hashes_;
  ImportSettings stored_;
  ImportSettings settings_;
  Model source_;
};

}  // namespace

Imported import_one(const ImportCommand& command, const ImportJob& job,
                    std::vector<std::string>& read) {
  if (!job.problem.empty()) fail(ErrorCode::invalid_argument, "{}", job.problem);
  return SourceImport(command, job, read).run();
}

}  // namespace hunch::cli
