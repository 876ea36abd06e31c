// The questions and edits that passes share, all on top of Model's public API.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "hunch/model.h"
#include "layers/rules.h"

namespace hunch {

bool is_preserved(const Layer& layer);
/// Whether a layer of this type may give other values for the same inputs.
bool is_random(const Layer& layer);

/// Null if the input was left out, or there is no such slot.
const OutputSlot* source_of(const Layer& layer, int input);
/// The layer that makes this input. Null if there is none, or if it is preserved.
Layer* producer_of(Layer& layer, int input);
/// Null unless the input comes from a Constant that is not preserved. Of any type and shape.
const Tensor* constant_input(const Layer& layer, int input);
/// Weights of fewer elements are not worth storing in a smaller type.
inline constexpr int64_t min_small_weights = 256;
/// Whether `layer` casts a constant of that many 16-bit floats to float32.
bool widens_weights(const Layer& layer);
/// As `constant_input`, but also the tensor, of the same shape and another type, that such a Cast
/// or a DequantizeLinear reads.
const Tensor* stored_weights(const Layer& layer, int input);
/// The elements of a constant int64 input of rank 1, else nothing.
std::optional<std::span<const int64_t>> constant_integers(const Layer& layer, int input);
/// Whether all are in range, where a negative one counts from the end, and none is repeated.
bool are_distinct_axes(std::span<const int64_t> axes, int64_t rank);
/// Whether one slot alone reads this layer.
bool has_one_reader(const Layer& layer);
bool only_first_output_is_read(const Layer& layer);

struct KnownTensor {
  DataType type = DataType::undefined;  // undefined if it is not known
  KnownShape shape;
};

/// Edits one graph. Each edit also removes the layers that it leaves unread, so references to
/// layers upstream of it may dangle afterwards. Everything throws a Failure.
class Rewriter {
 public:
  Rewriter(Model& model, bool is_subgraph, Limits& limits);

  Model& model() { return model_; }
  /// Its `folding_operations` are those that are left, for all graphs of the model together.
  Limits& limits() { return limits_; }
  /// The ids of the layers, each after its sources.
  std::vector<uint32_t> sorted_ids() const;

  /// What holds of `slot` in every valid run. Each layer is worked out once, when first needed.
  KnownTensor known(const OutputSlot& slot) const;

  /// How many more elements the graph's constants may grow by.
  int64_t spare_elements() const { return spare_elements_; }
  void spend_elements(int64_t count) { spare_elements_ -= count; }

  /// Makes `layer` read `source`, adding slots up to `input` if need be.
  void rewire(Layer& layer, int input, OutputSlot& source);
  /// Gives the readers of the first output of `layer` to `source`, which holds the same values.
  void bypass(Layer& layer, OutputSlot& source);
  /// As `bypass`, for a `source` that was changed to give those values. It takes the output's name.
  void merge_into(Layer& layer, OutputSlot& source);
  /// Removes `layer` if nothing needs it, then its sources likewise. Returns whether it did.
  bool remove_if_dead(Layer& layer);

 private:
  /// Nothing if the slot's layer has yet to be worked out.
  std::optional<KnownTensor> look_up(const OutputSlot* slot) const;

  Model& model_;
  bool is_subgraph_;
  Limits& limits_;
  int64_t spare_elements_;
  mutable std::unordered_map<uint32_t, KnownTensor> known_;  // by the id of a layer
};

}  // namespace hunch
