#include "hunch/functional.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "edit/insert.h"
#include "graph/notes.h"
#include "layers/check_layer.h"
#include "layers/table.h"
#include "tensor/fit.h"

namespace hunch::functional {

struct ExprNode {
  enum class Kind { error, input, constant, number, layer, model };

  Kind kind = Kind::error;
  std::string name;  // an input's name, or a layer's type
  std::vector<Expr> inputs;
  int output_count = 1;
  TensorDescriptor descriptor;  // of an input
  Tensor value;                 // of a constant; of a number, as int64 or float64
  std::vector<Attribute> attributes;
  Model model;
  Error error;
  std::shared_ptr<ExprNode> next_dying;

  ~ExprNode();
};

struct ExprAccess {
  /// With no node, marks an expression for which there was not even memory to hold an error.
  static constexpr int out_of_memory = -1;

  static Expr make(std::shared_ptr<ExprNode> node, int index) {
    Expr expr;
    expr.node_ = std::move(node);
    expr.index_ = index;
    return expr;
  }
  static Outputs outputs(Expr first) {
    Outputs all;
    all.first_ = std::move(first);
    return all;
  }
  static const std::shared_ptr<ExprNode>& node(const Expr& expr) { return expr.node_; }
  static std::shared_ptr<ExprNode> take_node(Expr& expr) { return std::move(expr.node_); }
  static int index(const Expr& expr) { return expr.index_; }
};

// A loop, since a long chain of expressions would overflow the stack if each destroyed the next.
ExprNode::~ExprNode() {
  std::shared_ptr<ExprNode> dying;
  const auto release_inputs = [&](ExprNode& node) {
    for (Expr& input : node.inputs) {
      std::shared_ptr<ExprNode> source = ExprAccess::take_node(input);
      if (source.use_count() != 1) continue;
      source->next_dying = std::move(dying);
      dying = std::shared_ptr(source);  // copying orders this after other threads' last use
    }
  };
  release_inputs(*this);
  while (dying) {
    const std::shared_ptr<ExprNode> node = std::exchange(dying, nullptr);
    dying = std::move(node->next_dying);
    release_inputs(*node);
  }
}

namespace {

using Kind = ExprNode::Kind;

const ExprNode* node_of(const Expr& expr) { return ExprAccess::node(expr).get(); }

/// What `body` returns, or else an expression that carries its error.
template <class Body>
Expr carrying_errors(const Body& body) noexcept {
  Result<Expr> made = guarded(body);
  if (made) return *std::move(made);
  Result<Expr> wrong = guarded([&] {
    auto node = std::make_shared<ExprNode>();
    node->error = made.error();
    return ExprAccess::make(std::move(node), 0);
  });
  return wrong ? *std::move(wrong) : ExprAccess::make(nullptr, ExprAccess::out_of_memory);
}

template <class Fill>
Expr make_node(Kind kind, const Fill& fill) noexcept {
  return carrying_errors([&] {
    auto node = std::make_shared<ExprNode>();
    node->kind = kind;
    fill(*node);
    return ExprAccess::make(std::move(node), 0);
  });
}

Expr copied(Kind kind, const TensorView& view) {
  return make_node(kind, [&](ExprNode& node) { node.value = unwrap(Tensor::copy_of(view)); });
}

bool is_real_number(const ExprNode* node) {
  return node && node->kind == Kind::number && node->value.data_type() == DataType::float64;
}

double real_of(const ExprNode& number) {
  return is_real_number(&number) ? number.value.as<double>()[0]
                                 : static_cast<double>(number.value.as<int64_t>()[0]);
}

/// Turns expressions into layers. Element types that follow at once are noted in the descriptors,
/// so that most numbers become plain constants, which the optimiser can fold into their neighbours.
class ModelBuilder {
 public:
  Model model;

  void add_input(const Expr& expr) {
    const ExprNode* node = checked_node(expr);
    require_argument(node && node->kind == Kind::input,
                     "input {} of the model was not made by input()", built_.size());
    built_[node] = {unwrap(model.add_input(node->name, node->descriptor))};
  }

  void add_output(const NamedExpr& output) {
    const ExprNode* root = checked_node(output.value);
    if (!root) fail(ErrorCode::invalid_argument, "the expression is empty");
    // A node is built when it comes up again, after its inputs.
    std::vector<std::pair<const ExprNode*, bool>> stack = {{root, false}};
    while (!stack.empty()) {
      const auto [node, is_open] = stack.back();
      stack.pop_back();
      if (built_.contains(node) || node->kind == Kind::number) continue;
      if (is_open) {
        built_[node] = add_node(*node);
        continue;
      }
      stack.emplace_back(node, true);
      for (auto input = node->inputs.rbegin(); input != node->inputs.rend(); ++input) {
        if (const ExprNode* source = checked_node(*input)) stack.emplace_back(source, false);
      }
    }
    unwrap(model.add_output(output.name, *slot_of(output.value)));
  }

