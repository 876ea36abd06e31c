#include "asset/identify.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace hunch {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::string_view pickle =
    "a Python pickle, such as a PyTorch checkpoint; export it to ONNX";

constexpr auto signatures = std::to_array<Signature>({
    {0, "version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
    {0, "/annex/objects/", "a git-annex pointer; run git annex get"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "a model in ONNX Runtime's own format; use the ONNX file that it was made from"},
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch or Keras checkpoint; export it to ONNX"},
    {0, "\x80\x02", pickle},
    {0, "\x80\x03", pickle},
    {0, "\x80\x04", pickle},
    {0, "\x80\x05", pickle},
    {0, "\x89HDF\r\n", "an HDF5 file, such as a Keras model; export it to ONNX"},
    {0, "GGUF", "a GGUF model"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG\r\n", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "GIF8", "a GIF image"},
    {0, "%PDF-", "a PDF document"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\xfd\x37zXZ", "an xz archive; unpack it first"},
    {0, "\177ELF", "an executable or a library"},
    // The length of a JSON header, in eight bytes, comes first.
    {4, "\0\0\0\0{\""sv, "a safetensors file, which holds weights but no graph"},
});

std::string_view head_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), std::min<size_t>(bytes.size(), 512)};
}

bool has_magic(std::string_view head, size_t offset, std::string_view magic) {
  return head.size() >= offset && head.substr(offset).starts_with(magic);
}

std::string describe_text(std::string_view head) {
  constexpr std::string_view spaces = " \t\r\n";
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  std::string lower;
  for (const char c : head) {
    const bool space = spaces.find(c) != std::string_view::npos;
    if (!space && (c < ' ' || c > '~')) break;
    if (space && lower.empty()) continue;
    lower += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (lower.starts_with("<!doctype html") || lower.starts_with("<html")) {
    return "an HTML page; the download may have failed";
  }
  if (lower.starts_with("<?xml")) return "an XML document";
  if (lower.starts_with('{') && lower.find("\":") != std::string::npos) return "a JSON document";
  return {};
}

}  // namespace

bool is_asset(std::span<const std::byte> bytes) { return has_magic(head_of(bytes), 4, "HNCH"); }

std::string describe_foreign_file(std::span<const std::byte> bytes) {
  if (is_asset(bytes)) return {};
  const std::string_view head = head_of(bytes);
  for (const Signature& signature : signatures) {
    if (has_magic(head, signature.offset, signature.magic)) {
      return std::string(signature.description);
    }
  }
  return describe_text(head);
}

}  // namespace hunch
