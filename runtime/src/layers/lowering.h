// A layer type is one row in its family's table: a signature, and a function that lowers a layer of
// that type to primitives. Shapes, types, every back end and constant folding follow from it.
//
//   {"LeakyRelu", "X", "Y", {real_attribute("alpha", 0.01f)},
//    [](Lowering& l) { l.set_output(map(Op::prelu, l.input(0), l.real("alpha"))); }},
#pragma once

#include "base/failure.h"
#include "hunch/layer_types.h"
#include "ir/ops.h"
#include "layers/rules.h"

namespace hunch {

struct LayerRow {
  const char* name;
  /// Names separated by spaces. "B?" is optional; "inputs..." is one or more, "rest?..." any
  /// number. The inputs that end in ":T", or else the first input, have one element type T. The
  /// first output has it too, unless that ends in another, as "C:bool" does, or in ":any", or the
  /// layer names one in an attribute `to`, `dtype`, `output_dtype` or `output_datatype`.
  const char* inputs;
  const char* outputs;
  std::vector<AttributeInfo> attributes;
  LayerRules rules;
};

using LayerRows = std::vector<LayerRow>;

AttributeInfo integer_attribute(const char* name, int64_t default_value);
AttributeInfo real_attribute(const char* name, float default_value);
AttributeInfo string_attribute(const char* name, const char* default_value);
/// Has no default; ask `Lowering::has`. An absent list reads as empty.
AttributeInfo optional_attribute(const char* name, AttributeKind kind);
AttributeInfo required_attribute(const char* name, AttributeKind kind);

/// What flows along an edge while planning.
struct Flow {
  Value tensor;
  /// Set instead of `tensor` for a sequence.
  std::optional<std::vector<Value>> sequence;
  /// If set, an int64 scalar known only mid-run: `tensor` ends there along `trim_axis`.
  Value trim_count;
  int trim_axis = 0;
  Split split{};

  explicit operator bool() const { return tensor || sequence; }
};

/// One layer being lowered. Its counts of inputs and outputs and its attributes' kinds have been
/// checked against its row; their values, and the inputs' types and shapes, have not.
class Lowering {
 public:
  Lowering(Builder& builder, const Layer& layer, const LayerTypeInfo& type,
           std::vector<Flow> inputs);

  Builder& builder() const { return builder_; }
  const Layer& layer() const { return layer_; }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has_input(int index) const { return index < input_count() && flow(index); }
  /// An absent Value for an optional input that was left out.
  Value input(int index) const;
  /// The inputs from `first` on.
  std::vector<Value> inputs(int first = 0) const;
  /// Ties the plan to its length.
  std::vector<Value> input_sequence(int index) const;
  const Flow& flow(int index) const { return inputs_[static_cast<size_t>(index)]; }

  /// Whether the layer sets the attribute itself.
  bool has(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  bool flag(std::string_view name) const { return integer(name) != 0; }
  float real(std::string_view name) const;
  const std::string& string(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> strings(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;
  const Model& subgraph(std::string_view name) const;
  /// An integer attribute that names an element type.
  DataType data_type(std::string_view name) const;
  /// Which of `options` a string attribute is. Throws, listing them, if none.
  int choice(std::string_view name, std::initializer_list<std::string_view> options) const;

  /// Differs from layer to layer and with the `seed` attribute, and survives optimising and saving.
  uint64_t random_salt() const;

  int output_count() const { return static_cast<int>(outputs_.size()); }
  /// Outputs that the layer does not have are dropped, and unused ones cost nothing at run time.
  void set_output(int index, Value value);
  void set_output(Value value) { set_output(0, std::move(value)); }
  /// For a size that depends on the data: `padded` has room for the most there can be along `axis`,
  /// and the int64 scalar `count` says how many there are.
  void set_trimmed_output(int index, Value padded, int axis, Value count);
  void set_output_sequence(int index, std::vector<Value> elements);
  void set_output_flow(int index, Flow flow);

  std::vector<Flow> take_outputs() { return std::move(outputs_); }

 private:
  const AttributeValue* find(std::string_view name) const;
  template <class T>
  const T& get(std::string_view name) const;
  template <class T>
  T get_list(std::string_view name) const;

  Builder& builder_;
  const Layer& layer_;
  const LayerTypeInfo& type_;
  std::vector<Flow> inputs_;
  std::vector<Flow> outputs_;
};

/// Of a flow that is split.
Dim part_count(const Flow& flow);
Value part_at(const Flow& flow, Dim position);

/// `axis` in [0, rank), where a negative one counts from the end. Throws if it is out of range.
int normalize_axis(int64_t axis, int rank);
/// Also throws if an axis is repeated.
std::vector<int> normalize_axes(const std::vector<int64_t>& axes, int rank);

}  // namespace hunch
