#include "hunch/import.h"

#include "asset/identify.h"
#include "base/failure.h"
#include "base/limit_checks.h"
#include "base/text.h"
#include "import_file.h"
#include "onnx/build_model.h"
#include "onnx/external_data.h"
#include "onnx/tensors.h"
#include "platform/file.h"
#include "tflite/build_model.h"

namespace hunch {
namespace {

constexpr std::string_view no_model = "not an ONNX model, a TFLite model or a Hunch asset";

/// ONNX has no signature, so only a file that fails to parse is asked what else it might be.
onnx::ModelProto parse_or_identify(std::span<const std::byte> bytes, std::string_view path,
                                   const Limits& limits) {
  try {
    return onnx::parse_model(as_text(bytes), limits);
  } catch (const Failure& failure) {
    const FileKind kind = identify_file(bytes, path);
    const bool is_known = kind.group != FileKind::Group::unknown;
    if (is_known && kind.group != FileKind::Group::source) {
      fail(ErrorCode::bad_format, "{}: it is {}", no_model, kind.description());
    }
    if (failure.error().code != ErrorCode::bad_format) throw;
    if (is_known) fail(ErrorCode::bad_format, "the ONNX file is {}", failure.error().message);
    fail(ErrorCode::bad_format, "{}", no_model);
  }
}

}  // namespace

Model import_file(std::span<const std::byte> bytes, std::string_view path,
                  const ImportOptions& options) {
  const Limits& limits = options.limits;
  check_file_size(limits, bytes.size());
  if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
  if (is_asset(bytes)) return unwrap(Model::load_memory(bytes, {.limits = limits}));
  if (tflite::has_signature(bytes)) return tflite::build_model(bytes, options.stand_ins, limits);
  return onnx::build_model(parse_or_identify(bytes, path, limits),
                           path.empty() ? options.weights_folder : onnx::folder_of(path),
                           options.stand_ins, limits);
}

Result<Model> import_model(std::string_view path, const ImportOptions& options) {
  return guarded([&] {
    const SharedBytes file = read_file(path, options.limits);
    return with_context([&] { return path; },
                        [&] { return import_file(file.bytes, path, options); });
  });
}

Result<Model> import_model_memory(std::span<const std::byte> bytes, const ImportOptions& options) {
  return guarded([&] { return import_file(bytes, {}, options); });
}

Result<NamedTensor> import_tensor_proto(std::span<const std::byte> bytes) {
  return guarded([&] {
    return with_context([] { return "TensorProto"; },
                        [&] {
                          if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
                          ImportBudget budget({});
                          const onnx::TensorProto proto =
                              onnx::parse_tensor(as_text(bytes), budget);
                          return NamedTensor{std::string(proto.name), onnx::read_tensor(proto, {})};
                        });
  });
}

}  // namespace hunch
