#include "hunch/import.h"

#include "asset/identify.h"
#include "base/failure.h"
#include "base/limit_checks.h"
#include "onnx/build_model.h"
#include "onnx/external_data.h"
#include "onnx/tensors.h"
#include "platform/file.h"
#include "tflite/build_model.h"

namespace hunch {
namespace {

std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// ONNX has no signature, so only a file that fails to parse is asked what else it might be.
onnx::ModelProto parse_or_identify(std::span<const std::byte> bytes, const Limits& limits) {
  try {
    return onnx::parse_model(as_chars(bytes), limits);
  } catch (const Failure& failure) {
    if (failure.error().code != ErrorCode::bad_format) throw;
    if (onnx::starts_like_model(as_chars(bytes))) {
      fail(ErrorCode::bad_format, "the ONNX file is {}", failure.error().message);
    }
    const std::string kind = describe_foreign_file(bytes);
    fail(ErrorCode::bad_format, "not an ONNX model, a TFLite model or a Hunch asset{}{}",
         kind.empty() ? "" : ": it is ", kind);
  }
}

Model import_bytes(std::span<const std::byte> bytes, std::string_view weights_folder,
                   const ImportOptions& options) {
  const Limits& limits = options.limits;
  check_file_size(limits, bytes.size());
  if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
  if (is_asset(bytes)) return unwrap(Model::load_memory(bytes, {.limits = limits}));
  if (tflite::has_signature(bytes)) return tflite::build_model(bytes, options.stand_ins, limits);
  return onnx::build_model(parse_or_identify(bytes, limits), weights_folder, options.stand_ins,
                           limits);
}

}  // namespace

Result<Model> import_model(std::string_view path, const ImportOptions& options) {
  return guarded([&] {
    const SharedBytes file = read_file(path, options.limits);
    return with_context([&] { return path; },
                        [&] { return import_bytes(file.bytes, onnx::folder_of(path), options); });
  });
}

Result<Model> import_model_memory(std::span<const std::byte> bytes, const ImportOptions& options) {
  return guarded([&] { return import_bytes(bytes, options.weights_folder, options); });
}

Result<NamedTensor> import_tensor_proto(std::span<const std::byte> bytes) {
  return guarded([&] {
    return with_context([] { return "TensorProto"; },
                        [&] {
                          if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
                          const onnx::TensorProto proto = onnx::parse_tensor(as_chars(bytes));
                          return NamedTensor{std::string(proto.name), onnx::read_tensor(proto, {})};
                        });
  });
}

}  // namespace hunch
