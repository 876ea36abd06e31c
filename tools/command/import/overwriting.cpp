// Keeps a slip on the command line from overwriting a file.
#include "internal.h"
#include "tools/command/import/build_files.h"
#include "tools/command/import/steps.h"
#include "tools/io/files.h"

namespace hunch::cli {
namespace {

bool starts_as_asset(std::string_view start) { return is_asset(std::as_bytes(std::span(start))); }

struct WrittenFile {
  std::string path;
  const char* kind;
  const char* extension;  // a file that has it is replaced whatever it holds
  bool (*is_of_kind)(std::string_view start);
};

}  // namespace

void refuse_to_lose_files(const ImportCommand& command, const ImportJob& job,
                          std::span<const std::string> read) {
  std::vector<std::string> needed(read.begin(), read.end());
  for (const WrittenFile& file :
       {WrittenFile{job.target, "an asset", ".hunch", starts_as_asset},
        WrittenFile{command.embed, "an embedded asset", nullptr, is_embedding_source},
        WrittenFile{command.depfile, "a depfile", ".d", is_dependency_rule}}) {
    if (file.path.empty()) continue;
    with_context(job.source, [&] { io::refuse_to_replace(file.path, needed); });
    needed.push_back(file.path);
    if (file.extension != nullptr && fold_case(file.path).ends_with(file.extension)) continue;
    if (const std::string start = start_of_file(to_path(file.path), 8192);
        !start.empty() && !file.is_of_kind(start)) {
      fail(ErrorCode::invalid_argument,
           "{}: {} is there and is not {}; to replace it, delete it first", job.source, file.path,
           file.kind);
    }
  }
}

}  // namespace hunch::cli
