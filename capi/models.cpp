// Contexts, models, programs and their ports.
#include <algorithm>

#include "capi/objects.h"
#ifdef HUNCH_HAS_IMPORTER
#include "hunch/import.h"
#endif

using namespace hunch;
using namespace hunch::capi;

namespace {

const hunch_context_options context_defaults{.threads = ContextOptions().threads};

void require_pair(bool first, bool second, const char* names) {
  if (first != second) fail(ErrorCode::invalid_argument, "give both or neither of {}", names);
}

void forward_log(LogLevel level, const char* message, void* user) {
  const auto& hooks = *static_cast<const hunch_context_options*>(user);
  hooks.log(static_cast<int32_t>(level), message, hooks.log_user);
}

/// From the file at `path`, or if that is null from `bytes`.
hunch_model import_from([[maybe_unused]] const char* path,
                        [[maybe_unused]] std::span<const std::byte> bytes,
                        [[maybe_unused]] const hunch_import_options* given) {
#ifdef HUNCH_HAS_IMPORTER
  const hunch_import_options options = read_options(given, {});
  const ImportOptions converted{
      .weights_folder = options.weights_folder ? options.weights_folder : "",
      .stand_ins = options.stand_ins != 0};
  Model model =
      unwrap(path ? import_model(path, converted) : import_model_memory(bytes, converted));
  if (options.optimize != 0) unwrap(optimize(model));
  return make_handle<ModelObject>(std::move(model));
#else
  fail(ErrorCode::unsupported, "this library was built without the importer; load a .hunch asset");
#endif
}

LoadOptions to_options(const hunch_load_options* options) {
  return {.in_place = read_options(options, {}).in_place != 0};
}

const PortOwner& ports_of(hunch_handle owner) {
  return static_cast<PortOwner&>(
      find(owner, {Kind::model, Kind::program, Kind::worker, Kind::batcher}));
}

hunch_port describe(const std::vector<Port>& ports, size_t index) {
  if (index >= ports.size()) {
    fail(ErrorCode::invalid_argument, "index {} is out of range: there are {}", index,
         ports.size());
  }
  const Port& port = ports[index];
  const TensorDescriptor& tensor = port.descriptor;
  const bool has_rank = tensor.has_shape() && tensor.shape().size() <= max_rank;
  hunch_port described{port.name.c_str(), static_cast<hunch_binding>(port.id),
                       static_cast<int32_t>(tensor.data_type()),
                       static_cast<int32_t>(tensor.layout()),
                       has_rank ? static_cast<int32_t>(tensor.shape().size()) : -1};
  for (int axis = 0; axis < described.rank; ++axis) {
    const Dimension& dimension = tensor.shape()[static_cast<size_t>(axis)];
    described.shape[axis] = dimension.is_dynamic() ? -1 : dimension.extent;
    described.dimension_names[axis] = dimension.name.c_str();
  }
  return described;
}

hunch_binding find_port(const std::vector<Port>& ports, const char* name, const char* kind) {
  const auto found =
      std::ranges::find(ports, std::string_view(required(name, "name")), &Port::name);
  if (found == ports.end()) {
    fail(ErrorCode::invalid_argument, "the model has no {} named '{}'; its {}s are: {}", kind, name,
         kind, join(ports, ", ", [](const Port& port) { return text("'{}'", port.name); }));
  }
  return static_cast<hunch_binding>(found->id);
}

}  // namespace

hunch_status hunch_context_options_init(hunch_context_options* options, size_t size) {
  return init_options(__func__, options, size, context_defaults);
}

hunch_status hunch_context_create(const hunch_context_options* options, hunch_context* context) {
  return call(__func__, [&] {
    hunch_context& made = result(context, "context");
    const auto hooks =
        std::make_shared<hunch_context_options>(read_options(options, context_defaults));
    require_pair(hooks->allocate, hooks->deallocate, "allocate and deallocate");
    require_pair(hooks->enqueue, hooks->wait, "enqueue and wait");
    require_pair(hooks->begin_scope, hooks->end_scope, "begin_scope and end_scope");
    auto object = std::make_unique<ContextObject>(
        ContextOptions{.threads = hooks->threads,
                       .allocator = {hooks->allocate, hooks->deallocate, hooks->allocator_user},
                       .jobs = {hooks->enqueue, hooks->wait, hooks->jobs_user},
                       .log = {hooks->log ? forward_log : nullptr, hooks.get()},
                       .profiler = {hooks->begin_scope, hooks->end_scope, hooks->profiler_user},
                       .clock = {hooks->now_ns, hooks->clock_user}});
    object->hook_state = hooks;
    made = add_object(Kind::context, std::move(object));
  });
}

