// hunch import
#include "hunch/import.h"

#include <map>

#include "base/failure.h"
#include "cli/commands.h"
#include "cli/io/files.h"
#include "cli/reports.h"
#include "cli/terminal.h"

namespace hunch::cli {
namespace {

void import_one(const std::string& source, const std::string& target, bool stand_ins) {
  Model model = unwrap(import_model(source, {.stand_ins = stand_ins}));
  const size_t layers_before = working_layers(model).size();
  with_context([&] { return source; }, [&] { unwrap(optimize(model)); });
  io::make_folder(io::parent_of(target));
  unwrap(model.save(target));
  // The asset itself may be going to standard output.
  print_line(text("{} -> {}: {}, from {}", source, target,
                  count_text(working_layers(model).size(), "layer"), layers_before),
             stderr);
}

}  // namespace

int execute(const ImportCommand& command) {
  const bool into_folder =
      command.sources.size() > 1 || io::is_folder(command.out) || command.out.ends_with('/');
  std::map<std::string, std::string> source_of;  // by target
  int status = exit_done;
  for (const std::string& source : command.sources) {
    const std::string target =
        into_folder ? io::join_path(command.out, io::stem_of(source) + ".hunch") : command.out;
    const Status imported = guarded([&] {
      for (const std::string& other : command.sources) {
        if (!io::is_same_file(other, target)) continue;
        fail(ErrorCode::invalid_argument, "{}: its asset would replace the source {}", source,
             other);
      }
      if (const auto first = source_of.find(io::fold_case(target)); first != source_of.end()) {
        fail(ErrorCode::invalid_argument, "{}: {} is already the asset of {}", source, target,
             first->second);
      }
      import_one(source, target, command.stand_ins);
      source_of[io::fold_case(target)] = source;
    });
    if (!imported) {
      print_error(imported.error().message);
      status = exit_failed;
    }
  }
  return status;
}

}  // namespace hunch::cli
