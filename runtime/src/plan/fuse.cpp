// Elementwise fusion: Maps into Maps, and into the epilogues of MatMul and Conv.
#include <algorithm>
#include <cmath>
#include <limits>

#include "plan/backend.h"

namespace hunch {
namespace {

using kernels::Epilogue, kernels::Instruction, kernels::MapProgram, kernels::Op;
using enum kernels::ProductInput;

/// Builds one Map out of several, sharing repeated inputs and instructions.
class MapMerger {
 public:
  /// Appends `map`, whose loads of `replaced` take the result `replacement`. Returns its result.
  int append(const Node& map, int replaced = -1, int replacement = 0) {
    const auto& source = map.params<MapProgram>();
    int moved[kernels::max_instructions] = {};
    for (int i = 0; i < source.size; ++i) {
      Instruction instruction = source.code[i];
      if (instruction.op == Op::load) {
        const Value& input = map.inputs[instruction.operands[0]];
        if (input.buffer == replaced) {
          moved[i] = replacement;
          continue;
        }
        instruction.operands[0] = add_input(input);
      }
      for (int k = 0; k < arity(instruction.op); ++k) {
        instruction.operands[k] = static_cast<uint8_t>(moved[instruction.operands[k]]);
      }
      moved[i] = add(instruction);
    }
    return moved[source.size - 1];
  }

  /// False if the result is too large for one Map.
  bool store(Node& node, int result) {
    if (code_.size() > kernels::max_instructions || inputs_.size() > kernels::max_map_inputs)
      return false;
    MapProgram program{result + 1};
    std::ranges::copy(code_, program.code);
    node.set_params(program);
    node.inputs = std::move(inputs_);
    node.unit_cost = program.size + 1;
    return true;
  }

 private:
  uint8_t add_input(const Value& input) {
    const auto found =
        std::ranges::find_if(inputs_, [&](const Value& other) { return same_view(input, other); });
    const auto index = static_cast<uint8_t>(found - inputs_.begin());
    if (found == inputs_.end()) inputs_.push_back(input);
    return index;
  }

  int add(const Instruction& added) {
    const auto found = std::ranges::find_if(code_, [&](const Instruction& other) {
      return other.op == added.op && other.type == added.type && other.integer == added.integer &&
             other.activation == added.activation &&
             std::ranges::equal(other.operands, added.operands);
    });
    const auto index = static_cast<int>(found - code_.begin());
    if (found == code_.end()) code_.push_back(added);
    return index;
  }

  std::vector<Value> inputs_;
  std::vector<Instruction> code_;
};

class Fuser {
 public:
  Fuser(Sketch& sketch, Nodes& nodes) : sketch_(sketch), nodes_(nodes), uses_(sketch, nodes) {}

  void merge_producers(int index) {
    Node& map = node(index);
    if (!map.is(kernels::map)) return;
    for (size_t i = 0; i < map.inputs.size();) {
      const int from = private_producer(index, map.inputs[i]);
      i = from >= 0 && merge(from, index) ? 0 : i + 1;
    }
  }

  /// Moves the product that feeds this Map to its place, with the Map as part of its epilogue.
  void join_product(int index, bool any_program) {
    Node& map = node(index);
    if (!map.is(kernels::map) || sketch_.buffer(map.outputs[0]).type != DataType::float32) return;
    if (any_program && sketch_.prefers.epilogues_cross_views) adopt_producers_view(map);
    for (const Value& input : map.inputs) {
      const int from = private_producer(index, input);
      if (from < 0) continue;
      const NodeKernel& kernel = kernel_for(sketch_, node(from));
      const bool is_norm = kernel.has_scale_and_bias;
      if (!is_norm && !kernel.has_epilogue) continue;
      Node product = node(from);
      if (is_norm) product.kernel = &kernel;  // no other takes the further inputs
      if (!suits_layout(product, map.outputs[0]) ||
          !(is_norm ? extend_normalize(product, map, input.buffer)
                    : extend_epilogue(product, map, input.buffer, any_program))) {
        continue;
      }
      product.outputs = map.outputs;
      product.add_layers_of(map);
      hand_over_reads(from, index);
      map = std::move(product);
      return;
    }
  }

