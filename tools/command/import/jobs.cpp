// Which sources an import has, and where the asset of each goes.
#include <set>

#include "internal.h"
#include "tools/command/import/steps.h"
#include "tools/io/files.h"

namespace hunch::cli {
namespace {

ImportJob job_into(const std::string& source, const std::string& folder) {
  return {source, io::join_path(folder, io::stem_of(source) + ".hunch")};
}

/// ONNX has no signature, so the content decides only where there is no extension.
bool is_source(const std::string& path) {
  const std::string extension = io::extension_of(path);
  if (!extension.empty()) return extension == ".onnx" || extension == ".tflite";
  return io::kind_of_file(path).group == FileKind::Group::source;
}

/// `entered` ends a cycle of links.
void search_folder(const std::string& folder, const std::string& out,
                   std::set<std::string>& entered, std::vector<ImportJob>& jobs) {
  const Result<std::vector<std::string>> names = guarded([&] {
    return entered.insert(io::real_path(folder)).second ? io::list_folder(folder)
                                                        : std::vector<std::string>();
  });
  if (!names) return jobs.push_back({folder, {}, names.error().message});
  for (const std::string& name : *names) {
    if (name.starts_with('.')) continue;
    const std::string path = io::join_path(folder, name);
    if (io::is_folder(path)) {
      search_folder(path, io::join_path(out, name), entered, jobs);
    } else if (is_source(path)) {
      jobs.push_back(job_into(path, out));
    }
  }
}

/// Keeps one job for a source that is named twice, as overlapping patterns may do.
void drop_repeats(std::vector<ImportJob>& jobs) {
  std::map<std::string, std::string> source_of;  // by target
  std::vector<ImportJob> kept;
  for (ImportJob& job : jobs) {
    const auto [first, is_new] = source_of.emplace(job.target, job.source);
    if (is_new || !io::is_same_file(first->second, job.source)) kept.push_back(std::move(job));
  }
  jobs = std::move(kept);
}

void find_clashes(const ImportCommand& command, std::vector<ImportJob>& jobs) {
  std::map<std::string, std::string> source_of;  // by target
  for (ImportJob& job : jobs) {
    if (!job.problem.empty()) continue;
    const auto [first, is_new] = source_of.emplace(fold_case(job.target), job.source);
    if (!is_new) {
      job.problem =
          text("{}: {} is already the asset of {}", job.source, job.target, first->second);
    }
    for (const std::string& other : command.sources) {
      if (!io::is_same_file(other, job.target)) continue;
      job.problem = text("{}: its asset would replace the source {}", job.source, other);
    }
  }
}

}  // namespace

std::vector<ImportJob> find_jobs(const ImportCommand& command) {
  const bool into_folder =
      command.sources.size() > 1 || io::is_folder(command.out) || command.out.ends_with('/');
  std::vector<ImportJob> jobs;
  for (const std::string& source : command.sources) {
    if (!io::is_folder(source)) {
      jobs.push_back(into_folder ? job_into(source, command.out) : ImportJob{source, command.out});
      continue;
    }
    const size_t before = jobs.size();
    std::set<std::string> entered;
    search_folder(source, command.out, entered, jobs);
    if (jobs.size() == before && !command.watch) {
      jobs.push_back({source, {}, text("{}: the folder has no .onnx or .tflite file", source)});
    }
  }
  drop_repeats(jobs);
  find_clashes(command, jobs);
  return jobs;
}

}  // namespace hunch::cli
