// Everything recorded while one plan is being built. Lowering fills it through a Builder, the
// planner's passes rewrite it, and binding turns it into steps.
#pragma once

#include "base/block.h"
#include "hunch/resource_limits.h"
#include "ir/node.h"
#include "tensor/weights.h"

namespace hunch {

class PlanBackend;
struct Packing;

/// Where a dynamic size comes from.
struct Symbol {
  static constexpr int agents = -1;

  int input = 0;  // or `agents`, for their number
  int index = 0;
  bool is_element = false;  // of the input's data, rather than an axis of its shape
};

/// What a buffer's elements depend on, from the least to the most.
enum class Dependence : uint8_t {
  nothing,
  sizes,     // dynamic sizes
  steering,  // small integer inputs, through arithmetic on small tensors alone
  data,      // anything else: it takes a run to know them
};

struct Buffer {
  enum class Kind : uint8_t { temporary, constant, sizes, iteration, input, output };

  Kind kind = Kind::temporary;
  DataType type = DataType::undefined;  // as stored
  Dim count;
  Dependence dependence = Dependence::nothing;
  bool preserved = false;  // a layer asked not to be optimised away
  bool packed = false;     // weights in a kernel's format, which outlast the plan
  bool integral = false;   // weights that are integers held as floats, whose sums must be exact
  int port = -1;           // which input or output of the plan
  std::vector<int> writers;
  /// In a batch, each agent has elements of its own. Views show the first agent's until
  /// `repeat_for_agents` has run, and the next agent's lie `agent_stride` further on.
  bool per_agent = false;
  Dim agent_stride;

  /// The elements, if they are known while planning.
  const std::byte* known = nullptr;
  Weights::Lease owner;
  /// A model's large constant, which is only `known` while it is needed.
  std::shared_ptr<Weights> weights;
  std::shared_ptr<const Packing> packing;  // if the buffer can stand for such weights
  /// Instead, for small integer tensors, the elements as Dims.
  std::optional<Dims> symbolic;
  ConstantKey key;

  /// Where steps find it: a byte offset from one of the plan's base pointers.
  int slot = -1;
  int64_t offset = 0;

  void hold(Weights::Lease elements) {
    known = elements.get();
    owner = std::move(elements);
  }
  bool is_constant() const { return dependence == Dependence::nothing; }
  size_t planned_bytes() const { return static_cast<size_t>(count.planned()) * size_of(type); }
};

/// Thrown when a lowering needs elements that earlier layers compute from data, or its layer runs a
/// subgraph that cannot be inlined.
struct NeedsRun {};

/// What a back end would like lowering and fusion to give it.
struct Preferences {
  /// Layouts suit vector kernels: images are channels-last, and a result lies as its input does.
  bool vector_layouts = false;
  /// It has kernels for sums of products of 8-bit numbers in int32, up to this many terms.
  int64_t integer_sum_terms = 0;
  /// A Map may join the epilogue of a product that it reads through another view.
  bool epilogues_cross_views = false;
  /// It has kernels for `resize`, `rotate`, `sample` with a mask and a scatter without indices,
  /// which take operands in any layout. Other back ends get those as gathers and Maps.
  bool direct_sampling = false;
  /// Floats in a vector, if images whose channels would not fill one should be planes instead.
  int64_t lanes = 0;
  /// The cache that chains of nodes should stay in by running in bands; 0 for no bands.
  int64_t cache_bytes = 0;
  /// Its kernels for rows take any stride, though Softmax and Normalize divide no row. It also has
  /// `power_sums` and `compress`.
  bool rows_anywhere = false;
};

struct Sketch {
  /// Computes `node` now, on its buffers' `known` memory. Throws on a fault.
  void (*fold)(Sketch& sketch, const Node& node);
  /// Only a sketch that becomes a plan has one, and only the planner's passes ask it.
  const PlanBackend* backend = nullptr;
  Preferences prefers;
  Allocator allocator;
  DimTape* tape = nullptr;
  Limits limits;
  Allocator hooks;  // the game's own, which `allocator` draws on
  /// What planning itself has taken so far: for tables and constants, and to compute the latter.
  uint64_t planning_bytes = 0;
  uint64_t folded_operations = 0;

  /// Larger weights must not take a form that is several times their size.
  int64_t most_expanded_weights = INT64_MAX;

  /// How many agents run at once; a static 0 outside a batch.
  Dim agents;
  std::vector<Symbol> symbols;
  std::vector<int64_t> symbol_values;
  /// Inputs whose very elements the plan depends on.
  std::vector<int> pinned_inputs;

  std::vector<Buffer> buffers;
  std::vector<Node> nodes;
  std::vector<bool> evaluated;

  /// The layer being lowered, and its first node: data from before that takes a run to know.
  const Layer* layer = nullptr;
  size_t first_node_of_layer = 0;

  Buffer& buffer(int index) { return buffers[static_cast<size_t>(index)]; }
  Buffer& buffer(const Value& value) { return buffer(value.buffer); }
  Node& node(int index) { return nodes[static_cast<size_t>(index)]; }
  /// A packed form belongs to its model, unless the game gave the context other hooks.
  const Allocator& allocator_of(const Buffer& target);
  /// Counts memory that is about to be taken. Throws past the limit.
  void spend_memory(int64_t count, size_t bytes_each);
  Dim add_symbol(const Symbol& symbol, int64_t value) {
    symbols.push_back(symbol);
    symbol_values.push_back(value);
    return tape->add_symbol(value, symbol.is_element);
  }
};

/// Integer tensors up to this size are followed as Dims: enough for the pads of any rank.
inline constexpr int64_t max_symbolic_elements = 32;

bool can_be_symbolic(const Buffer& buffer);
/// So are real ones, if they are computed from those alone, as in floor(width * 0.5).
bool holds_few_reals(const Buffer& buffer);

inline kernels::Element element_of(DataType type) { return static_cast<kernels::Element>(type); }

/// The type in which values of `type` are computed and kept between layers.
inline DataType compute_type(DataType type) {
  return type == DataType::float16 || type == DataType::bfloat16 ? DataType::float32 : type;
}

/// A dense view of a new buffer, stored exactly as `type`.
Value add_buffer(Builder& builder, Buffer::Kind kind, DataType type, const Dims& shape,
                 const std::vector<int>& order = {});

/// `value` in a buffer that stores `stored`: how 16-bit floats enter and leave a plan.
Value with_storage(const Value& value, DataType stored);

}  // namespace hunch
