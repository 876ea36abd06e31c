// The main graph: its inputs and outputs, and the variables that become its state.
#include "tflite/build_model.h"

#include <algorithm>
#include <set>

#include "internal.h"
#include "tflite/operators.h"
#include "tflite/scope.h"
#include "tflite/signature.h"

namespace hunch::tflite {
namespace {

Integers called_subgraphs(const schema::Operator& source) {
  if (const auto* branches = source.options_as_IfOptions()) {
    return {branches->then_subgraph(), branches->else_subgraph()};
  }
  if (const auto* loop = source.options_as_WhileOptions()) {
    return {loop->condition_subgraph(), loop->body_subgraph()};
  }
  if (const auto* once = source.options_as_CallOnceOptions()) return {once->subgraph()};
  const auto* composite = source.options2_as_StableHLOCompositeOptions();
  return composite ? Integers{composite->decomposition_subgraph()} : Integers();
}

/// Surveys the main subgraph and all that it calls. Others serve signatures that are not imported.
struct SubgraphSurvey {
  std::set<int64_t> inlined;       // subgraphs whose variable tensors last from run to run
  std::set<int64_t> initializers;  // subgraphs that CALL_ONCE runs
  std::map<OperatorName, size_t> unsupported;

  SubgraphSurvey(File& file, int64_t main) : inlined{main} {
    std::set<int64_t> subgraphs = {main};
    for (Integers pending = {main}; !pending.empty();) {
      const auto* operators = file.subgraph(pending.back()).operators();
      pending.pop_back();
      for (int64_t i = 0; i < count_of(operators); ++i) {
        const schema::Operator& source = item_of(operators, i, "operator");
        const OperatorName name = file.name_of(source);
        if (!find_operator(name.name, name.custom)) ++unsupported[name];
        for (const int64_t called : called_subgraphs(source)) {
          if (subgraphs.insert(called).second) pending.push_back(called);
          if (source.options_as_CallOnceOptions()) initializers.insert(called);
          if (source.options2_as_StableHLOCompositeOptions()) inlined.insert(called);
        }
      }
    }
  }

  void refuse_unsupported() const {
    if (unsupported.empty()) return;
    fail(ErrorCode::unsupported, "unsupported operator{}: {}", unsupported.size() == 1 ? "" : "s",
         join(unsupported, ", ", [](const auto& entry) {
           const auto& [name, count] = entry;
           return text("{} ({}{} node{})", name.name, name.custom ? "custom, " : "", count,
                       count == 1 ? "" : "s");
         }));
  }
};

class MainGraph {
 public:
  MainGraph(ImportState& source, int64_t subgraph)
      : source_(source), graph_(source.file), scope_(source, graph_, variables_, subgraph) {
    const auto* tensors = scope_.subgraph().tensors();
    ranks_are_marked_ = tensors && std::any_of(tensors->begin(), tensors->end(),
                                               [](const auto* t) { return t->has_rank(); });
  }

  Model build(const EntryPoint& entry, const SubgraphSurvey& survey) {
    const schema::Subgraph& main = scope_.subgraph();
    graph_.model().set_name(std::string(text_of(main.name())));
    std::map<int64_t, FileTensor> inputs;  // by tensor
    for (const EntryPort& port : entry.inputs) inputs[port.tensor] = add_input(port);
    std::vector<FileTensor> arguments;
    for (const int64_t index : source_.file.read(main.inputs())) arguments.push_back(inputs[index]);
    for (const int64_t subgraph : survey.initializers) add_resource_variables(subgraph);
    for (const int64_t subgraph : survey.inlined) add_variable_tensors(subgraph);

    scope_.convert(arguments);
    if (entry.outputs.empty()) fail(ErrorCode::invalid_model, "the graph has no outputs");
    for (const EntryPort& port : entry.outputs) add_output(port);
    close_state();
    return std::move(graph_.model());
  }

 private:
  struct State {
    Term input;
    Term initial;
  };

  TensorDescriptor port_descriptor(int64_t index) const {
    const schema::Tensor& tensor = scope_.tensor(index);
    TensorDescriptor descriptor = scope_.descriptor(index);
    std::vector<Dimension> shape = descriptor.shape();
    // Older converters write a scalar and an unknown rank alike.
    if (shape.empty() && ranks_are_marked_ && !tensor.has_rank()) return descriptor.clear_shape();
    if (is_complex(tensor)) shape.emplace_back(2);
    return descriptor.set_shape(std::move(shape));
  }

  FileTensor add_input(const EntryPort& port) {
    const TensorDescriptor descriptor = port_descriptor(port.tensor);
    const Term term = graph_.add_input(port.name, descriptor);
    graph_.set_stem(port.name);
    if (is_complex(scope_.tensor(port.tensor))) return complex_operand(term);
    FileTensor operand(term, descriptor.quantization());
    operand.origin = term.slot;
    return operand;
  }

