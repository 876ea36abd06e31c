// Writes the small assets that the Lua and C# tests run into the folder that it is given.
#include <cstdio>

#include "base/failure.h"
#include "hunch/model.h"

using namespace hunch;

namespace {

void add_result(Model& model, const char* type, const std::vector<OutputSlot*>& sources,
                const char* name, const TensorDescriptor& descriptor) {
  OutputSlot& result = unwrap(model.add_layer(type, "only", sources))->output();
  result.set_descriptor(descriptor);
  unwrap(model.add_output(name, result));
}

/// y = TYPE(x, memory), all float32 [batch, 2].
Model binary(const char* type) {
  Model model;
  const TensorDescriptor rows(DataType::float32, {"batch", 2});
  add_result(model, type,
             {unwrap(model.add_input("x", rows)), unwrap(model.add_input("memory", rows))}, "y",
             rows);
  unwrap(model.set_labels("y", {type, "\303\251t\303\251"}));
  model.metadata()["licence"] = "MIT";
  return model;
}

/// picked = values[index]; a run fails if that is out of range.
Model picker() {
  Model model;
  add_result(model, "Gather",
             {unwrap(model.add_input("values", {DataType::float16, {3}})),
              unwrap(model.add_input("index", {DataType::int64, {1}}))},
             "picked", {DataType::float16, {1}});
  return model;
}

/// Copies an image, but its input's own options turn it upside down.
Model flipper() {
  Model model;
  const TensorDescriptor image(DataType::float32, {1, 3, "height", "width"});
  add_result(model, "Relu", {unwrap(model.add_input("in", image))}, "out", image);
  unwrap(model.set_input_texture("in", TextureOptions{.layout = Layout::nchw, .flip_y = true}));
  return model;
}

}  // namespace

int main(int argc, char** argv) {
  const Status status = guarded([&] {
    if (argc != 2) fail(ErrorCode::invalid_argument, "usage: make_binding_models FOLDER");
    const std::string folder = argv[1];
    unwrap(binary("Add").save(folder + "/sum.hunch"));
    unwrap(binary("Mul").save(folder + "/product.hunch"));
    unwrap(picker().save(folder + "/picker.hunch"));
    unwrap(flipper().save(folder + "/flipper.hunch"));
  });
  if (!status) std::puts(status.error().message.c_str());
  return status ? 0 : 1;
}
