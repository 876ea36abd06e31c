// `validate` and `visit_layers`: the walks of edit.h that only read.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/limit_checks.h"
#include "edit/graft.h"
#include "edit/trial_shape.h"
#include "graph/model_access.h"
#include "hunch/edit.h"
#include "layers/check_layer.h"
#include "layers/custom_registry.h"
#include "layers/lower_graph.h"
#include "worker/context_state.h"

namespace hunch {
namespace {

using Kind = Finding::Kind;
using Layers = std::vector<const Layer*>;

/// One that survives five halvings, that of a single agent or token, and two that images often
/// have.
constexpr int64_t trial_sizes[] = {32, 1, 224, 256};

Layers readers_of(const Layer& layer) {
  Layers readers;
  for (int i = 0; i < layer.output_count(); ++i) {
    for (const InputSlot* reader : layer.output(i).readers()) readers.push_back(&reader->layer());
  }
  return readers;
}

/// Each layer after all that a depth-first walk along readers reaches from it.
Layers finishing_order(const Model& model) {
  Layers finished;
  std::unordered_set<const Layer*> seen;
  std::vector<std::pair<const Layer*, bool>> stack;  // true once its readers are above it
  for (const Layer* layer : model.layers()) stack.emplace_back(layer, false);
  while (!stack.empty()) {
    const auto [layer, is_open] = stack.back();
    stack.pop_back();
    if (is_open) finished.push_back(layer);
    if (is_open || !seen.insert(layer).second) continue;
    stack.emplace_back(layer, true);
    for (const Layer* reader : readers_of(*layer)) stack.emplace_back(reader, false);
  }
  return finished;
}

/// The groups of layers that all depend on each other, each after its sources: Kosaraju's way.
std::vector<Layers> components(const Model& model) {
  std::vector<Layers> groups;
  std::unordered_set<const Layer*> placed;
  const Layers finished = finishing_order(model);
  for (auto root = finished.rbegin(); root != finished.rend(); ++root) {
    if (!placed.insert(*root).second) continue;
    Layers& group = groups.emplace_back(1, *root);
    for (size_t next = 0; next < group.size(); ++next) {
      const Layer& layer = *group[next];
      for (int i = 0; i < layer.input_count(); ++i) {
        const OutputSlot* source = layer.input(i).source();
        if (source && placed.insert(&source->layer()).second) group.push_back(&source->layer());
      }
    }
    std::ranges::sort(group, {}, &Layer::id);
  }
  return groups;
}

/// What can be checked without shapes.
class StructureCheck {
 public:
  StructureCheck(const CustomRegistry* registry, const Limits& limits)
      : registry_(registry), limits_(limits) {}

  std::vector<Finding> findings;
  /// The model's own layers that can be lowered, each after its sources.
  Layers sound;
  bool too_deep = false;

  /// `holder` is the layer of the model itself that `graph` is inside, at the place `where`.
  void check(const Model& graph, const Layer* holder, const std::string& where, int depth) {
    for (const Layers& group : components(graph)) {
      const size_t obstacles = obstacles_;
      const auto reporter = [&](const Layer& layer) {
        return [&, id = (holder ? *holder : layer).id()](Kind kind, const std::string& message) {
          findings.push_back({kind, id, where + message});
          if (kind != Kind::unused) ++obstacles_;
        };
      };
      if (group.size() > 1 || std::ranges::count(readers_of(*group[0]), group[0]) > 0) {
        const auto name = [](const Layer* layer) { return describe(*layer); };
        reporter (*group[0])(Kind::cycle, "a cycle runs through " + join(group, ", ", name));
      }
      for (const Layer* layer : group) {
        const auto report = reporter(*layer);
        check_alone(*layer, report);
        for (const auto& [name, value] : layer->attributes()) {
          const auto* subgraph = std::get_if<Subgraph>(&value);
          if (!subgraph || !*subgraph || too_deep) continue;
          if (const Status allowed = guarded([&] { check_subgraph_depth(limits_, depth + 1); });
              !allowed) {
            report(Kind::bad_layer, text("{}: {}", describe(*layer), allowed.error().message));
            too_deep = true;
            continue;
          }
          check(**subgraph, holder ? holder : layer,
                text("{}{}: {}: ", where, describe(*layer), name), depth + 1);
        }
      }
      if (!holder && obstacles == obstacles_) sound.push_back(group[0]);
    }
  }

