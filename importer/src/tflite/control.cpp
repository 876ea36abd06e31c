// Operators that run subgraphs, and those of resource variables. A variable that a subgraph assigns
// is one more result of its layer.
#include <algorithm>
#include <set>

#include "tflite/closure.h"
#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

using FileTensors = std::vector<FileTensor>;
using Keys = std::set<std::string>;

FileTensors arguments_of(const Operation& op, int first = 0) {
  FileTensors arguments;
  for (int i = first; i < op.input_count(); ++i) arguments.push_back(op.operand(i));
  return arguments;
}

FileTensors call(const Operation& op, Graph& graph, Variables& variables, int64_t subgraph,
                 const FileTensors& arguments, int result_count) {
  FileTensors results = with_context(
      [&] { return text("subgraph {}", subgraph); },
      [&] { return Scope(op.scope().source(), graph, variables, subgraph).convert(arguments); });
  require(std::ssize(results) == result_count, "subgraph {} should have {} outputs, but has {}",
          subgraph, result_count, results.size());
  return results;
}

Term value_across(const FileTensor& operand) {
  if (operand.imaginary) fail(ErrorCode::unsupported, "a subgraph cannot give a complex tensor");
  return operand.with_channels_first(false).value();
}

/// The outer variables as a closure sees them.
struct InnerVariables {
  Variables before;
  Variables now;

  void capture(const Operation& op, Closure& closure) {
    for (const auto& [key, outer] : op.scope().variables()) {
      op.file().spend(2 * (sizeof(Term) + key.size()));
      if (!before.contains(key)) before[key] = closure.capture(outer);
    }
    now = before;
  }

  void collect_assigned(Keys& keys) const {
    for (const auto& [key, value] : before) {
      if (!now.at(key).is(value)) keys.insert(key);
    }
  }

  void append(const Keys& keys, Terms& terms) const {
    for (const std::string& key : keys) terms.push_back(now.at(key));
  }
};

/// The last of `results` are those of the variables.
void assign_results(const Operation& op, const Keys& assigned, const Terms& results) {
  size_t at = results.size() - assigned.size();
  for (const std::string& key : assigned) op.scope().variables()[key] = results[at++];
}

/// Runs `convert`. The interpreter starts the variable tensors of a branch or a loop afresh each
/// time that their operator runs, so they exist only meanwhile.
template <class Convert>
void with_own_variables(const Operation& op, const Integers& subgraphs, const Convert& convert) {
  Variables& variables = op.scope().variables();
  Keys own;
  for (const int64_t subgraph : subgraphs) {
    const Scope inner(op.scope().source(), op.graph(), variables, subgraph);
    for (const int64_t index : inner.variable_tensors()) {
      const std::string key = variable_key(subgraph, index);
      if (variables.try_emplace(key, inner.initial_state(index)).second) own.insert(key);
    }
  }
  convert();
  for (const std::string& key : own) variables.erase(key);
}

void add_branches(Operation& op, const schema::IfOptions& options) {
  struct Branch {
    Closure closure;
    InnerVariables variables{};
    Terms results{};
  };
  Terms inputs = {reshape(op.input(0), {})};
  const FileTensors outer = arguments_of(op, 1);
  Branch branches[] = {{Closure(op)}, {Closure(op)}};
  Keys assigned;
  for (Branch& branch : branches) {
    FileTensors arguments;
    for (const FileTensor& argument : outer) arguments.push_back(branch.closure.capture(argument));
    branch.variables.capture(op, branch.closure);
    const int index = &branch == branches ? options.then_subgraph() : options.else_subgraph();
    for (const FileTensor& result : call(op, branch.closure.graph(), branch.variables.now, index,
                                         arguments, op.output_count())) {
      branch.results.push_back(value_across(result));
    }
    branch.variables.collect_assigned(assigned);
  }
  for (Branch& branch : branches) branch.variables.append(assigned, branch.results);
  if (branches[0].results.empty()) return;

  std::ranges::copy(branches[0].closure.captures(), std::back_inserter(inputs));
  const Terms results =
      op.graph().add("If", inputs,
                     {{"then_branch", branches[0].closure.finish(branches[0].results)},
                      {"else_branch", branches[1].closure.finish(branches[1].results)}},
                     types_of(branches[0].results));
  for (int i = 0; i < op.output_count(); ++i) op.set_output(results[i], i);
  assign_results(op, assigned, results);
}

void convert_if(Operation& op) {
  const auto& options = op.options<schema::IfOptions>();
  with_own_variables(op, {options.then_subgraph(), options.else_subgraph()},
                     [&] { add_branches(op, options); });
}

class WhileLoop {
 public:
  explicit WhileLoop(Operation& op)
      : op_(op), options_(op.options<schema::WhileOptions>()), initial_(arguments_of(op)) {
    // Converters pass weights and all else that the body reads as values that it gives back.
    const schema::Subgraph& body = op.file().subgraph(options_.body_subgraph());
    const Integers inputs = op.file().read(body.inputs());
    const Integers outputs = op.file().read(body.outputs());
    require(op.output_count() == op.input_count() && inputs.size() == initial_.size() &&
                outputs.size() == initial_.size(),
            "its outputs, and its body's inputs and outputs, should be {}", initial_.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      is_carried_.push_back(inputs[i] != outputs[i] && initial_[i].stored);
    }
  }

