#include "onnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <set>

#include "internal.h"

namespace hunch::onnx {
namespace {

namespace fs = std::filesystem;

uint64_t parse_size(std::string_view digits, const char* what) {
  uint64_t value = 0;
  const char* end = std::to_address(digits.end());
  const auto parsed = std::from_chars(std::to_address(digits.begin()), end, value);
  require_format(parsed.ec == std::errc() && parsed.ptr == end,
                 "its {} '{}' is not a number of bytes", what, digits);
  return value;
}

void check_io(const std::error_code& error) {
  if (error == std::errc::no_such_file_or_directory) {
    fail(ErrorCode::io,
         "the file is missing; the model keeps its weights there, so copy or download it too");
  }
  if (error) fail(ErrorCode::io, "cannot be read: {}", error.message());
}

fs::path resolve_inside(const fs::path& folder, const fs::path& location) {
  const fs::path normal = location.lexically_normal();
  require(!normal.has_root_path() && *normal.begin() != "..", "it is outside the model's folder");
  std::error_code error;
  const fs::path root = resolve_links(folder, error);
  check_io(error);
  fs::path file = resolve_links(root / location, error);
  check_io(error);
  require(std::mismatch(root.begin(), root.end(), file.begin(), file.end()).first == root.end(),
          "a link leads outside the model's folder; put a copy of the file in its place");
  if (!fs::is_regular_file(file, error)) fail(ErrorCode::io, "it is not a regular file");
  return file;
}

/// Weights have no format, so a page or a pointer that is long enough would pass for them.
void refuse_placeholder(const fs::path& file) {
  const std::string start = start_of_file(file, identifying_bytes);
  const FileKind kind = identify_file(std::as_bytes(std::span(start)));
  if (kind.group == FileKind::Group::placeholder) {
    fail(ErrorCode::bad_format, "it is {}", kind.description());
  }
}

Tensor read_range(const fs::path& file, const TensorProto& proto, const TensorView& layout) {
  const uint64_t size = layout.size_bytes();
  const uint64_t offset = proto.offset.empty() ? 0 : parse_size(proto.offset, "offset");
  if (!proto.length.empty() && parse_size(proto.length, "length") != size) {
    fail(ErrorCode::bad_format, "expected a length of {} bytes, found {}", size, proto.length);
  }
  refuse_placeholder(file);
  std::error_code error;
  const uint64_t file_size = fs::file_size(file, error);
  check_io(error);
  require_format(offset <= file_size && size <= file_size - offset,
                 "truncated: expected {} bytes at offset {}, but the file has {}", size, offset,
                 file_size);
  Tensor tensor = unwrap(Tensor::zeros(layout.type, layout.shape));
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  stream.read(reinterpret_cast<char*>(tensor.mutable_bytes().data()),
              static_cast<std::streamsize>(size));
  if (!stream) fail(ErrorCode::io, "cannot be read");
  return tensor;
}

class LocationFinder {
 public:
  std::set<std::string_view> locations;

  void add(const StoredTensor& tensor) {
    if (tensor.values.is_external) locations.insert(tensor.values.location);
    if (tensor.indices && tensor.indices->is_external) locations.insert(tensor.indices->location);
  }
  void add(const AttributeProto& attribute) {
    if (attribute.tensor) add(*attribute.tensor);
    if (attribute.graph) add(*attribute.graph);
  }
  void add(const NodeProto& node) { add(node.attributes); }
  void add(const GraphProto& graph) {
    add(graph.initializers);
    add(graph.nodes);
  }
  template <class T>
  void add(const std::vector<T>& all) {
    for (const T& item : all) add(item);
  }
};

}  // namespace

std::vector<std::string> external_files(std::span<const std::byte> bytes, std::string_view path,
                                        const Limits& limits) {
  const Result<ModelProto> file = guarded([&] { return parse_model(as_text(bytes), limits); });
  if (!file) return {};
  LocationFinder finder;
  finder.add(file->graph);
  for (const auto& [key, function] : file->functions) {
    finder.add(function.defaults);
    finder.add(function.nodes);
  }
  std::vector<std::string> paths;
  for (const std::string_view location : finder.locations) {
    if (location.empty() || location.find('\0') != std::string_view::npos) continue;
    const auto found =
        guarded([&] { return resolve_inside(to_path(folder_of(path)), to_path(location)); });
    if (!found && found.error().code != ErrorCode::io) continue;
    paths.push_back(to_utf8(to_path(path).parent_path() / to_path(location)));
  }
  return paths;
}

std::string folder_of(std::string_view path) {
  const fs::path folder = to_path(path).parent_path();
  return folder.empty() ? "." : to_utf8(folder);
}

Tensor read_external_tensor(const TensorProto& proto, const TensorView& layout,
                            std::string_view folder) {
  require_format(!proto.location.empty() && proto.location.find('\0') == std::string_view::npos,
                 "its external data has no valid location");
  require_argument(!folder.empty(),
                   "its data is in the external file '{}', and no weights folder was given",
                   proto.location);
  const fs::path location = to_path(proto.location);
  return with_context(
      [&] { return text("external weights '{}'", to_utf8(to_path(folder) / location)); },
      [&] { return read_range(resolve_inside(to_path(folder), location), proto, layout); });
}

}  // namespace hunch::onnx