 private:
  template <class Report>
  void check_alone(const Layer& layer, const Report& report) {
    if (!is_graph_end(layer.type()) && !layer.has_flag(LayerFlags::preserve) &&
        readers_of(layer).empty()) {
      report(Kind::unused, describe(layer) + ": nothing reads it");
    }
    const size_t obstacles = obstacles_;
    if (layer.type() == "Output" && !layer.input(0).source()) {
      report(Kind::loose_slot, describe(layer) + ": it has no source");
    }
    const LayerTypeInfo* type = find_layer_type(layer.type());
    const int listed = type ? static_cast<int>(type->inputs.size()) : 0;
    const bool variadic = listed > 0 && type->inputs.back().variadic;
    for (int i = 0; i < listed || (variadic && i < layer.input_count()); ++i) {
      const OperandInfo& input = type->inputs[static_cast<size_t>(std::min(i, listed - 1))];
      if (input.optional || (i < layer.input_count() && layer.input(i).source())) continue;
      report(Kind::loose_slot,
             text("{}: input {} ({}) is not connected", describe(layer), i, input.name));
    }
    if (obstacles != obstacles_) return;

    if (const Status checked = guarded([&] { check_layer(layer); }); !checked) {
      report(Kind::bad_layer, checked.error().message);
    } else if (layer.type() == "StandIn" && !registry_) {
      report(Kind::unchecked, describe_stand_in(layer) + ": its shapes take a context to know");
    } else if (layer.type() == "StandIn" && !registry_->find(layer)) {
      report(Kind::bad_layer, describe_stand_in(layer) + ": that type is not registered");
    }
  }

  const CustomRegistry* registry_;
  const Limits& limits_;
  size_t obstacles_ = 0;  // findings that keep a layer from being lowered
};

/// Lowers every layer whose sources could be, with one size for all dynamic dimensions.
class Trial {
 public:
  Trial(const Layers& layers, const std::vector<ExampleInput>& examples, int64_t size,
        const Limits& limits)
      : examples_(examples), size_(size) {
    sketch_.tape = &tape_;
    sketch_.limits = limits;
    for (const Layer* layer : layers) lower(*layer);
  }

  std::vector<Finding> findings;
  size_t passed = 0;

  bool depends_on_size() const {
    return std::ranges::count(findings, Kind::trial_mismatch, &Finding::kind) > 0;
  }

  std::optional<Shape> shape_of(const OutputSlot* slot) const {
    const auto known = known_.find(slot);
    if (known == known_.end() || !known->second.flow.tensor) return std::nullopt;
    std::vector<int64_t> extents;
    for (const Dim& dim : known->second.flow.tensor.shape) extents.push_back(dim.planned());
    return Shape(extents);
  }

 private:
  struct Known {
    Flow flow;
    bool on_trial = false;  // it follows from a size that was made up
  };

  /// Elements that only a run can tell, so that a lowering which asks for them throws NeedsRun.
  Value unknown_elements(DataType type, const Dims& shape) {
    Value value = builder_.allocate(type, shape);
    builder_.emit({.primitive = &kernels::random, .outputs = {value}});
    return value;
  }

  void lower_input(const Layer& layer) {
    const TensorDescriptor& declared = layer.output().descriptor();
    const auto example = std::ranges::find(examples_, layer.name(), &ExampleInput::name);
    Known known;
    if (example != examples_.end()) {
      const TensorView& value = example->value;
      known.flow.tensor =
          value.data ? builder_.table(value)
                     : unknown_elements(value.type, {value.shape.begin(), value.shape.end()});
    } else if (declared.has_shape() && size_of(declared.data_type()) > 0) {
      Dims shape;
      for (const Dimension& dimension : declared.shape()) {
        shape.emplace_back(dimension.is_dynamic() ? size_ : dimension.extent);
        known.on_trial |= dimension.is_dynamic();
      }
      on_trial_ = known.on_trial;
      known.flow.tensor =
          with_context([&] { return describe(layer); },
                       [&] { return unknown_elements(declared.data_type(), shape); });
    } else {
      return report(Kind::unchecked, layer,
                    describe(layer) + ": its type or rank is not declared; give an example of it");
    }
    known_[&layer.output()] = std::move(known);
  }

  void lower_known(const Layer& layer) {
    if (layer.type() == "Input") return lower_input(layer);
    if (layer.type() == "Output") return;
    if (const Tensor* constant = layer.constant()) {
      known_[&layer.output()] = {{builder_.constant(*constant)}};
      return;
    }
    std::vector<Flow> inputs;
    for (int i = 0; i < layer.input_count(); ++i) {
      const OutputSlot* source = layer.input(i).source();
      const auto known = known_.find(source);
      if (source && known == known_.end()) return;
      inputs.push_back(source ? known->second.flow : Flow());
      on_trial_ |= source && known->second.on_trial;
    }
    sketch_.first_node_of_layer = sketch_.nodes.size();
    for (int i = 0; Flow & flow : lower_layer(builder_, layer, std::move(inputs))) {
      // A count that depends on the data is tried at its largest.
      const bool counted = bool(std::exchange(flow.trim_count, {}));
      known_[&layer.output(i++)] = {std::move(flow), on_trial_ || counted};
    }
    ++passed;
  }

  void lower(const Layer& layer) {
    on_trial_ = false;
    try {
      lower_known(layer);
    } catch (const NeedsRun&) {
      report(Kind::unchecked, layer, describe(layer) + ": it takes a run to know its shapes");
    } catch (const Failure& failure) {
      if (failure.error().code == ErrorCode::out_of_memory && !on_trial_) throw;
      const std::string& message = failure.error().message;
      if (!on_trial_) return report(Kind::mismatch, layer, message);
      report(Kind::trial_mismatch, layer,
             text("{} (at trial sizes: every dynamic dimension is {}, and counts that depend on "
                  "the data are at their largest; other sizes may work)",
                  message, size_));
    }
  }

