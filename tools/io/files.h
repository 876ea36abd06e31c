// Folders and paths as UTF-8 strings. `read_file` and its kin are in internal.h.
#pragma once

#include <vector>

#include "internal.h"

namespace hunch::io {

bool path_exists(std::string_view path);
bool is_folder(std::string_view path);
/// Whether both exist and are one file, through links too.
bool is_same_file(std::string_view a, std::string_view b);
/// Throws a Failure if writing `target` would replace one of `read`, under whatever spelling or
/// link, and whether or not it is there yet.
void refuse_to_replace(std::string_view target, std::span<const std::string> read);
/// Absolute, with links resolved. The path must exist.
std::string real_path(std::string_view path);

/// Judges by the first bytes, which is enough to tell a model. An empty file is of unknown kind.
FileKind kind_of_file(std::string_view path);
/// A text file's content as UTF-8, whatever byte-order mark it has.
std::string read_text(std::string_view path);

/// The names in `folder`, sorted.
std::vector<std::string> list_folder(std::string_view folder);
/// Makes its parents too. Does nothing if it exists, or if the path is empty.
void make_folder(std::string_view folder);
/// Writes atomically, after making the file's folder.
void write_with_folder(std::string_view path, std::span<const std::byte> bytes);

std::string join_path(std::string_view folder, std::string_view name);
std::string parent_of(std::string_view path);
/// The last part of `path`, also when that is "." or a slash follows it.
std::string name_of(std::string_view path);
/// The last part without its extension.
std::string stem_of(std::string_view path);
/// The extension has its dot, and is in lower case. Empty if there is none.
std::string extension_of(std::string_view path);

/// A file name for each of `names`, to which an extension may be added: legal on every system,
/// never a path or hidden, and different from the others in more than case. A name that is all that
/// already is kept.
std::vector<std::string> safe_file_stems(std::span<const std::string> names);

}  // namespace hunch::io
