// Folds the Maps that follow an integer kernel into what it does with its sums.
#pragma once

#include <limits>

#include "backends/cpu/narrow/codes.h"

namespace hunch {

/// An IntegerEpilogue while it is being put together. The vectors have an entry for each column.
struct Requantization {
  Value output;
  std::vector<double> scales;
  std::vector<double> biases;
  std::vector<double> offsets;  // may be empty
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  std::optional<kernels::Encoding> encoding;
  std::vector<int> absorbed;  // the nodes whose work this now is

  /// Takes in scales, biases, clamps and the rounding to 8 bits, for as long as nothing else needs
  /// the result so far. Columns must be the fastest axis of `output`'s buffer. The first node is
  /// `reader` if that is given, and then others may read `output` too.
  void absorb(const Nodes& nodes, Uses& uses, int reader = -1);

  /// Whether float32 holds its numbers, and its results.
  bool is_finite() const;
  /// Whether it turns `coded` back into its own codes, given that it started with its scale.
  bool restores(const Coded& coded) const;
};

}  // namespace hunch
