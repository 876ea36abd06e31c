// hunch import. It reports on standard error, since the asset may be going to standard output.
#include <thread>

#include "internal.h"
#include "tools/command/import/build_files.h"
#include "tools/command/import/steps.h"
#include "tools/command/terminal.h"
#include "tools/io/files.h"

namespace hunch::cli {
namespace {

constexpr std::chrono::milliseconds watch_interval{200};

class ImportRun {
 public:
  explicit ImportRun(const ImportCommand& command) : command_(command) {}

  /// False if one failed.
  bool import_all(const std::vector<ImportJob>& jobs) {
    std::vector<std::string> failures;
    size_t skipped = 0;
    for (size_t i = 0; i < jobs.size(); ++i) {
      const std::string step = jobs.size() > 1 ? text("[{}/{}] ", i + 1, jobs.size()) : "";
      const Result<Imported> imported = import_and_remember(jobs[i]);
      if (!imported) {
        failures.push_back(imported.error().message);
        if (jobs.size() > 1) print_line(text("{}{}: failed", step, jobs[i].source), stderr);
        continue;
      }
      skipped += imported->was_up_to_date ? 1 : 0;
      const std::vector<std::string>& lines = imported->report;
      print_line(text("{}{} -> {}: {}", step, jobs[i].source, jobs[i].target,
                      imported->was_up_to_date ? "up to date" : lines[0]),
                 stderr);
      for (size_t line = 1; line < lines.size(); ++line) print_line("  " + lines[line], stderr);
    }
    for (const std::string& failure : failures) print_error(failure);
    if (jobs.size() > 1) {
      print_line(text("{} imported, {} up to date, {} failed",
                      jobs.size() - skipped - failures.size(), skipped, failures.size()),
                 stderr);
    }
    if (failures.empty() && !command_.depfile.empty()) write_depfile();
    return failures.empty();
  }

  /// Imports a source once its files have changed, and have then stayed as they are for one
  /// interval.
  [[noreturn]] void watch() {
    print_line("Watching for changes; Ctrl+C stops.", stderr);
    while (true) {
      std::this_thread::sleep_for(watch_interval);
      std::vector<ImportJob> due;
      for (const ImportJob& job : find_jobs(command_)) {
        SourceHistory& known = known_[job.source];
        const Stamps now = stamps_of(job, known.read);
        const bool is_stale = now != known.imported || job.problem != known.job.problem ||
                              (known.has_asset && !io::path_exists(job.target));
        if (std::exchange(known.seen, now) == now && is_stale) due.push_back(job);
      }
      if (!due.empty()) import_all(due);
    }
  }

 private:
  using Stamps = std::map<std::string, FileStamp>;
  struct SourceHistory {
    ImportJob job;
    std::vector<std::string> read;
    bool has_asset = false;
    Stamps imported;  // at the latest try
    Stamps seen;      // at the latest look
  };

  static Stamps stamps_of(const ImportJob& job, const std::vector<std::string>& read) {
    Stamps stamps{{job.source, stamp_of(to_path(job.source))}};
    for (const std::string& path : read) stamps[path] = stamp_of(to_path(path));
    return stamps;
  }

  Result<Imported> import_and_remember(const ImportJob& job) {
    SourceHistory& known = known_[job.source];
    known.job = job;
    const Stamps before = stamps_of(job, known.read);
    const auto start = std::filesystem::file_time_type::clock::now();
    Result<Imported> imported = guarded([&] { return import_one(command_, job, known.read); });
    known.has_asset = imported.ok();
    // What changed during the import must still count as changed.
    known.imported = stamps_of(job, known.read);
    for (auto& [path, stamp] : known.imported) {
      if (before.contains(path)) {
        stamp = before.at(path);
      } else if (stamp.second >= start) {
        stamp = {};
      }
    }
    return imported;
  }

  void write_depfile() const {
    std::string rules;
    for (const auto& [source, known] : known_) {
      std::vector<std::string> read = known.read;
      std::erase_if(read, [](const std::string& path) { return !io::path_exists(path); });
      if (known.has_asset) rules += dependency_rule(known.job.target, read);
    }
    io::write_with_folder(command_.depfile, std::as_bytes(std::span(rules)));
  }

  const ImportCommand& command_;
  std::map<std::string, SourceHistory> known_;  // by source
};

}  // namespace

int execute(const ImportCommand& command) {
  const bool has_one_source = command.sources.size() == 1 && !io::is_folder(command.sources[0]);
  if (!has_one_source &&
      (!command.embed.empty() || (command.save_settings && !command.settings.empty()))) {
    print_error(text("{} takes one source file",
                     command.embed.empty() ? "--save-settings with --settings" : "--embed"));
    return exit_usage;
  }
  ImportRun run(command);
  const bool succeeded = run.import_all(find_jobs(command));
  if (command.watch) run.watch();
  return succeeded ? exit_done : exit_failed;
}

}  // namespace hunch::cli