  void convert() {
    const std::string stem = op_.graph().stem();
    Terms inputs = {Term(), condition(op_.graph(), op_.scope().variables(), initial_)};
    // Only converting the body shows which variables it must carry.
    std::optional<Closure> body;
    Terms outputs;
    for (size_t known = SIZE_MAX; known != assigned_.size();) {
      known = assigned_.size();
      outputs = convert_body(body.emplace(op_));
    }
    for (size_t i = 0; i < initial_.size(); ++i) {
      if (is_carried_[i]) inputs.push_back(initial_[i].value());
    }
    for (const std::string& key : assigned_) inputs.push_back(op_.scope().variables().at(key));
    const std::vector<DataType> types = types_of({inputs.begin() + 2, inputs.end()});
    if (types.empty()) fail(ErrorCode::invalid_model, "its body changes nothing");
    std::ranges::copy(body->captures(), std::back_inserter(inputs));

    op_.graph().set_stem(stem);
    const Terms results = op_.graph().add(
        "Loop", inputs,
        {{"captures", std::ssize(body->captures())}, {"body", body->finish(outputs)}}, types);
    auto result = results.begin();
    for (int i = 0; i < op_.output_count(); ++i) {
      if (is_carried_[i]) {
        op_.set_output(*result++, i);
      } else {
        op_.set_operand(initial_[i], i);
      }
    }
    assign_results(op_, assigned_, results);
  }

 private:
  /// ONNX's Loop takes the condition before the first pass, and from the end of each pass.
  Term condition(Graph& graph, Variables& variables, const FileTensors& values) const {
    return reshape(
        value_across(call(op_, graph, variables, options_.condition_subgraph(), values, 1)[0]), {});
  }

  Terms convert_body(Closure& body) {
    body.parameter("iteration", DataType::int64);
    body.parameter("condition", DataType::boolean);
    FileTensors values = initial_;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!is_carried_[i]) continue;
      const bool is_stored = values[i].type == values[i].stored.type;
      values[i] = FileTensor(body.parameter("carried", values[i].type),
                             is_stored ? values[i].quantization : Quantization());
    }
    InnerVariables variables;
    for (const std::string& key : assigned_) {
      variables.before[key] = body.parameter("variable", op_.scope().variables().at(key).type);
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (!is_carried_[i]) values[i] = body.capture(values[i]);
    }
    variables.capture(op_, body);

    values = call(op_, body.graph(), variables.now, options_.body_subgraph(), values,
                  op_.output_count());
    Terms outputs = {condition(body.graph(), variables.now, values)};
    for (size_t i = 0; i < values.size(); ++i) {
      if (is_carried_[i]) outputs.push_back(value_across(values[i]));
    }
    variables.collect_assigned(assigned_);
    variables.append(assigned_, outputs);
    return outputs;
  }

  Operation& op_;
  const schema::WhileOptions& options_;
  FileTensors initial_;
  std::vector<bool> is_carried_;
  Keys assigned_;
};

void convert_while(Operation& op) {
  const auto& options = op.options<schema::WhileOptions>();
  with_own_variables(op, {options.condition_subgraph(), options.body_subgraph()},
                     [&] { WhileLoop(op).convert(); });
}

/// A named operator that comes with its definition in other operators.
void convert_composite(Operation& op) {
  const auto* options = op.source().options2_as_StableHLOCompositeOptions();
  if (!options) fail(ErrorCode::invalid_model, "it has no decomposition");
  int index = 0;
  for (FileTensor& result :
       call(op, op.graph(), op.scope().variables(), options->decomposition_subgraph(),
            arguments_of(op), op.output_count())) {
    op.set_operand(std::move(result), index++);
  }
}

void convert_var_handle(Operation& op) {
  const auto& options = op.options<schema::VarHandleOptions>();
  const std::string_view container = text_of(options.container());
  const std::string key = text("resource {}{}{}", container, container.empty() ? "" : "/",
                               text_of(options.shared_name()));
  op.file().spend(2 * key.size());
  FileTensor resource;
  resource.variable = key;
  op.set_operand(std::move(resource));
}

std::string variable_of(const Operation& op) {
  const FileTensor resource = op.operand(0);
  if (resource.stored) fail(ErrorCode::invalid_model, "input 0 should come from VAR_HANDLE");
  return resource.variable;
}

void convert_read_variable(Operation& op) {
  const std::string key = variable_of(op);
  const auto found = op.scope().variables().find(key);
  require(found != op.scope().variables().end(), "{} is read before it has a value", key);
  op.set_output(found->second);
}

void convert_assign_variable(Operation& op) {
  const Term value = op.input(1);
  op.scope().variables()[variable_of(op)] = value;
}

}  // namespace

OperatorRows control_operators() {
  return {
      {"ASSIGN_VARIABLE", convert_assign_variable},
      // Its subgraph has given the variables their initial values before any operator is converted.
      {"CALL_ONCE", [](Operation&) {}},
      {"IF", convert_if},
      {"READ_VARIABLE", convert_read_variable},
      {"STABLEHLO_COMPOSITE", convert_composite},
      {"VAR_HANDLE", convert_var_handle},
      {"WHILE", convert_while},
  };
}

}  // namespace hunch::tflite
