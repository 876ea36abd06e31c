// A node on its way to becoming layers. A rewrite edits the draft into its opset 27 form, and may
// put helper layers before and after it.
#pragma once

#include <map>

#include "hunch/model.h"
#include "internal.h"
#include "onnx/proto.h"
#include "unique_names.h"

namespace hunch::onnx {

class Draft {
 public:
  Draft(Model& model, std::string type, std::string name, int output_count)
      : type(std::move(type)), model_(model), name_(std::move(name)), output_count_(output_count) {}

  std::string type;
  std::vector<OutputSlot*> inputs;  // null: left out
  std::map<std::string, AttributeValue, std::less<>> attributes;
  bool from_pytorch = false;

  const std::string& name() const { return name_; }
  int output_count() const { return output_count_; }

  /// Throws unless the first `required` inputs are there, and there are at most `most`.
  void expect_inputs(size_t required, size_t most) const;
  void set_input(size_t index, OutputSlot* source);

  /// Removes an attribute and gives its value. Throws if it is of another kind.
  template <class T>
  std::optional<T> take(std::string_view name) {
    std::optional<AttributeValue> value = take_like(name, T());
    if (!value) return std::nullopt;
    return std::get<T>(std::move(*value));
  }
  template <class T>
  T take_required(std::string_view name) {
    std::optional<T> value = take<T>(name);
    if (!value) fail(ErrorCode::invalid_model, "attribute '{}' is missing", name);
    return std::move(*value);
  }

  /// Adds a helper layer, which is named after the node.
  OutputSlot* add(std::string helper_type, const std::vector<OutputSlot*>& sources,
                  const std::vector<Attribute>& helper_attributes = {});
  /// Adds a Constant layer.
  OutputSlot* constant(std::string_view label, const AttributeValue& numbers);
  /// A scalar of whatever element type `like` turns out to have.
  OutputSlot* scalar_like(std::string_view label, float value, OutputSlot* like);

  /// Adds the node's own layer as the draft now stands, unless that has been done. Gives the
  /// tensors that stand for the node's outputs; a rewrite may put others in their place.
  std::vector<OutputSlot*>& emit();

 private:
  std::optional<AttributeValue> take_like(std::string_view name, const AttributeValue& example);
  std::string helper_name(std::string_view label) { return name_ + "/" + labels_.claim(label); }

  Model& model_;
  std::string name_;
  int output_count_;
  std::vector<OutputSlot*> outputs_;
  UniqueNames labels_;
};

/// A number as a scalar, a list of numbers as a vector, a tensor as itself.
Tensor to_tensor(const AttributeValue& numbers);

}  // namespace hunch::onnx
