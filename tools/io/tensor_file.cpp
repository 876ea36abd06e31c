#include "tools/io/tensor_file.h"

#include <algorithm>

#include "hunch/import.h"
#include "internal.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/image_tensor.h"
#include "tools/io/npy.h"

namespace hunch::io {
namespace {

/// NumPy makes float64 and int64 unless told otherwise, or int32 on Windows before its version 2,
/// and cannot make bfloat16. Any other type was chosen, and so is more likely a mistake.
bool stands_for(DataType stored, DataType wanted) {
  if (stored == wanted || wanted == DataType::undefined) return false;
  if (stored == DataType::int32) return !is_floating_point(wanted);
  return stored == DataType::float64 || stored == DataType::int64 || stored == npy_type(wanted);
}

[[noreturn]] void refuse_as_input(std::span<const std::byte> bytes, const Error& as_proto) {
  constexpr std::string_view expected = "not a .npy, PNG, JPEG or BMP file";
  const FileKind kind = identify_file(bytes);
  if (kind.group == FileKind::Group::unknown) {
    fail(as_proto.code, "{}, nor a readable TensorProto ({})", expected, as_proto.message);
  }
  fail(ErrorCode::bad_format, "{}, nor a TensorProto: it is {}", expected,
       kind.group == FileKind::Group::placeholder
           ? kind.description()
           : kind.name + "; save the input in one of those formats");
}

InputFile decode(std::span<const std::byte> bytes, const TensorDescriptor& input,
                 const TextureOptions& options, const Limits& limits) {
  if (bytes.empty()) fail(ErrorCode::bad_format, "the file is empty");
  if (is_image(bytes)) {
    const ImageTensor image = image_to_tensor(decode_image(bytes, limits), input, options, limits);
    return {image.tensor, image.mapping};
  }
  const DataType wanted = input.data_type();
  const auto quantized = [&](const Tensor& tensor) {
    return input.is_quantized() && is_floating_point(tensor.data_type()) &&
                   input.accepts(tensor.shape())
               ? same_values(tensor, {}, wanted, input.quantization())
               : tensor;
  };
  if (is_npy(bytes)) {
    const Tensor tensor = decode_npy(bytes);
    const bool is_real = input.is_quantized() && is_floating_point(tensor.data_type());
    return {!is_real && stands_for(tensor.data_type(), wanted) ? convert(tensor, wanted)
                                                               : quantized(tensor)};
  }
  // A TensorProto has no signature to know it by.
  const Result<NamedTensor> proto = import_tensor_proto(bytes);
  if (!proto) refuse_as_input(bytes, proto.error());
  return {quantized(proto->tensor)};
}

}  // namespace

bool is_input_file(std::string_view path) {
  using enum FileKind::Group;
  const FileKind kind = kind_of_file(path);
  // Another framework's model, whose refusal as a model says how to convert it.
  const bool is_foreign_model = kind.group == other && !kind.way_out.empty();
  if (kind.group == asset || kind.group == source || is_foreign_model) return false;
  if (std::ranges::count(input_extensions, extension_of(path)) > 0) return true;
  const std::string start = start_of_file(to_path(path), identifying_bytes);
  const auto bytes = std::as_bytes(std::span(start));
  // A TensorProto begins with its extents, packed or not, or for a scalar with its type.
  const bool may_be_proto = kind.group == unknown && start.find_first_of("\x08\x0a\x10") == 0;
  return is_image(bytes) || is_npy(bytes) || may_be_proto;
}

InputFile read_input_file(std::string_view path, const Port& input, const TextureOptions& image,
                          const Limits& limits) {
  const auto context = [&] { return text("input '{}'", input.name); };
  return with_context(context, [&] {
    const SharedBytes file = read_file(path, limits);
    const TensorDescriptor& wanted = input.descriptor;
    InputFile decoded = with_context(
        path, [&] { return decode(file.bytes, wanted, input.texture_with(image), limits); });
    const Tensor& tensor = decoded.tensor;
    const bool type_fits = wanted.data_type() == DataType::undefined ||
                           wanted.data_type() == tensor.data_type() ||
                           (wanted.is_quantized() && is_floating_point(tensor.data_type()));
    if (!type_fits || !wanted.accepts(tensor.shape())) {
      fail(ErrorCode::invalid_argument, "{}: wrong {}: expected {}, found {}", path,
           type_fits ? "shape" : "type", to_string(wanted), describe(tensor));
    }
    return decoded;
  });
}

}  // namespace hunch::io
