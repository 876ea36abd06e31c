// Models and programs.
#include "bindings/c/objects.h"
#include "hunch/pending.h"
#ifdef HUNCH_HAS_IMPORTER
#include "hunch/import.h"
#include "hunch/import_settings.h"
#include "importer/src/importer_internal.h"
#include "internal.h"
#endif

using namespace hunch;
using namespace hunch::capi;

namespace {

#ifdef HUNCH_HAS_IMPORTER
/// From the file at `path`, or if that is null from `bytes`.
hunch_model import_from(const char* path, std::span<const std::byte> bytes,
                        const hunch_import_options* given) {
  const hunch_import_options options = read_options(given, {});
  ImportOptions converted{.weights_folder = or_empty(options.weights_folder),
                          .stand_ins = options.stand_ins != 0,
                          .limits = to_limits(options.limits),
                          .signature = or_empty(options.signature)};
  if (options.settings) converted.settings = unwrap(ImportSettings::from_json(options.settings));
  Model model =
      unwrap(path ? import_model(path, converted) : import_model_memory(bytes, converted));
  if (options.settings || options.optimize != 0) unwrap(optimize(model, converted.limits));
  return make_handle<ModelObject>(std::move(model));
}

/// The other files that importing `path` reads, relative to its folder. Each name ends in a 0.
std::string import_files(const char* path, const Limits& limits) {
  const std::filesystem::path source = to_path(path).lexically_normal();
  std::string names;
  for (const std::string& file : files_of_source(path, limits)) {
    const std::filesystem::path found = to_path(file).lexically_normal();
    if (found != source) names += to_utf8(found.lexically_relative(source.parent_path())) + '\0';
  }
  return names;
}
#else
[[noreturn]] void refuse_import() {
  fail(ErrorCode::unsupported, "this library was built without the importer; load a .hunch asset");
}
hunch_model import_from(const char*, std::span<const std::byte>, const void*) { refuse_import(); }
std::string import_files(const char*, const Limits&) { refuse_import(); }
#endif

LoadOptions to_options(const hunch_load_options* given) {
  const hunch_load_options options = read_options(given, {});
  require_pair(options.allocate, options.deallocate, "allocate and deallocate");
  return {.in_place = options.in_place != 0,
          .limits = to_limits(options.limits),
          .allocator = {options.allocate, options.deallocate, options.allocator_user}};
}

struct LoadingObject : Object {
  static constexpr Kind kind = Kind::loading;
  explicit LoadingObject(Pending<Program> started) : pending(std::move(started)) {}

  Pending<Program> pending;
};

}  // namespace

hunch_status hunch_load_options_init(hunch_load_options* options, size_t size) {
  return init_options(__func__, options, size, {});
}

hunch_status hunch_import_options_init(hunch_import_options* options, size_t size) {
  return init_options(__func__, options, size, {});
}

hunch_status hunch_model_load(const char* path, const hunch_load_options* options,
                              hunch_model* model) {
  return call(__func__, model, "model", [&] {
    return make_handle<ModelObject>(
        unwrap(Model::load(required(path, "path"), to_options(options))));
  });
}

hunch_status hunch_model_load_memory(const void* data, size_t bytes,
                                     const hunch_load_options* options, hunch_model* model) {
  return call(__func__, model, "model", [&] {
    return make_handle<ModelObject>(
        unwrap(Model::load_memory(bytes_at(data, bytes, "data"), to_options(options))));
  });
}

hunch_status hunch_model_load_reader(hunch_read read, void* user, uint64_t bytes,
                                     const hunch_load_options* options, hunch_model* model) {
  return call(__func__, model, "model", [&] {
    return make_handle<ModelObject>(
        unwrap(Model::load(AssetReader{required(read, "read"), user, bytes}, to_options(options))));
  });
}

hunch_status hunch_model_import(const char* path, const hunch_import_options* options,
                                hunch_model* model) {
  return call(__func__, model, "model",
              [&] { return import_from(required(path, "path"), {}, options); });
}

hunch_status hunch_model_import_memory(const void* data, size_t bytes,
                                       const hunch_import_options* options, hunch_model* model) {
  return call(__func__, model, "model",
              [&] { return import_from(nullptr, bytes_at(data, bytes, "data"), options); });
}

hunch_status hunch_list_import_files(const char* path, const hunch_limits* limits, char* buffer,
                                     size_t capacity, size_t* bytes) {
  return call(__func__, [&] {
    const std::string names = import_files(required(path, "path"), to_limits(limits));
    write_bytes(std::as_bytes(std::span(names)), "the list", buffer, capacity, bytes);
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
    write_bytes(asset, "the asset", buffer, capacity, bytes);
  });
}

hunch_status hunch_model_count_metadata(hunch_model model, size_t* count) {
  return call(__func__,
              [&] { result(count, "count") = get<ModelObject>(model).model.metadata().size(); });
}

hunch_status hunch_model_get_metadata(hunch_model model, size_t index, const char** key,
                                      const char** value) {
  return call(__func__, [&] {
    const Metadata& metadata = get<ModelObject>(model).model.metadata();
    check_index(index, metadata.size());
    const auto entry = std::next(metadata.begin(), static_cast<ptrdiff_t>(index));
    result(key, "key") = entry->first.c_str();
    result(value, "value") = entry->second.c_str();
  });
}

hunch_status hunch_program_create(hunch_context context, hunch_model model, int32_t backend,
                                  hunch_program* program) {
  return call(__func__, program, "program", [&] {
    const ContextObject& parent = get<ContextObject>(context);
    return make_handle<ProgramObject>(
        unwrap(parent.context.compile(get<ModelObject>(model).model, to_backend(backend))),
        &parent);
  });
}

hunch_status hunch_loading_start(hunch_context context, const char* path,
                                 const hunch_load_options* options, int32_t backend,
                                 hunch_loading* loading) {
  return call(__func__, loading, "loading", [&] {
    const ContextObject& parent = get<ContextObject>(context);
    return make_handle<LoadingObject>(load_in_background(parent.context, required(path, "path"),
                                                         to_options(options), to_backend(backend)),
                                      &parent);
  });
}

hunch_status hunch_loading_poll(hunch_loading loading, int32_t* ready, float* share) {
  return call(__func__, [&] {
    Pending<Program>& pending = get<LoadingObject>(loading).pending;
    if (ready != nullptr) *ready = pending.ready();
    if (share != nullptr) *share = pending.progress();
  });
}

hunch_status hunch_loading_take(hunch_loading loading, hunch_program* program) {
  return call(__func__, program, "program", [&] {
    auto& object = get<LoadingObject>(loading);
    return make_handle<ProgramObject>(unwrap(object.pending.take()), &object);
  });
}