 private:
  Node& node(int index) { return nodes_[static_cast<size_t>(index)]; }

  bool is_fast(const MapProgram& program) const { return sketch_.backend->is_fast(program); }

  /// Whether the view has each element of its buffer once.
  bool is_whole(const Value& view) {
    if (!view.offset.is(0) || !same(view.count(), sketch_.buffer(view).count)) return false;
    Value dense = view;
    dense.strides = dense_strides(view.shape, memory_order(view));
    return same_layout(view, dense);
  }

  /// A Map of one input that turns a whole buffer into another, element for element, can take any
  /// shape. With that of the product before it, a Reshape or Transpose no longer parts them.
  void adopt_producers_view(Node& map) {
    if (map.inputs.size() != 1 || uses_.writers(map.inputs[0]).size() != 1) return;
    const Node& producer = node(uses_.writers(map.inputs[0])[0]);
    if (!producer.primitive || !kernel_for(sketch_, producer).has_epilogue) return;
    const Value made = producer.outputs[0];
    Value mirror = map.outputs[0];
    mirror.buffer = made.buffer;
    if (same_view(made, map.inputs[0]) || !same_view(mirror, map.inputs[0]) || !is_whole(made) ||
        !is_whole(map.inputs[0]) || !is_whole(map.outputs[0])) {
      return;
    }
    for (Value* view : {map.inputs.data(), map.outputs.data()}) {
      view->shape = made.shape;
      view->strides = made.strides;
    }
  }

  /// The node that makes `input` for this reader alone, element for element; or -1.
  int private_producer(int reader, const Value& input) {
    const Buffer& buffer = sketch_.buffer(input);
    if (buffer.kind != Buffer::Kind::temporary || buffer.is_constant() || buffer.preserved ||
        uses_.writers(input).size() != 1 || uses_.readers(input) != std::vector{reader}) {
      return -1;
    }
    const int writer = uses_.writers(input)[0];
    const bool in_step = std::ranges::all_of(node(reader).inputs, [&](const Value& view) {
      return view.buffer != input.buffer || same_view(view, node(writer).outputs[0]);
    });
    return in_step ? writer : -1;
  }

  /// Empties `from`, whose inputs `to` now reads.
  void hand_over_reads(int from, int to) {
    for (const Value& input : node(from).inputs) {
      if (!input || sketch_.buffer(input).is_constant()) continue;
      std::vector<int>& readers = uses_.readers(input);
      const auto old = std::ranges::lower_bound(readers, from);
      if (old == readers.end() || *old != from) continue;  // it reads that buffer twice
      const auto place = std::lower_bound(old, readers.end(), to);
      if (place != readers.end() && *place == to) {
        readers.erase(old);
      } else {
        *std::rotate(old, old + 1, place) = to;
      }
    }
    node(from) = {};
  }

  bool merge(int from, int to) {
    Node& producer = node(from);
    Node& consumer = node(to);
    // One operation without a vector kernel would slow down the whole chain.
    if (!producer.is(kernels::map) ||
        is_fast(producer.params<MapProgram>()) != is_fast(consumer.params<MapProgram>())) {
      return false;
    }
    MapMerger merger;
    const int produced = merger.append(producer);
    if (!merger.store(consumer, merger.append(consumer, producer.outputs[0].buffer, produced))) {
      return false;
    }
    producer.add_layers_of(consumer);
    consumer.layers = producer.layers;
    hand_over_reads(from, to);
    return true;
  }

  static int channel_axis(const Node& product) {
    return product.is(kernels::conv) ? 1 : product.outputs[0].rank() - 1;
  }

  /// Whether the product can write `value`, or read it as its residual.
  bool suits_layout(const Node& product, const Value& value) const {
    if (value.is_contiguous(channel_axis(product))) return true;
    return sketch_.prefers.lanes > 0 && product.is(kernels::conv) && value.stride(-1).is(1) &&
           value.varies_along(1);
  }

  /// The vector along `axis`, if `value` is the same everywhere else.
  static Value per_channel(const Value& value, int axis) {
    for (int other = 0; other < value.rank(); ++other) {
      if (other != axis && value.varies_along(other)) return {};
    }
    return {value.builder,     value.buffer,         value.type,
            {value.dim(axis)}, {value.stride(axis)}, value.offset};
  }

