// The steps of `hunch import`, in their order. Each has a source file of its own.
#pragma once

#include "tools/command/commands.h"

namespace hunch::cli {

struct ImportJob {
  std::string source;
  std::string target;
  std::string problem{};  // why it cannot be done, or empty
};

/// Finds the sources, and where the asset of each goes. Searches the folders among the sources at
/// any depth, and keeps their structure under OUT.
std::vector<ImportJob> find_jobs(const ImportCommand& command);

/// Changes `settings` as the command's options say. `model` settles which port an option means.
/// Adds the files that it reads to `read`.
void add_options(const ImportCommand& command, const Model& model, ImportSettings& settings,
                 std::vector<std::string>& read);

/// Throws a Failure if a file that `job` writes is one that it reads, is written twice, or is there
/// and is not what an import would have left.
void refuse_to_lose_files(const ImportCommand& command, const ImportJob& job,
                          std::span<const std::string> read);

/// Runs two models with the same ports on the sample inputs, and gives a line for each output on
/// how far `found` is from `exact`.
std::vector<std::string> describe_errors(const Model& exact, const Model& found,
                                         const std::vector<std::string>& samples,
                                         const Limits& limits);

struct Imported {
  bool was_up_to_date = false;
  std::vector<std::string> report;  // lines
};

/// Takes one source through the steps above to its asset. Sets `read` to the files that the asset
/// depends on, as far as they are known if this throws. The settings file is among them even if it
/// does not exist. Nothing is written until all else has succeeded.
Imported import_one(const ImportCommand& command, const ImportJob& job,
                    std::vector<std::string>& read);

}  // namespace hunch::cli
