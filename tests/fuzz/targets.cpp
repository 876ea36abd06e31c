#include "targets.h"

#include <algorithm>
#include <cstring>

#include "asset/format.h"
#include "base/failure.h"
#include "exercise.h"
#include "hunch/import.h"
#include "tools/io/files.h"
#include "tools/io/npy.h"

namespace hunch::fuzz {
namespace {

using Bytes = std::span<const std::byte>;

void run_import(Bytes input) {
  exercise_model(unwrap(import_model_memory(input, {.limits = small_limits})));
}

/// Anyone who writes an asset can compute its checksum, so the reader must not depend on it.
void run_asset(Bytes input) {
  std::vector<std::byte> sealed(input.begin(), input.end());
  if (input.size() >= checksum_size) {
    const uint64_t checksum = asset_checksum(input.first(input.size() - checksum_size));
    std::memcpy(&sealed[input.size() - checksum_size], &checksum, checksum_size);
  }
  exercise_model(unwrap(Model::load_memory(sealed, {.limits = small_limits})));
}

void run_npy(Bytes input) {
  const Tensor tensor = io::decode_npy(input);
  const Result<Tensor> again = guarded([&] { return io::decode_npy(io::encode_npy(tensor)); });
  if (!again || again->shape() != tensor.shape() ||
      !std::ranges::equal(again->bytes(), tensor.bytes())) {
    fail(ErrorCode::internal, "the tensor changes when it is written and read again");
  }
  exercise_tensor(tensor);
}

void run_tensor_proto(Bytes input) { exercise_tensor(unwrap(import_tensor_proto(input)).tensor); }

void run_graph(Bytes input) { exercise_graph(build_graph(as_text(input))); }

constexpr FuzzTarget targets[] = {{"onnx", run_import, mutate_protobuf},
                                  {"tflite", run_import, mutate_numbers},
                                  {"asset", run_asset, mutate_numbers},
                                  {"npy", run_npy, mutate_numbers},
                                  {"tensor_proto", run_tensor_proto, mutate_protobuf},
                                  {"graph", run_graph, mutate_graph, false}};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return targets; }

std::string find_defect(const FuzzTarget& target, Bytes input) {
  const Status status = guarded([&] { target.run(input); });
  if (status) return {};
  const auto& [code, message] = status.error();
  if (message.empty()) return "a refusal has no message";
  return code == ErrorCode::internal ? message : "";
}

}  // namespace hunch::fuzz
