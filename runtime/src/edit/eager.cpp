#include "hunch/eager.h"

#include "base/failure.h"

namespace hunch {

Result<std::vector<Tensor>> execute_layer(const Context& context, std::string_view type,
                                          const std::vector<TensorView>& inputs,
                                          const std::vector<Attribute>& attributes,
                                          const ExecuteOptions& options) {
  return guarded([&] {
    Model model;
    std::vector<OutputSlot*> sources(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].type == DataType::undefined) continue;
      sources[i] = unwrap(model.add_input(std::to_string(i), TensorDescriptor(inputs[i])));
    }
    Layer& layer =
        *unwrap(model.add_layer(std::string(type), "eager", sources, options.output_count));
    for (const auto& [name, value] : attributes) layer.set_attribute(name, value);
    std::vector<BindingId> ids(static_cast<size_t>(layer.output_count()));
    for (int i = 0; i < layer.output_count(); ++i) {
      ids[i] = unwrap(model.add_output(std::to_string(i), layer.output(i)));
    }

    Worker worker =
        unwrap(context.make_worker(model, {.backend = options.backend, .seed = options.seed}));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (sources[i]) unwrap(worker.bind_input(sources[i]->name(), inputs[i]));
    }
    unwrap(worker.run());
    std::vector<Tensor> outputs;
    outputs.reserve(ids.size());
    for (const BindingId id : ids) {
      outputs.push_back(unwrap(Tensor::copy_of(unwrap(worker.output(id)))));
    }
    return outputs;
  });
}

}  // namespace hunch
