// One operator on its way to becoming layers: what a converter reads, and where it puts its
// results.
//
//   {"SQUARE", [](Operation& op) { op.set_output(op.real(0) * op.real(0)); },
//   OperatorKind::elementwise},
//
// With `real` and `set_output`, one formula serves float and quantised tensors alike.
#pragma once

#include "tflite/scope.h"

namespace hunch::tflite {

class Operation {
 public:
  Operation(Scope& scope, const schema::Operator& source);

  Scope& scope() const { return scope_; }
  Graph& graph() const { return scope_.graph(); }
  File& file() const { return scope_.source().file; }
  const schema::Operator& source() const { return source_; }

  /// With their defaults if the operator has none.
  template <class Options>
  const Options& options() const {
    const void* table = nullptr;
    if constexpr (constexpr auto type = schema::OptionsTraits<Options>::enum_value;
                  type != schema::Options::NONE) {
      if (source_.options_type() == type) table = source_.options();
    } else if (source_.options2_type() == schema::Options2Traits<Options>::enum_value) {
      table = source_.options2();
    }
    return *static_cast<const Options*>(table ? table : empty_table());
  }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  /// False for an optional input that is left out or empty.
  bool has(int index) const;
  /// The input's index among the subgraph's tensors. Throws if it is left out.
  int64_t tensor_index(int index) const;
  bool has_complex_input() const;

  /// In the file's layout, unless `keep_layout` has chosen another.
  FileTensor operand(int index) const;
  Term input(int index) const { return operand(index).value(); }
  Term real(int index) const { return operand(index).real(); }
  /// As int64; `list` also has rank 1.
  Term indices(int index) const { return cast(input(index), DataType::int64); }
  Term list(int index) const;
  /// These two throw unless the input is a constant.
  Integers integers(int index) const;
  int64_t integer(int index) const;

  /// As the file declares them, with -1 for a dynamic extent. Converters that can do without them
  /// should, since files declare wrong shapes for tensors that they compute.
  Integers shape(int index) const;
  int64_t rank(int index) const { return std::ssize(shape(index)); }
  /// `axis` of the input, counted from its first.
  int64_t normalized_axis(int index, int64_t axis) const;
  const schema::Tensor& output_tensor(int index = 0) const;
  TensorDescriptor output_descriptor(int index = 0) const;

  /// Says that `count` inputs and all outputs are NHWC images. From now on they are NCHW.
  void use_images(int count = 1, int first = 0);
  /// The same for the first inputs, but only if that saves a Transpose. Returns whether it does.
  bool keep_layout(int count);
  /// Where the file's `axis` of an image is now.
  int64_t axis_of(int64_t axis) const;
  /// Chooses which part of a complex tensor `operand` gives and `set_output` takes. If none is
  /// chosen, both refuse complex tensors.
  void choose_part(std::optional<bool> imaginary) { imaginary_part_ = imaginary; }

  /// Quantises or casts `term` to the type that the output declares.
  void set_output(const Term& term, int index = 0);
  void set_output(const Term& term, schema::Activation activation);
  void set_outputs(const Terms& terms);
  /// Takes `operand` as it is.
  void set_operand(FileTensor operand, int index = 0);
  /// Writes to an input, if that is a variable tensor.
  void update(int index, const Term& term);
  /// Gives the results to the scope. Throws if one is missing.
  void finish();

 private:
  int64_t output_index(int index) const;

  Scope& scope_;
  const schema::Operator& source_;
  Integers inputs_, outputs_;
  std::vector<std::optional<FileTensor>> results_;
  int first_image_ = 0;
  int image_inputs_ = 0;
  OutputSlot* origin_ = nullptr;
  std::optional<bool> imaginary_part_;
};

Term activate(const Term& x, schema::Activation activation);
/// Of a convolution or a pooling.
Attributes window_attributes(schema::Padding padding, const Integers& strides);
Term clip(const Term& x, double low, double high);

}  // namespace hunch::tflite