 private:
  using Slots = std::vector<OutputSlot*>;

  static const ExprNode* checked_node(const Expr& expr) {
    if (ExprAccess::index(expr) == ExprAccess::out_of_memory) {
      fail(ErrorCode::out_of_memory, "out of memory");
    }
    const ExprNode* node = node_of(expr);
    if (node && node->kind == Kind::error) throw Failure(node->error);
    return node;
  }

  /// "Add", then "Add_2" and so on.
  std::string fresh_name(const std::string& stem) {
    const int uses = ++name_uses_[stem];
    return uses == 1 ? stem : text("{}_{}", stem, uses);
  }

  OutputSlot* add_constant(Tensor value) {
    return &model.add_constant(fresh_name("Constant"), std::move(value));
  }

  OutputSlot* add_float(const ExprNode& number) {
    const auto value = static_cast<float>(real_of(number));
    return add_constant(unwrap(Tensor::copy_of({&value, {}})));
  }

  OutputSlot* add_number_like(const ExprNode& number, OutputSlot& other) {
    const DataType type = other.descriptor().data_type();
    if (type == DataType::float32) return add_float(number);
    require_fit(real_of(number), type, ErrorCode::invalid_argument);
    const Slots sources = {add_constant(number.value), &other};
    Layer& cast = *unwrap(model.add_layer("CastLike", fresh_name("CastLike"), sources));
    if (type == DataType::undefined) cast.set_attribute("must_fit", 1);
    return &cast.output();
  }

  OutputSlot* slot_of(const Expr& expr) {
    const ExprNode* node = node_of(expr);
    if (!node) return nullptr;
    if (node->kind != Kind::number) {
      return built_.at(node).at(static_cast<size_t>(ExprAccess::index(expr)));
    }
    return is_real_number(node) ? add_float(*node) : add_constant(node->value);
  }

  Slots add_layer(const ExprNode& node) {
    const LayerType* type = find_type(node.name);
    OutputSlot* typed = nullptr;
    bool has_real = false;
    Slots sources(node.inputs.size());
    std::vector<size_t> numbers;
    for (size_t i = 0; i < sources.size(); ++i) {
      const ExprNode* source = node_of(node.inputs[i]);
      // Pow allows its operands two types, but a number there still takes that of the other.
      const bool shares_type = type && (type->is_typed(i) || node.name == "Pow");
      if (shares_type && source && source->kind == Kind::number) {
        numbers.push_back(i);
        has_real |= is_real_number(source);
        continue;
      }
      sources[i] = slot_of(node.inputs[i]);
      if (shares_type && !typed) typed = sources[i];
    }
    const std::string name = fresh_name(node.name);
    for (const size_t i : numbers) {
      const ExprNode& number = *node_of(node.inputs[i]);
      sources[i] = with_context([&] { return text("{} '{}'", node.name, name); },
                                [&] {
                                  if (typed) return add_number_like(number, *typed);
                                  return has_real ? add_float(number) : slot_of(node.inputs[i]);
                                });
    }

    Layer& layer = *unwrap(model.add_layer(node.name, name, sources, node.output_count));
    for (const auto& [key, value] : node.attributes) layer.set_attribute(key, value);
    if (type && layer.output_count() > 0) note_type(layer, *type, sources);
    Slots outputs;
    for (int i = 0; i < layer.output_count(); ++i) outputs.push_back(&layer.output(i));
    return outputs;
  }

  static void note_type(Layer& layer, const LayerType& type, const Slots& sources) {
    std::vector<DataType> inputs;
    for (const OutputSlot* source : sources) {
      inputs.push_back(source ? source->descriptor().data_type() : DataType::undefined);
    }
    const DataType known = type.result_type(layer.attributes(), inputs);
    if (size_of(known) > 0) layer.output().set_descriptor(TensorDescriptor().set_data_type(known));
  }

  Slots add_model(const ExprNode& node) {
    Slots sources(node.inputs.size());
    std::ranges::transform(node.inputs, sources.begin(),
                           [&](const Expr& input) { return slot_of(input); });
    const std::string name = fresh_name(node.model.name().empty() ? "model" : node.model.name());
    Slots outputs = with_context([&] { return text("forward of '{}'", name); },
                                 [&] { return graft(model, node.model, sources, name + "/"); });
    for (size_t i = 0; const Port& port : node.model.outputs()) {
      OutputSlot& slot = *outputs[i++];
      const bool unknown = slot.descriptor() == TensorDescriptor();
      if (unknown && slot.layer().type() != "Input") slot.set_descriptor(port.descriptor);
    }
    return outputs;
  }

