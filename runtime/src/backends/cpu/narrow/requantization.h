// Folds the nodes that follow an integer kernel into what it does with its sums.
#pragma once

#include <limits>

#include "kernels/cpu/narrow_args.h"
#include "plan/quantization.h"

namespace hunch {

/// What the integer kernels take as data: 8-bit codes with one constant scale.
struct Activations {
  Value codes;
  Value zeros;  // optional, and of the codes' type and shape
  double scale;
};

/// Rounds to steps around `zero`, between the real numbers `low` and `high`, in codes of `type`.
/// Nothing unless `zero` is such a code.
std::optional<kernels::Encoding> make_encoding(kernels::Element type, double zero, double low,
                                               double high);

/// An IntegerEpilogue while it is being put together. The vectors have an entry for each column.
struct Requantization {
  Value output;  // columns must be the fastest axis of its buffer
  std::vector<double> scales;
  std::vector<double> biases;
  std::vector<double> offsets;  // may be empty
  /// Whether `absorb` may take in a factor that is no constant, for all or for each column.
  bool takes_factors = false;
  Value factors;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  std::optional<kernels::Encoding> encoding;
  std::vector<int> absorbed;  // the nodes that `absorb_readers` took in

  /// Takes in `node`, if it scales, moves or clamps `output`, or quantises it to 8 bits.
  bool absorb(const Node& node);
  /// Takes in one node after another, for as long as nothing else needs the result so far.
  void absorb_readers(const Nodes& nodes, Uses& uses);

  /// Whether float32 holds its numbers, and its results.
  bool is_finite() const;
  /// Whether it turns `data` back into its own codes, given that it started with its scale.
  bool restores(const Activations& data) const;
};

}  // namespace hunch
