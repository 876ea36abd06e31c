#include "tools/command/reports.h"

#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "hunch/import_settings.h"
#include "internal.h"
#include "tools/io/npy.h"
#include "tools/io/ports.h"

namespace hunch::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Prints in ASCII, with U+FFFD for what is not UTF-8.
void print(const Json& json) {
  (void)std::puts(json.dump(2, ' ', true, Json::error_handler_t::replace).c_str());
}

template <class Range, class ToJson>
Json array_of(const Range& items, ToJson to_json) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(to_json(item));
  return array;
}

Json shape_json(const Shape& shape) { return std::vector(shape.begin(), shape.end()); }

Json dimension_json(const Dimension& dimension) {
  if (!dimension.is_dynamic()) return dimension.extent;
  return dimension.name.empty() ? Json() : Json(dimension.name);
}

/// Gives the options the form that they have in a settings file.
Json texture_json(const TextureOptions& options) {
  ImportSettings settings;
  settings.inputs["any"].texture = options;
  return Json::parse(unwrap(settings.to_json()))["inputs"]["any"]["texture"];
}

Json names_json(const Port& port) {
  Json json = {{"name", port.name}};
  if (!port.tensor.empty()) json["tensor"] = port.tensor;
  return json;
}

void add_quantization(const Quantization& how, Json& json) {
  if (how.scales.empty()) return;
  std::vector<int64_t> zeros = how.zero_points;
  zeros.resize(how.scales.size());
  json["scale"] = how.axis ? Json(how.scales) : Json(how.scales[0]);
  json["zero_point"] = how.axis ? Json(zeros) : Json(zeros[0]);
  if (how.axis) json["quantized_axis"] = *how.axis;
}

Json port_json(const Model& model, const Port& port) {
  const TensorDescriptor& tensor = port.descriptor;
  const bool has_type = tensor.data_type() != DataType::undefined;
  Json json = names_json(port);
  json["dtype"] = has_type ? Json(to_string(tensor.data_type())) : Json();
  json["shape"] = tensor.has_shape() ? array_of(tensor.shape(), dimension_json) : Json();
  add_quantization(tensor.quantization(), json);
  if (!port.labels.empty()) json["labels"] = port.labels;
  if (port.texture) json["texture"] = texture_json(*port.texture);
  if (const auto output = io::feeding_output(model, port)) json["fed_by"] = *output;
  return json;
}

Json layer_json(const Layer* layer) {
  Json json = {{"name", layer->name()}, {"type", layer->type()}};
  for (const auto& [name, graph] : subgraphs_of(*layer)) {
    json["subgraphs"][name] = array_of(working_layers(graph), layer_json);
  }
  return json;
}

Json output_json(const RunReport::Output& output) {
  Json json = names_json(*output.port);
  json["file"] = output.file.empty() ? Json() : Json(output.file);
  json["dtype"] = to_string(io::npy_type(output.value.data_type()));
  json["shape"] = shape_json(output.value.shape());
  if (!is_floating_point(output.value.data_type()))
    add_quantization(output.port->descriptor.quantization(), json);
  if (!output.png.empty()) json["png"] = output.png;
  return json;
}

Json step_json(const BenchReport& report, size_t index) {
  const StepProfile& step = report.layers[index];
  const StepWork& work = report.work[index];
  const io::StepLimit& limit = report.limits[index];
  const double nearness = limit.nearness(mean_us(step) / 1e6);
  return {{"names", step.layers},
          {"type", step.type},
          {"kernel", step.kernel},
          {"backend", to_string(step.backend)},
          {"shape", shape_json(step.shape)},
          {"multiply_adds", step.multiply_adds},
          {"mean_us", std::round(mean_us(step) * 1000) / 1000},
          {"operations", std::round(work.operations * work.rounds)},
          {"bytes", std::round(work.bytes * work.rounds)},
          {"bound", nearness > 0 ? Json(limit.bound()) : Json()},
          {"nearness", nearness > 0 ? Json(nearness) : Json()}};
}

}  // namespace

std::vector<const Layer*> working_layers(const Model& model) {
  std::vector<const Layer*> layers = unwrap(model.sorted_layers());
  std::erase_if(layers, [](const Layer* layer) { return is_graph_end(layer->type()); });
  return layers;
}

double mean_us(const StepProfile& step) {
  if (step.runs == 0) return 0;
  return static_cast<double>(step.total.count()) / 1000 / static_cast<double>(step.runs);
}

void print_json(const InspectReport& report) {
  const Model& model = *report.model;
  const auto of_port = [&](const Port& port) { return port_json(model, port); };
  print({{"name", model.name()},
         {"metadata", model.metadata()},
         {"signatures", report.signatures},
         {"inputs", array_of(model.inputs(), of_port)},
         {"outputs", array_of(model.outputs(), of_port)},
         {"weight_bytes", report.weight_bytes},
         {"layer_counts", report.layer_counts},
         {"layers", array_of(working_layers(model), layer_json)}});
}

void print_json(const RunReport& report) {
  Json json = {{"outputs", array_of(report.outputs, output_json)},
               {"fallback_layers", report.fallback_layers}};
  for (const auto& [name, mapping] : report.images) {
    json["images"].push_back({{"name", name},
                              {"width", mapping.width},
                              {"height", mapping.height},
                              {"to_image", mapping.matrix}});
  }
  print(json);
}

void print_json(const BenchReport& report) {
  Json json = {{"median_us", report.median_us},
               {"p99_us", report.p99_us},
               {"runs", report.runs},
               {"load_us", report.load_us},
               {"first_run_us", report.first_run_us},
               {"allocations_per_run", report.allocations_per_run},
               {"arena_bytes", report.arena_bytes},
               {"fallback_layers", report.fallback_layers}};
  if (report.steps) {
    json["steps_per_run"] = report.steps->per_run;
    json["step_p99_us"] = report.steps->p99_us;
    json["step_max_us"] = report.steps->max_us;
  }
  json["machine"]["operations_per_second"] = report.machine.operations_per_second;
  for (size_t i = 0; const double rate : report.machine.bytes_per_second) {
    json["machine"]["bandwidth"].push_back(
        {{"working_set", io::MachineSpeed::set_bytes(i++)}, {"bytes_per_second", rate}});
  }
  json["layers"] = Json::array();
  for (size_t i = 0; i < report.layers.size(); ++i) json["layers"].push_back(step_json(report, i));
  print(json);
}

void print_json(const DevicesReport& report) {
  Json json = {{"cpu", {{"target", report.cpu_target}, {"threads", report.threads}}},
               {"opencl", Json::array()}};
  if (!report.opencl) json["opencl_error"] = report.opencl.error().message;
  for (const DeviceInfo& device : report.opencl ? *report.opencl : std::vector<DeviceInfo>()) {
    json["opencl"].push_back({{"name", device.name},
                              {"kind", to_string(device.kind)},
                              {"vendor", device.vendor},
                              {"platform", device.platform},
                              {"version", device.version},
                              {"driver", device.driver},
                              {"compute_units", device.compute_units},
                              {"memory_bytes", device.memory_bytes},
                              {"float64", device.float64},
                              {"gl_sharing", device.gl_sharing}});
  }
  print(json);
}

}  // namespace hunch::cli
