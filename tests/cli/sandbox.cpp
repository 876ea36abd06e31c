#include "sandbox.h"

#include "platform/file.h"
#include "support/platform/system.h"
#include "tools/io/npy.h"

namespace hunch::test {

void Sandbox::write(std::string_view name, std::string_view content) const {
  io::make_folder(io::parent_of(path(name)));
  write_file_atomically(path(name), bytes_of(content));
}

std::string Sandbox::read(std::string_view name) const {
  return std::string(as_text(read_file(path(name)).bytes));
}

bool Sandbox::exists(std::string_view name) const { return io::path_exists(path(name)); }

Outcome Sandbox::hunch(const Words& arguments) const {
  Words command{HUNCH_COMMAND_WORDS};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const int status = run_program(command, path(""), path(".out"), path(".err"));
  return {status, read(".out"), read(".err")};
}

std::string Sandbox::succeeds(const Words& arguments) const {
  const Outcome outcome = hunch(arguments);
  REQUIRE_MESSAGE(outcome.status == 0, text("hunch {}: {}", join(arguments, " "), outcome.err));
  return outcome.out;
}

Outcome Sandbox::fails(int status, const Words& arguments, const Words& causes) const {
  INFO(text("hunch {}", join(arguments, " ")));
  Outcome outcome = hunch(arguments);
  CHECK(outcome.status == status);
  check_contains(outcome.err, causes);
  return outcome;
}

void check_contains(const std::string& found, const Words& parts) {
  for (const std::string& part : parts) {
    CHECK_MESSAGE(found.find(part) != std::string::npos, text("no \"{}\" in: {}", part, found));
  }
}

std::string npy(const Tensor& tensor) { return std::string(as_text(io::encode_npy(tensor))); }

std::string sum_model() {
  const TensorDescriptor pairs(DataType::float32, {"batch", 2});
  return encode({.graph = {.inputs = {{"a", pairs}, {"b", pairs}},
                           .nodes = {{"Add", {"a", "b"}, {"sum"}, {}, "adder"},
                                     {"Sub", {"a", "b"}, {"difference"}, {}, "subtracter"}},
                           .outputs = {{"sum", pairs}, {"difference", pairs}}}});
}

std::string external_model() {
  const Proto weights = Proto()
                            .packed(1, {64, 64})
                            .number(2, 1)
                            .bytes(8, "w")
                            .number(14, 1)
                            .bytes(13, Proto().bytes(1, "location").bytes(2, "weights.bin").str());
  return encode({.graph = {.inputs = {{"x", {DataType::float32, {1, 64}}}},
                           .nodes = {{"MatMul", {"x", "w"}, {"y"}}},
                           .outputs = {{"y"}},
                           .extra = Proto().bytes(5, weights.str())}});
}

std::string diagonal_weights(float gain) {
  std::vector<float> weights(size_t{64} * 64);
  for (size_t i = 0; i < weights.size(); i += 65) weights[i] = gain;
  return std::string(as_text(std::as_bytes(std::span(weights))));
}

std::string relu_model(const TensorDescriptor& x) {
  return encode(
      {.graph = {.inputs = {{"x", x}}, .nodes = {{"Relu", {"x"}, {"y"}}}, .outputs = {{"y"}}}});
}

}  // namespace hunch::test
