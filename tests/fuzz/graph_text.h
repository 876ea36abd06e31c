// A graph as one line of text, which a fuzzer can change and a person can read.
//
//   Conv @f32[2?,3,5,5] f32[4,3,3,3] strides=2,2 ; Split:2 %0 1,3 axis=1 ; Add %1 %2
//
//   f32[2,3]     a constant of made-up values        @f32[2?,3]  an input; its first extent varies
//   i32[4]0,1    those values, repeated              1,3         an int64 vector
//   %0           the first result of any layer       _           an input that is left out
//   Split:2      a layer with two results            Let A B     makes A and B results
//
// Results that nothing reads are the outputs. Subgraphs come first, each before a "|", and an
// attribute gives one by its number. There, "@" alone is an input of any type and shape.
#pragma once

#include "hunch/model.h"

namespace hunch::fuzz {

using Words = std::vector<std::string>;

/// An empty `list` has no parts.
Words split(std::string_view list, std::string_view separator);

/// The word of a tensor, taken apart.
struct TensorText {
  bool is_input = false;
  std::string type;  // empty for a plain int64 vector
  Words shape;
  Words values;

  /// Nothing for a word of another kind.
  static std::optional<TensorText> parse(std::string_view word);
  std::string word() const;
  /// Each varying extent is divided by `shrink`.
  Tensor tensor(int64_t shrink = 1) const;
};

struct TypeName {
  const char* name;
  DataType type;
};

std::span<const TypeName> type_names();

struct Graph {
  Model model;
  std::vector<TensorText> inputs;  // in the order of the model's
};

/// Throws a Failure if the text makes no graph, or has a tensor that is too large to be quick.
Graph build_graph(std::string_view line);

}  // namespace hunch::fuzz