  /// Takes in a Map that multiplies each row by a vector, or adds one to it after that.
  bool extend_normalize(Node& normalize, const Node& map, int rows) {
    const auto& program = map.params<MapProgram>();
    const Op op = program.code[2].op;
    const size_t place = op == Op::mul ? 1 : 2;
    if (program.size != 3 || map.inputs.size() != 2 || (op != Op::mul && op != Op::add) ||
        normalize.inputs.size() != place) {
      return false;
    }
    const Value vector =
        per_channel(map.inputs[map.inputs[0].buffer == rows ? 1 : 0], channel_axis(normalize));
    if (!vector || vector.buffer == rows || !vector.is_contiguous(0)) return false;
    normalize.inputs.push_back(vector);
    return true;
  }

  bool extend_epilogue(Node& product, const Node& map, int sums, bool any_program) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    Epilogue epilogue = product.epilogue ? *product.epilogue : Epilogue{false, -infinity, infinity};
    const auto& program = map.params<MapProgram>();
    if (epilogue.program.size > 0 || !is_fast(program)) return false;
    if (any_program && map.inputs.size() == 1) {
      epilogue.program = program;
    } else if (!absorb_operation(product, epilogue, map, sums)) {
      return false;
    }
    product.epilogue = std::make_shared<const Epilogue>(epilogue);
    return true;
  }

  /// Takes in a Map of one operation on the sums, if it is one that kernels do in registers and it
  /// does not come too late in their order.
  bool absorb_operation(Node& product, Epilogue& epilogue, const Node& map, int sums) {
    const auto& program = map.params<MapProgram>();
    const Op op = program.code[2].op;
    if (program.size != 3 || arity(op) != 2 || program.code[1].op > Op::constant) return false;
    const auto loads_sums = [&](const Instruction& instruction) {
      return instruction.op == Op::load && map.inputs[instruction.operands[0]].buffer == sums;
    };
    const bool sums_first = loads_sums(program.code[0]);
    const Instruction& other = program.code[sums_first ? 1 : 0];
    if (loads_sums(other)) return false;

    const bool immediate = other.op == Op::constant;
    if (op == Op::max || op == Op::min) {
      if (!immediate || std::isnan(other.real)) return false;
      const auto bound = static_cast<float>(other.real);
      for (float* end : {&epilogue.low, &epilogue.high}) {
        *end = op == Op::max ? std::max(*end, bound) : std::min(*end, bound);
      }
      return epilogue.clamps = true;
    }

    std::vector<Value>& inputs = product.inputs;
    if (epilogue.clamps || inputs[product_slope]) return false;
    const int axis = channel_axis(product);
    const Value operand =
        immediate ? broadcast_to(inputs[0].builder->scalar(other.real, DataType::float32),
                                 map.outputs[0].shape)
                  : map.inputs[other.operands[0]];
    const Value vector = per_channel(operand, axis);
    // A bias is packed, which a lone row that changes in each run would not repay.
    const bool is_bias =
        vector && (sketch_.buffer(vector).is_constant() || inputs[product_residual] ||
                   !same(vector.count(), operand.count()) || !suits_layout(product, operand));
    if (op == Op::prelu && sums_first && vector) {
      inputs[product_slope] = vector;
    } else if (op == Op::add && is_bias && !inputs[product_bias]) {
      inputs[product_bias] = vector;
    } else if (op == Op::add && !inputs[product_residual] && suits_layout(product, operand)) {
      inputs[product_residual] = operand;
    } else {
      return false;
    }
    return true;
  }

  Sketch& sketch_;
  Nodes& nodes_;
  Uses uses_;
};

}  // namespace

void fuse_elementwise(Sketch& sketch, Nodes& nodes) {
  const auto count = static_cast<int>(nodes.size());
  Fuser fuser(sketch, nodes);
  for (int i = 0; i < count; ++i) fuser.join_product(i, false);
  // Backwards, so that the two readers of a diamond are one by the time that its top is reached.
  for (int i = count; i-- > 0;) fuser.merge_producers(i);
  for (int i = 0; i < count; ++i) fuser.join_product(i, true);
  remove_dead_nodes(sketch, nodes);
}

}  // namespace hunch
