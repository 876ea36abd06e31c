#include "editor/app/preferences.h"

#include <algorithm>

#include "internal.h"
#include "tools/io/files.h"
#include "tools/io/numbers.h"

namespace hunch::editor {
namespace {

struct NumberKey {
  std::string_view name;
  float Preferences::*field;
  float least;
  float most;
};

constexpr NumberKey number_keys[] = {
    {"width", &Preferences::width, 320, 16384},
    {"height", &Preferences::height, 240, 16384},
    {"zoom", &Preferences::zoom, Preferences::least_zoom, Preferences::most_zoom},
    {"graph_width", &Preferences::graph_width, 0, 1},
    {"upper_height", &Preferences::upper_height, 0, 1},
    {"inspector_width", &Preferences::inspector_width, 0, 1}};
constexpr size_t most_recent = 10;

}  // namespace

std::string Preferences::default_path() {
  constexpr std::pair<const char*, const char*> places[] = {{"XDG_CONFIG_HOME", "hunch/editor.ini"},
                                                            {"APPDATA", "hunch/editor.ini"},
                                                            {"HOME", ".config/hunch/editor.ini"}};
  for (const auto& [variable, file] : places) {
    const std::string folder = environment_variable(variable);
    if (!folder.empty()) return io::join_path(folder, file);
  }
  return {};
}

Preferences Preferences::load(const std::string& path) {
  Preferences loaded;
  const Result<std::string> file = guarded([&] { return io::read_text(path); });
  for (std::string_view rest = file ? std::string_view(*file) : ""; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::string_view name = line.substr(0, line.find('='));
    const std::string_view value = line.substr(std::min(name.size() + 1, line.size()));
    if (name == "recent" && !value.empty() && loaded.recent.size() < most_recent) {
      loaded.recent.emplace_back(value);
    }
    for (const NumberKey& key : number_keys) {
      if (name != key.name) continue;
      loaded.*key.field = io::parse_number(value, key.least, key.most).value_or(loaded.*key.field);
    }
  }
  return loaded;
}

void Preferences::save(const std::string& path) const {
  std::string lines;
  for (const NumberKey& key : number_keys) lines += text("{}={}\n", key.name, this->*key.field);
  for (const std::string& file : recent) {
    if (file.find_first_of("\r\n") == std::string::npos) lines += text("recent={}\n", file);
  }
  io::write_with_folder(path, std::as_bytes(std::span(lines)));
}

void Preferences::add_recent(const std::string& path) {
  std::erase(recent, path);
  recent.insert(recent.begin(), path);
  recent.resize(std::min(recent.size(), most_recent));
}

}  // namespace hunch::editor
