// What an import writes for a build system.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace hunch::cli {

/// A Makefile rule, as Ninja and CMake read them too, by absolute paths.
std::string dependency_rule(const std::string& target, const std::vector<std::string>& read);

/// Source, valid as C and as C++, that defines `NAME_data()` and `NAME_size()`, where NAME is made
/// of the name of `path`.
std::string embedding_source(const std::string& path, std::span<const std::byte> asset);

/// Whether a file that starts so came from the functions above.
bool is_dependency_rule(std::string_view start);
bool is_embedding_source(std::string_view start);

}  // namespace hunch::cli
