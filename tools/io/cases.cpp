#include "tools/io/cases.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "internal.h"
#include "tools/io/files.h"
#include "tools/io/numbers.h"
#include "tools/io/ports.h"

namespace hunch::io {
namespace {

constexpr std::array<std::string_view, 4> model_names{"model.onnx", "model.tflite", "model.hunch",
                                                      "model"};
constexpr std::string_view notes_name = "case.json";
constexpr std::string_view data_set_prefix = "test_data_set_";

struct Numbered {
  size_t number = 0;
  std::string path;
};

/// The entries of `folder` that are called `prefix`, a number, and `suffix` or nothing, in
/// any case.
std::vector<Numbered> numbered(std::string_view folder, std::string_view prefix,
                               std::string_view suffix) {
  std::vector<Numbered> entries;
  for (const std::string& listed : list_folder(folder)) {
    const std::string name = fold_case(listed);
    if (!name.starts_with(prefix)) continue;
    std::string_view digits = std::string_view(name).substr(prefix.size());
    if (digits.ends_with(suffix)) digits.remove_suffix(suffix.size());
    const std::optional<size_t> number = parse_number<size_t>(digits, 0, SIZE_MAX);
    if (number) entries.push_back({*number, join_path(folder, listed)});
  }
  std::ranges::sort(entries, {}, &Numbered::number);
  return entries;
}

/// The first of `names` that is a file in `folder`, in any case. Empty if there is none.
std::string find_file(std::string_view folder, std::span<const std::string_view> names) {
  const std::vector<std::string> listed = list_folder(folder);
  for (const std::string_view name : names) {
    for (const std::string& entry : listed) {
      if (fold_case(entry) != name) continue;
      if (std::string path = join_path(folder, entry); !is_folder(path)) return path;
    }
  }
  return {};
}

void search(const std::string& folder, std::set<std::string>& seen,
            std::vector<std::string>& cases) {
  // A link may lead back up.
  if (!seen.insert(real_path(folder)).second) return;
  // Half a case counts, so that it fails rather than goes unnoticed.
  if (!find_file(folder, model_names).empty() || !numbered(folder, data_set_prefix, "").empty()) {
    cases.push_back(folder);
    return;
  }
  for (const std::string& name : list_folder(folder)) {
    const std::string path = join_path(folder, name);
    if (is_folder(path)) search(path, seen, cases);
  }
}

void read_notes(const std::string& path, Case& result) {
  if (path.empty()) return;
  const auto json = nlohmann::json::parse(read_text(path), nullptr, false);
  if (!json.is_object()) fail(ErrorCode::bad_format, "{}: not a JSON object", path);
  if (const auto tolerance = json.find("tolerance"); tolerance != json.end()) {
    require_format(tolerance->is_number() && tolerance->get<double>() >= 0,
                   "{}: 'tolerance' must be a number, 0 or more", path);
    result.tolerance = tolerance->get<double>();
  }
  if (const auto outliers = json.find("outliers"); outliers != json.end()) {
    result.outliers = outliers->is_number() ? outliers->get<double>() : -1;
    require_format(result.outliers >= 0 && result.outliers <= 1,
                   "{}: 'outliers' must be a number from 0 to 1", path);
  }
  if (const auto signature = json.find("signature"); signature != json.end()) {
    require_format(signature->is_string(), "{}: 'signature' must be a string", path);
    result.signature = signature->get<std::string>();
  }
}

std::vector<NamedTensor> read_tensors(std::string_view folder, std::string_view kind,
                                      const std::vector<Port>& ports, const Limits& limits) {
  std::vector<NamedTensor> tensors;
  for (const Numbered& entry : numbered(folder, text("{}_", kind), ".pb")) {
    const SharedBytes file = read_file(entry.path, limits);
    const auto read = [&] {
      NamedTensor tensor = unwrap(import_tensor_proto(file.bytes));
      const bool by_number = tensor.name.empty() && entry.number < ports.size();
      if (by_number) tensor.name = ports[entry.number].name;
      port_index(ports, tensor.name, kind);
      return tensor;
    };
    tensors.push_back(with_context(entry.path, read));
  }
  return tensors;
}

}  // namespace

std::vector<std::string> find_cases(std::string_view folder) {
  std::set<std::string> seen;
  std::vector<std::string> cases;
  search(std::string(folder), seen, cases);
  return cases;
}

Case open_case(std::string_view folder) {
  Case result{find_file(folder, model_names)};
  read_notes(find_file(folder, {&notes_name, 1}), result);
  if (result.model.empty()) {
    fail(ErrorCode::bad_format, "{}: found no model ({})", folder, join(model_names));
  }
  for (Numbered& entry : numbered(folder, data_set_prefix, "")) {
    result.data_sets.push_back(std::move(entry.path));
  }
  require_format(!result.data_sets.empty(), "{}: found no {}N folder", folder, data_set_prefix);
  return result;
}

DataSet read_data_set(std::string_view folder, const Model& model, const Limits& limits) {
  DataSet data{read_tensors(folder, "input", model.inputs(), limits),
               read_tensors(folder, "output", model.outputs(), limits)};
  require_format(!data.outputs.empty(), "{}: found no output_K.pb, so there is nothing to compare",
                 folder);
  return data;
}

}  // namespace hunch::io
