#include <algorithm>
#include <unordered_map>

#include "graph/describe.h"
#include "layers/lower_graph.h"
#include "passes/checks.h"
#include "plan/binder.h"

namespace hunch {
namespace {

using Kind = Finding::Kind;

/// A size that survives five halvings, that of a single agent or token, and two that images often
/// have.
constexpr int64_t trial_sizes[] = {32, 1, 224, 256};

/// Lowers every layer whose sources could be, with one size for all dynamic dimensions.
class Trial {
 public:
  Trial(const std::vector<const Layer*>& layers, const std::vector<ExampleInput>& examples,
        int64_t size, const Limits& limits)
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
    return Shape(planned_values(known->second.flow.tensor.shape));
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
  Sketch sketch_{.fold = fold_on_reference};
  Builder builder_{sketch_};
  std::unordered_map<const OutputSlot*, Known> known_;
  bool on_trial_ = false;  // of the layer being lowered
};

}  // namespace

std::vector<Finding> check_shapes(const std::vector<const Layer*>& layers,
                                  const std::vector<ExampleInput>& examples, const Limits& limits) {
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

std::optional<Shape> trial_shape(const Model& model, const Port& output, int64_t size) {
  const Limits limits;
  const std::vector<ExampleInput> none;
  const Result<std::optional<Shape>> shape = guarded([&]() -> std::optional<Shape> {
    const Structure structure = check_structure(model, nullptr, limits);
    if (structure.too_deep) return std::nullopt;
    return Trial(structure.sound, none, size, limits)
        .shape_of(model.find_layer(output.layer_id)->input(0).source());
  });
  return shape ? *shape : std::nullopt;
}

}  // namespace hunch
