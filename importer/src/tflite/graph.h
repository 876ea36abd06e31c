// A model under construction, written as formulas:
//
//   const Term y = compute("Sqrt", {x * x + like(x, 1)});
//
// Shape arithmetic on constants, and rearrangements of weights, are computed at once. So a
// converter can be written for operands that are only known at run time, and still leave no
// needless layer.
#pragma once

#include <map>

#include "hunch/model.h"
#include "tflite/file.h"
#include "unique_names.h"

namespace hunch::tflite {

class Graph;
using Attributes = std::vector<Attribute>;

/// A layer's output, or a constant, which gets a layer once one reads it. The default is an input
/// that is left out.
struct Term {
  Graph* graph = nullptr;
  DataType type = DataType::undefined;
  OutputSlot* slot = nullptr;
  Tensor constant{};
  std::string_view name{};  // of a constant; in the file

  explicit operator bool() const { return graph != nullptr; }
  bool is_constant() const { return graph != nullptr && slot == nullptr; }
  /// Whether both stand for the very same tensor.
  bool is(const Term& other) const;
};

using Terms = std::vector<Term>;
std::vector<DataType> types_of(const Terms& terms);

class Graph {
 public:
  explicit Graph(File& file) : file_(file) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  Model& model() { return model_; }
  /// Layers that are added from now on are called "stem/Type".
  const std::string& stem() const { return stem_; }
  void set_stem(std::string stem) { stem_ = std::move(stem); }
  /// Whether all that reads only constants is computed at once, however large it is.
  void set_folds_all(bool on) { folds_all_ = on; }

  /// These two add a suffix to a name that is taken.
  Term add_input(std::string_view name, TensorDescriptor descriptor);
  BindingId add_output(std::string_view name, const Term& source, TensorDescriptor declared = {});

  /// The outputs of a new layer, which have the types `results`.
  Terms add(const std::string& type, const Terms& inputs, const Attributes& attributes,
            const std::vector<DataType>& results);
  OutputSlot* slot_of(const Term& term);

  Term constant(Tensor value, std::string_view name = {});
  /// int64, of rank 1 and 0.
  Term list(const Integers& numbers);
  Term scalar(int64_t number);
  /// float32, of rank 1.
  Term reals(const std::vector<float>& numbers);

  /// Gives the same term each time, so that weights that many operators read are moved once.
  Term transposed(const Term& term, const Integers& order);

 private:
  Term fold(const std::string& type, const Terms& inputs, const Attributes& attributes,
            DataType result_type);
  std::string layer_name(std::string_view label);

  File& file_;
  Model model_;
  std::string stem_;
  bool folds_all_ = false;
  UniqueNames input_names_, output_names_, layer_names_;
  // Both are keyed by addresses, which stay in use since the model or the entry holds the tensor.
  std::map<std::string, OutputSlot*> constant_slots_;
  std::map<std::string, std::pair<Term, Term>> transposes_;
};

/// The only output of a layer that reads at least its first input.
Term compute(const std::string& type, const Terms& inputs, const Attributes& attributes = {});

Term cast(const Term& term, DataType type);
/// `number` as a scalar of `term`'s type.
Term like(const Term& term, double number);
Term transpose(const Term& term, const Integers& order);
/// A 0 in `shape` keeps that extent of `term`.
Term reshape(const Term& term, const Integers& shape);
Term unsqueeze(const Term& term, const Integers& axes);
Term concat(const Terms& parts, int64_t axis);
/// The elements at `index` along `axis`, which the result lacks.
Term pick(const Term& term, int64_t axis, int64_t index);
Term slice(const Term& term, int64_t axis, int64_t begin, int64_t end);
Term shape_of(const Term& term);
/// An int64 scalar.
Term extent_of(const Term& term, int64_t axis);
/// [0, 1, ..., count - 1]
Term iota(const Term& count);
Term select(const Term& condition, const Term& chosen, const Term& other);

inline Term operator+(const Term& a, const Term& b) { return compute("Add", {a, b}); }
inline Term operator-(const Term& a, const Term& b) { return compute("Sub", {a, b}); }
inline Term operator*(const Term& a, const Term& b) { return compute("Mul", {a, b}); }
inline Term operator/(const Term& a, const Term& b) { return compute("Div", {a, b}); }
inline Term operator<(const Term& a, const Term& b) { return compute("Less", {a, b}); }

/// The elements of a constant as int64.
Integers integers_of(const Term& constant);
/// [0, 1, ..., rank - 1], with `from` moved to the place `to`.
Integers moved_axis(int64_t rank, int64_t from, int64_t to);
Integers inverse_of(const Integers& order);

}  // namespace hunch::tflite