hunch_status hunch_context_describe(hunch_context context, int32_t* threads,
                                    const char** cpu_target) {
  return call(__func__, [&] {
    const ContextObject& object = get<ContextObject>(context);
    result(threads, "threads") = object.context.threads();
    const char*& name = result(cpu_target, "cpu_target");
    if (!object.cpu_target) throw Failure(object.cpu_target.error());
    name = object.cpu_target->c_str();
  });
}

hunch_status hunch_load_options_init(hunch_load_options* options, size_t size) {
  return init_options(__func__, options, size, {});
}

hunch_status hunch_import_options_init(hunch_import_options* options, size_t size) {
  return init_options(__func__, options, size, {});
}

hunch_status hunch_model_load(const char* path, const hunch_load_options* options,
                              hunch_model* model) {
  return call(__func__, [&] {
    hunch_model& made = result(model, "model");
    made =
        make_handle<ModelObject>(unwrap(Model::load(required(path, "path"), to_options(options))));
  });
}

hunch_status hunch_model_load_memory(const void* data, size_t bytes,
                                     const hunch_load_options* options, hunch_model* model) {
  return call(__func__, [&] {
    hunch_model& made = result(model, "model");
    made = make_handle<ModelObject>(
        unwrap(Model::load_memory(bytes_at(data, bytes, "data"), to_options(options))));
  });
}

hunch_status hunch_model_import(const char* path, const hunch_import_options* options,
                                hunch_model* model) {
  return call(__func__, [&] {
    hunch_model& made = result(model, "model");
    made = import_from(required(path, "path"), {}, options);
  });
}

hunch_status hunch_model_import_memory(const void* data, size_t bytes,
                                       const hunch_import_options* options, hunch_model* model) {
  return call(__func__, [&] {
    hunch_model& made = result(model, "model");
    made = import_from(nullptr, bytes_at(data, bytes, "data"), options);
  });
}

hunch_status hunch_model_save(hunch_model model, const char* path) {
  return call(__func__,
              [&] { unwrap(get<ModelObject>(model).model.save(required(path, "path"))); });
}

hunch_status hunch_model_save_memory(hunch_model model, void* buffer, size_t capacity,
                                     size_t* bytes) {
  return call(__func__, [&] {
    const std::vector<std::byte> asset = unwrap(get<ModelObject>(model).model.serialize());
    result(bytes, "bytes") = asset.size();
    if (buffer == nullptr) return;
    if (capacity < asset.size()) {
      fail(ErrorCode::invalid_argument, "the asset has {} bytes, but the buffer {}", asset.size(),
           capacity);
    }
    std::ranges::copy(asset, static_cast<std::byte*>(buffer));
  });
}

hunch_status hunch_program_create(hunch_context context, hunch_model model, int32_t backend,
                                  hunch_program* program) {
  return call(__func__, [&] {
    hunch_program& made = result(program, "program");
    const ContextObject& parent = get<ContextObject>(context);
    made = make_handle<ProgramObject>(
        unwrap(parent.context.compile(get<ModelObject>(model).model, to_backend(backend))),
        &parent);
  });
}

hunch_status hunch_count_ports(hunch_handle owner, size_t* inputs, size_t* outputs) {
  return call(__func__, [&] {
    const PortOwner& ports = ports_of(owner);
    result(inputs, "inputs") = ports.inputs.size();
    result(outputs, "outputs") = ports.outputs.size();
  });
}

hunch_status hunch_describe_input(hunch_handle owner, size_t index, hunch_port* port, size_t size) {
  return call(__func__,
              [&] { write_struct(port, size, describe(ports_of(owner).inputs, index), "port"); });
}

hunch_status hunch_describe_output(hunch_handle owner, size_t index, hunch_port* port,
                                   size_t size) {
  return call(__func__,
              [&] { write_struct(port, size, describe(ports_of(owner).outputs, index), "port"); });
}

hunch_status hunch_find_input(hunch_handle owner, const char* name, hunch_binding* input) {
  return call(__func__,
              [&] { result(input, "input") = find_port(ports_of(owner).inputs, name, "input"); });
}

hunch_status hunch_find_output(hunch_handle owner, const char* name, hunch_binding* output) {
  return call(__func__, [&] {
    result(output, "output") = find_port(ports_of(owner).outputs, name, "output");
  });
}
