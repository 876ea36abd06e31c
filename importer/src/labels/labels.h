// Class labels from the files in which people keep them. docs/cli.md lists the forms.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hunch {

/// The label of each class, by its index. `bytes` is a file's content. The extension of its `name`
/// settles only what that leaves open. Throws a Failure if the file is ambiguous or damaged.
std::vector<std::string> parse_labels(std::string_view bytes, std::string_view name);

/// The same for a file that is known to have one label on each line.
std::vector<std::string> parse_label_lines(std::string_view bytes);

/// `parse_labels` of a file. Errors name the path.
std::vector<std::string> read_labels(std::string_view path);

}  // namespace hunch