  void report(Kind kind, const Layer& layer, std::string message) {
    findings.push_back({kind, layer.id(), std::move(message)});
  }

  const std::vector<ExampleInput>& examples_;
  int64_t size_;
  DimTape tape_;
  Sketch sketch_;
  Builder builder_{sketch_};
  std::unordered_map<const OutputSlot*, Known> known_;
  bool on_trial_ = false;  // of the layer being lowered
};

/// Of the trial that gets furthest.
std::vector<Finding> check_shapes(const Layers& layers, const std::vector<ExampleInput>& examples,
                                  const Limits& limits) {
  std::vector<Finding> best;
  std::optional<size_t> most_passed;
  for (const int64_t size : trial_sizes) {
    Trial trial(layers, examples, size, limits);
    if (!trial.depends_on_size()) return std::move(trial.findings);
    if (most_passed && trial.passed <= *most_passed) continue;
    most_passed = trial.passed;
    best = std::move(trial.findings);
  }
  return best;
}

void check_examples(const std::vector<Port>& ports, const std::vector<ExampleInput>& examples) {
  for (const auto& [name, value] : examples) {
    const TensorDescriptor& declared = ports[port_index(ports, name, "input")].descriptor;
    const DataType type = declared.data_type();
    if (size_of(value.type) == 0 || (type != DataType::undefined && type != value.type) ||
        !declared.accepts(value.shape)) {
      fail(ErrorCode::invalid_argument, "input '{}' should be {}, but its example is {} {}", name,
           to_string(declared), to_string(value.type), to_string(value.shape));
    }
  }
}

std::vector<Attribute> attributes_with_defaults(const Layer& layer) {
  std::vector<Attribute> all(layer.attributes().begin(), layer.attributes().end());
  const LayerTypeInfo* type = find_layer_type(layer.type());
  if (!type) return all;
  for (const AttributeInfo& info : type->attributes) {
    if (!info.default_value || layer.find_attribute(info.name)) continue;
    all.insert(std::ranges::lower_bound(all, info.name, {}, &Attribute::name),
               {info.name, *info.default_value});
  }
  return all;
}

void visit_graph(const Model& graph, const VisitedLayer* parent,
                 const std::function<void(const VisitedLayer&)>& visitor) {
  for (const Layer* layer : unwrap(graph.sorted_layers())) {
    const std::vector<Attribute> attributes = attributes_with_defaults(*layer);
    std::vector<const Tensor*> constants;
    for (int i = 0; i < layer->input_count(); ++i) {
      const OutputSlot* source = layer->input(i).source();
      constants.push_back(source ? source->layer().constant() : nullptr);
    }
    const VisitedLayer visited{*layer, attributes, constants, parent};
    visitor(visited);
    for (const Attribute& attribute : attributes) {
      const auto* subgraph = std::get_if<Subgraph>(&attribute.value);
      if (subgraph && *subgraph) visit_graph(**subgraph, &visited, visitor);
    }
  }
}

}  // namespace

std::optional<Shape> trial_shape(const Model& model, const Port& output, int64_t size) {
  const Limits limits;
  const std::vector<ExampleInput> none;
  const Result<std::optional<Shape>> shape = guarded([&]() -> std::optional<Shape> {
    StructureCheck structure(nullptr, limits);
    structure.check(model, nullptr, "", 0);
    if (structure.too_deep) return std::nullopt;
    return Trial(structure.sound, none, size, limits)
        .shape_of(model.find_layer(output.layer_id)->input(0).source());
  });
  return shape ? *shape : std::nullopt;
}

bool Finding::is_error() const {
  return kind != Kind::trial_mismatch && kind != Kind::unchecked && kind != Kind::unused;
}

Result<std::vector<Finding>> validate(const Model& model, const ValidateOptions& options) {
  return guarded([&] {
    check_examples(model.inputs(), options.inputs);
    const CustomRegistry* registry =
        options.context ? ContextAccess::state(*options.context)->custom_layers.get() : nullptr;
    const Limits limits =
        options.context ? ContextAccess::state(*options.context)->options.limits : Limits();
    Model copy = model.clone();
    StructureCheck structure(registry, limits);
    structure.check(copy, nullptr, "", 0);
    std::vector<Finding> findings = std::move(structure.findings);
    if (structure.too_deep) return findings;
    if (registry) {
      // Types that are not registered are among the findings already.
      const Status bound = guarded([&] { bind_stand_ins(copy, *registry); });
      if (!bound && bound.error().code != ErrorCode::unsupported) unwrap(bound);
    }
    std::ranges::move(check_shapes(structure.sound, options.inputs, limits),
                      std::back_inserter(findings));
    std::ranges::stable_sort(findings, {}, &Finding::layer_id);
    return findings;
  });
}

Status visit_layers(const Model& model, const std::function<void(const VisitedLayer&)>& visitor) {
  return guarded([&] {
    if (!visitor) fail(ErrorCode::invalid_argument, "the visitor is empty");
    visit_graph(model, nullptr, visitor);
  });
}

}  // namespace hunch