  Slots add_node(const ExprNode& node) {
    require_argument(node.kind != Kind::input,
                     "it depends on the input '{}', which build was not given", node.name);
    if (node.kind == Kind::constant) return {add_constant(node.value)};
    return node.kind == Kind::layer ? add_layer(node) : add_model(node);
  }

  std::unordered_map<const ExprNode*, Slots> built_;
  std::map<std::string, int> name_uses_;
};

}  // namespace

Expr::Expr(Tensor value)
    : Expr(make_node(Kind::constant, [&](ExprNode& node) {
        require_argument(value.data_type() != DataType::undefined,
                         "a constant was made of an empty Tensor");
        node.value = std::move(value);
      })) {}

Expr Expr::of_integer(int64_t number) { return copied(Kind::number, {&number, {}}); }
Expr Expr::of_real(double number) { return copied(Kind::number, {&number, {}}); }

Expr Outputs::operator[](int index) const {
  const ExprNode* node = node_of(first_);
  if (!node || node->kind == Kind::error) return first_;
  return carrying_errors([&] {
    if (index < 0 || index >= node->output_count) {
      fail(ErrorCode::invalid_argument, "output {} was asked of a {} that has {}", index,
           node->kind == Kind::model ? "model" : node->name, node->output_count);
    }
    return ExprAccess::make(ExprAccess::node(first_), index);
  });
}

Expr Outputs::operator[](std::string_view name) const {
  const ExprNode* node = node_of(first_);
  if (!node || node->kind == Kind::error) return first_;
  return carrying_errors([&] {
    if (node->kind != Kind::model) {
      fail(ErrorCode::invalid_argument, "the outputs of a {} have numbers, not names such as '{}'",
           node->name, name);
    }
    return (*this)[static_cast<int>(find_port(node->model.outputs(), name, "output"))];
  });
}

Expr input(std::string name, TensorDescriptor descriptor) {
  return make_node(Kind::input, [&](ExprNode& node) {
    node.name = std::move(name);
    node.descriptor = std::move(descriptor);
  });
}

Expr constant(const std::vector<float>& elements, const Shape& shape) {
  return carrying_errors([&] {
    if (shape.count() != std::ssize(elements)) {
      fail(ErrorCode::invalid_argument, "a constant of shape {} was given {} elements",
           to_string(shape), elements.size());
    }
    return copied(Kind::constant, {elements.data(), shape});
  });
}

Expr integers(const std::vector<int64_t>& elements) {
  return copied(Kind::constant, {elements.data(), {std::ssize(elements)}});
}

Outputs call_many(int output_count, std::string type, std::vector<Expr> inputs,
                  std::vector<Attribute> attributes) {
  return ExprAccess::outputs(make_node(Kind::layer, [&](ExprNode& node) {
    node.name = std::move(type);
    node.inputs = std::move(inputs);
    node.attributes = std::move(attributes);
    node.output_count = output_count;
  }));
}

Expr call(std::string type, std::vector<Expr> inputs, std::vector<Attribute> attributes) {
  return call_many(1, std::move(type), std::move(inputs), std::move(attributes))[0];
}

Outputs forward(const Model& model, std::vector<Expr> inputs) {
  return ExprAccess::outputs(make_node(Kind::model, [&](ExprNode& node) {
    const std::vector<Port> ports = model.inputs();
    require_argument(inputs.size() == ports.size(),
                     "forward was given {} inputs for a model that has {}", inputs.size(),
                     ports.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      if (node_of(inputs[i]) || ExprAccess::index(inputs[i]) == ExprAccess::out_of_memory) continue;
      fail(ErrorCode::invalid_argument, "forward was given nothing for input '{}'", ports[i].name);
    }
    node.inputs = std::move(inputs);
    node.model = model.clone();
    node.output_count = static_cast<int>(model.outputs().size());
  }));
}

Result<Model> build(const std::vector<Expr>& inputs, const std::vector<NamedExpr>& outputs) {
  return guarded([&] {
    if (outputs.empty()) fail(ErrorCode::invalid_argument, "a model needs an output");
    ModelBuilder builder;
    for (const Expr& input : inputs) builder.add_input(input);
    for (const NamedExpr& output : outputs) {
      with_context([&] { return text("output '{}'", output.name); },
                   [&] { builder.add_output(output); });
    }
    check_layers(builder.model, no_limits());
    return std::move(builder.model);
  });
}

}  // namespace hunch::functional
