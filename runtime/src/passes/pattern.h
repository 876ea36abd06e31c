// Finds a group of layers that an exporter wrote for one operation, and replaces it by one layer.
//
//   static const Pattern swish = tensor("x") * apply("Sigmoid", {tensor("x")});
//   const std::optional<Match> match = find_match(swish, layer);
//   if (match) match->replace(rewriter, "Swish", {match->slot("x")});
#pragma once

#include "passes/rewriter.h"

namespace hunch {

/// Stands for a tensor. Wherever one name appears, the tensor must be the same.
struct Pattern {
  enum class Kind { tensor, scalar, number, layer, either };

  Kind kind = Kind::tensor;
  std::string_view name;
  double value = 0;
  std::string_view type;
  std::vector<Pattern> parts;  // a layer's inputs, or the alternatives

  Pattern named(std::string_view new_name) const;
};

/// Any tensor.
Pattern tensor(std::string_view name);
/// A float32 constant of one element. The exponent of a Pow may also be int64.
Pattern scalar(std::string_view name);
/// A scalar that is `value`, give or take the rounding of float32.
Pattern number(double value);
/// The first output of a layer with just these inputs; those of Add and Mul may be swapped.
/// Checking its attributes is up to the caller.
Pattern apply(std::string_view type, std::vector<Pattern> inputs);
Pattern either(std::vector<Pattern> alternatives);
/// a * b * c, bracketed in any way.
Pattern product(const Pattern& a, const Pattern& b, const Pattern& c);

inline Pattern operator+(const Pattern& a, const Pattern& b) { return apply("Add", {a, b}); }
inline Pattern operator-(const Pattern& a, const Pattern& b) { return apply("Sub", {a, b}); }
inline Pattern operator*(const Pattern& a, const Pattern& b) { return apply("Mul", {a, b}); }
inline Pattern operator/(const Pattern& a, const Pattern& b) { return apply("Div", {a, b}); }

bool is_rounding_of(double found, double wanted);

class Match {
 public:
  /// Null if the name is only in alternatives that were not taken.
  OutputSlot* slot(std::string_view name) const;
  Layer& layer(std::string_view name) const { return slot(name)->layer(); }
  /// The value of a scalar, or `fallback` if it was not matched.
  float value(std::string_view name, float fallback = 0) const;

  /// Whether dropping the scalars leaves the result's type and rank as they are. That holds if the
  /// tensor `name`, which they are combined with, is known to be float32 and of no lower rank.
  bool scalars_suit(const Rewriter& rewriter, std::string_view name) const;

  /// Adds a layer that takes the name and readers of the last matched layer, and removes them all.
  /// The match is of no use afterwards.
  Layer& replace(Rewriter& rewriter, const char* type,
                 const std::vector<OutputSlot*>& inputs) const;

 private:
  friend class Matcher;

  std::vector<std::pair<std::string_view, OutputSlot*>> names_;
  std::vector<Layer*> layers_;  // the last in the graph comes first
  std::vector<OutputSlot*> inputs_;
  int scalar_rank_ = 0;
};

/// A match that ends at `last`. None of its layers and scalars is preserved, and nothing outside it
/// reads any layer but the last.
std::optional<Match> find_match(const Pattern& pattern, Layer& last);

}  // namespace hunch
