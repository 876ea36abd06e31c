#include "importing.h"

namespace hunch::test {

OnnxValue any_floats(std::string name) {
  return {std::move(name), TensorDescriptor().set_data_type(DataType::float32)};
}

OnnxModel x_to_y(std::vector<OnnxNode> nodes, int64_t opset) {
  return {.opset = opset,
          .graph = {.inputs = {any_floats("x")}, .nodes = std::move(nodes), .outputs = {{"y"}}},
          .domains = {"local", "com.microsoft"}};
}

Model imported(const OnnxModel& file) {
  return unwrap(import_model_memory(bytes_of(encode(file))));
}

void check_error(const Error* error, ErrorCode code, const std::vector<std::string>& parts) {
  INFO("expected an error with: ", join(parts));
  REQUIRE(error != nullptr);
  INFO("found: ", error->message);
  CHECK(error->code == code);
  for (const std::string& part : parts) CHECK(error->message.find(part) != std::string::npos);
}

void check_refused(const OnnxModel& file, ErrorCode code, const std::vector<std::string>& parts) {
  check_refused(import_model_memory(bytes_of(encode(file))), code, parts);
}

std::string sources_of(const Layer& layer) {
  std::vector<std::string> names(static_cast<size_t>(layer.input_count()), "-");
  for (int i = 0; i < layer.input_count(); ++i) {
    if (const OutputSlot* source = layer.input(i).source()) names[i] = source->name();
  }
  return join(names, " ");
}

const Layer& layer_of(const Model& model, std::string_view name) {
  const Layer* layer = model.find_layer(name);
  if (!layer) fail(ErrorCode::invalid_argument, "there is no layer '{}'", name);
  return *layer;
}

std::vector<Tensor> run(const OnnxModel& file, const std::vector<Tensor>& inputs) {
  const Context context;
  Worker worker = unwrap(context.make_worker(imported(file), {.backend = Backend::reference}));
  REQUIRE(inputs.size() == worker.inputs().size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    unwrap(worker.set_input(worker.inputs()[i].id, inputs[i]));
  }
  unwrap(worker.run());
  std::vector<Tensor> outputs;
  for (const Port& port : worker.outputs()) {
    outputs.push_back(unwrap(Tensor::copy_of(unwrap(worker.output(port.id)))));
  }
  return outputs;
}

void check_floats(const Tensor& found, const Shape& shape, const Floats& expected) {
  REQUIRE(to_string(found.shape()) == to_string(shape));
  const Floats values = values_of<float>(found);
  INFO("found ", join(values), ", expected ", join(expected));
  REQUIRE(values.size() == expected.size());
  for (size_t i = 0; i < values.size(); ++i) CHECK(values[i] == doctest::Approx(expected[i]));
}

}  // namespace hunch::test
