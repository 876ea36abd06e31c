#include "tools/io/files.h"

#include <algorithm>
#include <map>
#include <set>

#include "importer/src/importer_internal.h"

namespace hunch::io {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, std::string_view path, std::string_view action) {
  if (error) fail(ErrorCode::io, "{}: cannot {}: {}", path, action, error.message());
}

/// Windows takes these for devices, whatever extension follows.
bool is_device_name(const std::string& stem) {
  const std::string name = fold_case(stem.substr(0, stem.find('.')));
  if (name == "con" || name == "prn" || name == "aux" || name == "nul") return true;
  return name.size() == 4 && (name.starts_with("com") || name.starts_with("lpt")) &&
         name[3] >= '0' && name[3] <= '9';
}

std::string safe_stem(const std::string& name) {
  constexpr size_t longest = 100;
  std::string stem = name.substr(0, longest);
  for (char& c : stem) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (!plain && c != '.' && c != '-') c = '_';
  }
  if (stem.empty() || stem[0] == '.' || stem[0] == '-' || is_device_name(stem)) stem.insert(0, "_");
  return stem;
}

}  // namespace

bool path_exists(std::string_view path) {
  std::error_code ignored;
  return fs::exists(to_path(path), ignored);
}

bool is_folder(std::string_view path) {
  std::error_code ignored;
  return fs::is_directory(to_path(path), ignored);
}

bool is_same_file(std::string_view a, std::string_view b) {
  std::error_code ignored;
  return fs::equivalent(to_path(a), to_path(b), ignored);
}

void refuse_to_replace(std::string_view target, std::span<const std::string> read) {
  // A folder that is yet to be made hides what "new/../file" means from the system.
  const auto whole = [](std::string_view path) {
    std::error_code ignored;
    return to_utf8(fs::weakly_canonical(fs::absolute(to_path(path), ignored), ignored));
  };
  const std::string place = whole(target);
  for (const std::string& path : read) {
    if (is_same_file(target, path) || is_same_file(place, path) ||
        (!place.empty() && place == whole(path))) {
      fail(ErrorCode::invalid_argument,
           "writing {} would replace {}, which is needed; choose another name", target, path);
    }
  }
}

std::string real_path(std::string_view path) {
  std::error_code error;
  const fs::path real = resolve_links(to_path(path), error);
  check(error, path, "open");
  return to_utf8(real);
}

FileKind kind_of_file(std::string_view path) {
  const std::string start = start_of_file(to_path(path), identifying_bytes);
  return identify_file(std::as_bytes(std::span(start)), path);
}

std::string read_text(std::string_view path) {
  const SharedBytes file = read_file(path);
  return with_context(path, [&] { return as_utf8(as_text(file.bytes)); });
}

std::vector<std::string> list_folder(std::string_view folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(to_path(folder), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    names.push_back(to_utf8(entry->path().filename()));
  }
  check(error, folder, "list the folder");
  std::ranges::sort(names);
  return names;
}

void make_folder(std::string_view folder) {
  if (folder.empty()) return;
  std::error_code error;
  fs::create_directories(to_path(folder), error);
  check(error, folder, "make the folder");
}

void write_with_folder(std::string_view path, std::span<const std::byte> bytes) {
  make_folder(parent_of(path));
  write_file_atomically(path, bytes);
}

std::string join_path(std::string_view folder, std::string_view name) {
  return to_utf8(to_path(folder) / to_path(name));
}

std::string parent_of(std::string_view path) { return to_utf8(to_path(path).parent_path()); }

std::string name_of(std::string_view path) {
  std::error_code ignored;
  const fs::path whole = fs::absolute(to_path(path), ignored).lexically_normal();
  return to_utf8((whole.has_filename() ? whole : whole.parent_path()).filename());
}

std::string stem_of(std::string_view path) { return to_utf8(to_path(path).stem()); }

std::string extension_of(std::string_view path) {
  return fold_case(to_utf8(to_path(path).extension()));
}

std::vector<std::string> safe_file_stems(std::span<const std::string> names) {
  std::vector<std::string> stems(names.size());
  std::set<std::string> taken;
  std::map<std::string, int> last_numbers;
  const auto claim = [&](const std::string& stem) { return taken.insert(fold_case(stem)).second; };
  for (size_t i = 0; i < names.size(); ++i) {
    if (safe_stem(names[i]) == names[i] && claim(names[i])) stems[i] = names[i];
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!stems[i].empty()) continue;
    const std::string stem = safe_stem(names[i]);
    stems[i] = stem;
    int& number = last_numbers.try_emplace(fold_case(stem), 1).first->second;
    while (!claim(stems[i])) stems[i] = text("{}_{}", stem, ++number);
  }
  return stems;
}

}  // namespace hunch::io