  void add_output(const EntryPort& port) {
    const int64_t index = port.tensor;
    const std::string& name = port.name;
    const FileTensor result = scope_.get(index);
    graph_.set_stem(name);
    TensorDescriptor descriptor = port_descriptor(index);
    if (result.channels_first) descriptor.set_layout(Layout::nhwc);
    Term term = scope_.about(index, [&] { return result.with_channels_first(false).value(); });
    if (result.imaginary) term = compute("Stack", {term, result.imaginary}, {{"axis", -1}});
    if (term.type != descriptor.data_type())
      descriptor.set_data_type(term.type).set_quantization({});
    if (term.slot && term.slot->name().empty()) term.slot->set_name(name);
    graph_.add_output(name, term, std::move(descriptor));
  }

  void add_state(const std::string& key, std::string_view name, const Term& initial,
                 const Quantization& quantization = {}) {
    const Term input = graph_.add_input(
        name, TensorDescriptor(initial.constant.view()).set_quantization(quantization));
    state_[key] = {input, initial};
    variables_[key] = input;
  }

  void add_resource_variables(int64_t initializer) {
    Variables assigned;
    graph_.set_folds_all(true);
    with_context("CALL_ONCE", [&] { Scope(source_, graph_, assigned, initializer).convert({}); });
    graph_.set_folds_all(false);
    for (const auto& [key, value] : assigned) {
      const std::string name = key.substr(key.find(' ') + 1);
      require_supported(value.is_constant(), "CALL_ONCE should give variable '{}' a constant",
                        name);
      if (!state_.contains(key)) add_state(key, name, value);
    }
  }

  void add_variable_tensors(int64_t subgraph) {
    const Scope scope(source_, graph_, variables_, subgraph);
    for (const int64_t index : scope.variable_tensors()) {
      const std::string_view name = text_of(scope.tensor(index).name());
      add_state(variable_key(subgraph, index), name.empty() ? "state" : name,
                scope.initial_state(index), scope.descriptor(index).quantization());
    }
  }

  /// Only a variable that is both read and written needs to last from one run to the next.
  void close_state() {
    Model& model = graph_.model();
    for (const auto& [key, state] : state_) {
      OutputSlot& input = *state.input.slot;
      const Term& last = variables_.at(key);
      const auto holds_input = [&](const auto& other) { return other.second.slot == &input; };
      source_.file.spend(variables_.size());
      const bool changes = !last.is(state.input);
      const bool is_copied = std::ranges::count_if(variables_, holds_input) > (changes ? 0 : 1);
      if (!is_copied && (!changes || input.readers().empty())) continue;
      const std::string name = input.name();
      const BindingId output = graph_.add_output(name + "/next", last, input.descriptor());
      unwrap(model.feed_back(output, name, state.initial.constant));
      fed_back_.insert(&input);
    }
    for (const auto& [key, state] : state_) {
      OutputSlot& input = *state.input.slot;
      if (fed_back_.contains(&input)) continue;
      if (!input.readers().empty()) unwrap(input.move_readers_to(*graph_.slot_of(state.initial)));
      unwrap(model.remove(input.layer()));
    }
  }

  ImportState& source_;
  Graph graph_;
  Variables variables_;
  Scope scope_;
  std::map<std::string, State> state_;
  std::set<const OutputSlot*> fed_back_;
  bool ranks_are_marked_ = false;
};

/// The ports of `entry` are the model's first; those of its state follow.
void name_tensors(Model& model, const EntryPoint& entry) {
  const auto name = [&](const std::vector<Port>& ports, const std::vector<EntryPort>& named) {
    for (size_t i = 0; i < named.size(); ++i) {
      if (named[i].tensor_name.empty()) continue;
      ModelAccess::notes(model).ports[ports[i].id].tensor = named[i].tensor_name;
    }
  };
  name(model.inputs(), entry.inputs);
  name(model.outputs(), entry.outputs);
}

}  // namespace

bool is_tflite(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && schema::RootBufferHasIdentifier(bytes.data());
}

Model build_model(std::span<const std::byte> bytes, const ImportSettings& settings,
                  const Limits& limits) {
  ImportState source(bytes, limits);
  const EntryPoint entry = find_entry(source.file, settings.signature);
  const SubgraphSurvey survey(source.file, entry.subgraph);
  if (!settings.stand_ins) survey.refuse_unsupported();
  Model model = MainGraph(source, entry.subgraph).build(entry, survey);
  check_layers(model, limits);
  name_tensors(model, entry);
  with_context("its metadata", [&] { apply_metadata(source.file, entry, settings, model); });
  return model;
}

}  // namespace hunch::tflite
