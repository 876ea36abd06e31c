// The planner's intermediate form: primitives that read and write views of buffers, in order.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>

#include "ir/value.h"
#include "kernels/primitives.h"

namespace hunch {

class Layer;
struct NodeKernel;

/// Neighbouring nodes with one counter run `rounds` times over, and their views move with it.
struct Band {
  Dim counter;
  Dim rounds;
  Dims whole_shape;  // of the node's result, for profiles
};

struct Node {
  const kernels::Primitive* primitive = nullptr;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  /// Numbers that the kernel needs and that may depend on dynamic sizes.
  Dims sizes;
  /// The reference kernel's work, and roughly how many operations one unit takes.
  Dim units;
  int64_t unit_cost = 1;
  int64_t multiply_adds = 0;  // at the planned sizes, for profiles
  /// Changes elements that an earlier node wrote. Without it, writers of a buffer are disjoint.
  bool overwrites = false;
  std::shared_ptr<const void> raw_params;
  size_t params_size = 0;
  std::shared_ptr<const kernels::Epilogue> epilogue;
  /// The kernel that will run it. One that changes the operands' format is chosen when it does so,
  /// and the others by the back end's last pass.
  const NodeKernel* kernel = nullptr;
  /// That kernel reads runs across the pixels of its data, so no gaps may open between them.
  bool joins_pixels = false;
  /// Its step runs without flushing denormals to zero; see plan/denormals.h.
  bool keeps_denormals = false;
  /// Set if the node computes only one band of its result at a time.
  std::shared_ptr<const Band> band;
  /// The layers whose work this is.
  std::vector<const Layer*> layers;

  /// Parameters are hashed by their bytes, so leave no padding in T.
  template <class T>
  void set_params(const T& params) {
    static_assert(std::is_trivially_copyable_v<T>);
    raw_params = std::make_shared<const T>(params);
    params_size = sizeof(T);
  }
  template <class T>
  const T& params() const {
    return *static_cast<const T*>(raw_params.get());
  }
  bool is(const kernels::Primitive& other) const { return primitive == &other; }
  bool runs_with(const Node& other) const {
    return band && other.band && band->counter.entry() == other.band->counter.entry();
  }
  void add_layers_of(const Node& other) {
    for (const Layer* layer : other.layers) {
      if (std::ranges::count(layers, layer) == 0) layers.push_back(layer);
    }
  }
};

}  // namespace hunch
