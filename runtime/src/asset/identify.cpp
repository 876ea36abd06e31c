#include "asset/identify.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/failure.h"
#include "base/text.h"

namespace hunch {
namespace {

using namespace std::string_view_literals;
using Group = FileKind::Group;

struct KnownKind {
  std::string_view name;
  std::string_view way_out{};
  Group group = Group::other;

  FileKind kind() const { return {group, std::string(name), way_out}; }
};

constexpr std::string_view import_it = "make an asset of it with hunch import or import_model";
constexpr std::string_view unpack_it = "unpack it first";
constexpr std::string_view export_it = "export it to ONNX with torch.onnx.export";
constexpr std::string_view convert_it = "convert it to TFLite or ONNX";
constexpr std::string_view use_source = "use the ONNX file that it was made from";
constexpr std::string_view use_original = "export the original network to ONNX or TFLite";
constexpr std::string_view fetch_again = "download or copy it again";

constexpr KnownKind hunch_asset{"a Hunch asset", {}, Group::asset};
constexpr KnownKind onnx_model{"an ONNX model", import_it, Group::source};
constexpr KnownKind html_page{"an HTML page", "download the file itself, not the page about it",
                              Group::placeholder};
constexpr KnownKind zip_archive{
    "a zip archive", "unpack it first, or if it is a PyTorch checkpoint, export it to ONNX"};
constexpr KnownKind pickle{"a Python pickle, such as a PyTorch checkpoint", export_it};
constexpr KnownKind sentis_asset{"a Unity Sentis asset", use_source};
constexpr KnownKind barracuda_asset{"a Unity Barracuda asset", use_source};
constexpr KnownKind safetensors{"a safetensors file, which holds weights but no graph",
                                "load them into their network, and export that to ONNX"};
constexpr KnownKind tensorflow_graph{"a TensorFlow graph", convert_it};
constexpr KnownKind keras_zip{"a zip archive that holds a Keras model", convert_it};
constexpr KnownKind pytorch_zip{"a zip archive that holds a PyTorch checkpoint", export_it};

struct Signature {
  size_t offset;
  std::string_view magic;
  KnownKind known;
  std::string_view elsewhere{};  // must also be among the first bytes
};

constexpr std::string_view zip_magic = "PK\x03\x04";

/// The first that matches counts.
constexpr auto signatures = std::to_array<Signature>({
    {4, "HNCH", hunch_asset},
    {4, "TFL3", {"a TensorFlow Lite model", import_it, Group::source}},
    {0, "version https://git-lfs", {"a Git LFS pointer", "run git lfs pull", Group::placeholder}},
    {0, "/annex/objects/", {"a git-annex pointer", "run git annex get", Group::placeholder}},
    {4, "ORTM", {"a model in ONNX Runtime's own format", use_source}},
    {4, "ET12", {"an ExecuTorch program", use_original}},
    {8, "STU1", sentis_asset},
    // Up to Sentis 1.3: a version, the number of inputs, and the header of .NET's BinaryFormatter.
    {8, "\0\1\0\0\0\xff\xff\xff\xff"sv, sentis_asset},
    {0, "UnityFS\0"sv, {"a Unity asset bundle", use_source}},
    {0, "%YAML", {"a Unity asset", use_source}, "unity3d.com"},
    {0, "fileFormatVersion:", {"a Unity .meta file", "use the file that it lies beside"}},
    // The length of a JSON header, in eight bytes, comes first.
    {4, "\0\0\0\0{"sv, safetensors},
    {0, zip_magic, pytorch_zip, "/data.pkl"},
    {0, zip_magic, keras_zip, "keras_version"},
    {0, zip_magic, {"a zip archive of NumPy arrays"}, ".npy"},
    {0, zip_magic, zip_archive},
    {2, zip_magic, {"a zip archive, such as a MediaPipe task", unpack_it}},
    {0, "\x80\x02", pickle},
    {0, "\x80\x03", pickle},
    {0, "\x80\x04", pickle},
    {0, "\x80\x05", pickle},
    {0, "\x89HDF\r\n", {"an HDF5 file, such as a Keras model", convert_it}},
    {0, "\n", tensorflow_graph, "\x12\x0bPlaceholder"},
    {0, "\n", tensorflow_graph, "\x12\005Const"},
    {0, "\x08\x01\x12", {"a TensorFlow SavedModel", convert_it}, "\x0a\005dtype\x12\x04type"},
    {0, "GGUF", {"a GGUF model", use_original}},
    {0, "7767517", {"an ncnn model", use_original}},
    {0, "\x1f\x8b", {"a gzip archive", unpack_it}},
    {0, "\xfd\x37zXZ", {"an xz archive", unpack_it}},
    {0, "\x28\xb5\x2f\xfd", {"a Zstandard archive", unpack_it}},
    {0, "7z\xbc\xaf", {"a 7-Zip archive", unpack_it}},
    {0, "BZh", {"a bzip2 archive", unpack_it}},
    {0, "Rar!", {"a RAR archive", unpack_it}},
    {257, "ustar", {"a tar archive", unpack_it}},
    {0, "\x93NUMPY", {"a NumPy array"}},
    {0, "\x89PNG\r\n", {"a PNG image"}},
    {0, "\xff\xd8\xff", {"a JPEG image"}},
    {0, "GIF8", {"a GIF image"}},
    {0, "II*\0"sv, {"a TIFF image"}},
    {0, "MM\0*"sv, {"a TIFF image"}},
    {8, "WEBP", {"a WebP image"}},
    {4, "ftyp", {"an HEIC or AVIF image, or a video"}},
    {8, "WAVE", {"a WAV sound"}},
    {0, "%PDF-", {"a PDF document"}},
    {0, "\177ELF", {"an executable or a library"}},
});

/// For formats with no signature, and for files too damaged to show theirs.
constexpr std::pair<std::string_view, KnownKind> extensions[] = {
    {".sentis", sentis_asset},
    {".nn", barracuda_asset},
    {".safetensors", safetensors},
    {".pt", {"a PyTorch checkpoint", export_it}},
    {".pth", {"a PyTorch checkpoint", export_it}},
    {".mlmodel", {"a Core ML model", use_original}},
    {".caffemodel", {"a Caffe model", convert_it}},
    {".engine", {"a TensorRT engine", use_source}},
    {".onnx.data", {"the weights of an ONNX model", "open the .onnx file beside it"}},
    {".onnx_data", {"the weights of an ONNX model", "open the .onnx file beside it"}},
};

std::string_view head_of(std::span<const std::byte> bytes) {
  return as_text(bytes).substr(0, identifying_bytes);
}

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// 0 past the end.
uint32_t word_at(std::span<const std::byte> bytes, size_t offset) {
  uint32_t word = 0;
  if (offset + sizeof word <= bytes.size()) std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

/// From Sentis 1.4 on: FlatBuffers with no identifier, each behind its size. The graph is the
/// first, and the weights follow.
bool is_sentis_asset(std::span<const std::byte> bytes) {
  for (int parts = 1;; ++parts) {
    const size_t size = word_at(bytes, 0);
    const size_t root = word_at(bytes, 4);
    if (root < 4 || root > 64 || root % 4 != 0 || root >= size || size > bytes.size() - 4) break;
    bytes = bytes.subspan(4 + size);
    if (bytes.empty()) return parts > 1;
  }
  return false;
}

/// A small version in eight bytes, the number of inputs, and the length of the first one's name.
bool is_barracuda_asset(std::span<const std::byte> bytes) {
  const auto is_small = [&](size_t offset, uint32_t most) {
    return word_at(bytes, offset) >= 1 && word_at(bytes, offset) <= most;
  };
  return is_small(0, 32) && word_at(bytes, 4) == 0 && is_small(8, 255) && is_small(12, 1024);
}

/// Writers put fields in order: a one-byte IR version, then a string, a version or the graph.
bool starts_like_onnx(std::string_view head) {
  constexpr std::string_view second_keys = "\x12\x1a\x22\x28\x32\x3a\x42";
  if (!head.starts_with('\x08')) return false;
  return head.size() < 3 || (head[1] > 0 && head[1] < 32 && holds(second_keys, head.substr(2, 1)));
}

FileKind identify_text(std::string_view head) {
  constexpr std::string_view spaces = " \t\r\n";
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  head.remove_prefix(std::min(head.find_first_not_of(spaces), head.size()));
  const std::string lower = fold_case(head);
  if (head.starts_with('<')) {
    for (const char* tag : {"<!doctype html", "<html", "<head", "<body", "<title", "<script"}) {
      if (holds(lower, tag)) return html_page.kind();
    }
  }
  if (lower.starts_with("<?xml")) return {Group::other, "an XML document"};
  if (head.starts_with('{') && holds(head, "\":")) return {Group::other, "a JSON document"};
  const auto is_plain = [&](char c) { return (c >= ' ' && c <= '~') || holds(spaces, {&c, 1}); };
  if (head.empty() || !std::ranges::all_of(head, is_plain)) return {};
  // Such as a server's "Entry not found", or a symbolic link that Git checked out as a file.
  return {Group::other,
          text("text that begins \"{:.60}\"", head.substr(0, head.find_first_of("\r\n")))};
}

}  // namespace

std::string FileKind::description() const {
  return way_out.empty() ? name : text("{}; {}", name, way_out);
}

bool is_asset(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && head_of(bytes).substr(4).starts_with("HNCH");
}

FileKind identify_file(std::span<const std::byte> bytes, std::string_view path) {
  const std::string_view head = head_of(bytes);
  for (const auto& [offset, magic, known, elsewhere] : signatures) {
    if (head.size() >= offset && head.substr(offset).starts_with(magic) && holds(head, elsewhere)) {
      return known.kind();
    }
  }
  if (is_sentis_asset(bytes)) return sentis_asset.kind();
  if (is_barracuda_asset(bytes)) return barracuda_asset.kind();
  if (FileKind kind = identify_text(head); kind.group != Group::unknown) return kind;
  const std::string lower_path = fold_case(path);
  for (const auto& [extension, known] : extensions) {
    if (lower_path.ends_with(extension)) {
      return {known.group, text("{}, going by its name", known.name), known.way_out};
    }
  }
  if (starts_like_onnx(head)) return onnx_model.kind();
  if (head.size() >= 8 && head.find_first_not_of('\0') == std::string_view::npos) {
    return {Group::other, "blank at its start, as after a transfer that broke off", fetch_again};
  }
  return {};
}

void require_asset(std::span<const std::byte> bytes, std::string_view path) {
  if (is_asset(bytes)) return;
  constexpr ErrorCode bad = ErrorCode::bad_format;
  if (bytes.empty()) fail(bad, "it is empty");
  const FileKind kind = identify_file(bytes, path);
  // An asset's first byte is an offset, which may also look like the start of text or of ONNX.
  if (bytes.size() < 8) {
    fail(bad, "it is truncated, or no Hunch asset: it has {} bytes", bytes.size());
  }
  if (kind.group != Group::unknown) fail(bad, "it is not a Hunch asset but {}", kind.description());
  fail(bad, "it is not a Hunch asset; a model in another format must be imported first");
}

}  // namespace hunch
