#include "backends/cpu/map_passes.h"

#include <algorithm>
#include <map>

#include "ir/ops.h"
#include "kernels/rare_primitives.h"

namespace hunch {
namespace {

/// Whether the node only converts its input, into elements that lie as those do.
bool is_plain_cast(const Node& node) {
  if (!node.is(kernels::map) || node.inputs.size() != 1) return false;
  const auto& program = node.params<kernels::MapProgram>();
  return program.size == 2 && program.code[1].op == Op::cast;
}

/// Finds or makes 16-bit twins of float32 buffers, which hold their elements rounded.
class NarrowTwins {
 public:
  NarrowTwins(Builder& builder, const Nodes& nodes)
      : builder_(builder), sketch_(builder.sketch()), nodes_(nodes), uses_(sketch_, nodes) {}

  /// Whether the buffer is made by moves alone, and most of it from elements stored as `type`.
  bool pays(const Value& view, DataType type, int depth = 0) {
    constexpr int deepest = 4;
    const Buffer& buffer = sketch_.buffer(view);
    if (buffer.type != DataType::float32 || buffer.is_constant() || depth > deepest) return false;
    if (widened_by(view, type)) return true;
    int64_t narrow = 0;
    for (const int index : uses_.writers(view)) {
      const Node& move = nodes_[static_cast<size_t>(index)];
      const bool gathers = move.is(kernels::gather) || move.is(kernels::compress);
      const bool replaces = move.is(kernels::scatter) &&
                            move.params<kernels::ScatterOp>() == kernels::ScatterOp::replace;
      if ((!move.is(kernels::copy) && !gathers && !replaces) || move.kernel) return false;
      if (move.overwrites) continue;
      if (pays(move.inputs[0], type, depth + 1)) {
        narrow += move.outputs[0].count().planned();
      } else if (gathers) {
        return false;
      }
    }
    return 2 * narrow > buffer.count.planned();
  }

  /// The same view of the twin, of a buffer that `pays`. Emits the moves that fill it.
  Value twin(Value view, DataType type) {
    if (const Value* source = widened_by(view, type)) {
      view.offset = view.offset + source->offset;
      return in_buffer(view, source->buffer, type);
    }
    const auto known = twins_.find({view.buffer, type});
    if (known != twins_.end()) return in_buffer(view, known->second, type);
    const Buffer like = sketch_.buffer(view);
    const Value whole = add_buffer(builder_, Buffer::Kind::temporary, type, {like.count});
    sketch_.buffer(whole).dependence = like.dependence;
    twins_[{view.buffer, type}] = whole.buffer;
    for (const int index : uses_.writers(view)) {
      Node move = nodes_[static_cast<size_t>(index)];
      Value& source = move.inputs[0];
      source = pays(source, type) ? twin(source, type) : with_storage(source, type);
      source.type = type;
      move.outputs[0] = in_buffer(move.outputs[0], whole.buffer, type);
      sketch_.nodes.push_back(std::move(move));
    }
    return in_buffer(view, whole.buffer, type);
  }

 private:
  static Value in_buffer(Value view, int buffer, DataType type) {
    view.buffer = buffer;
    view.type = type;
    return view;
  }

  /// The elements of `type` that the view's buffer is a widened copy of, if it is one.
  const Value* widened_by(const Value& view, DataType type) {
    if (uses_.writers(view).size() != 1) return nullptr;
    const Node& writer = nodes_[static_cast<size_t>(uses_.writers(view)[0])];
    const bool widens = is_plain_cast(writer) && sketch_.buffer(writer.inputs[0]).type == type &&
                        writer.params<kernels::MapProgram>().code[1].type == kernels::Element::f32;
    return widens && same_layout(writer.inputs[0], writer.outputs[0]) ? writer.inputs.data()
                                                                      : nullptr;
  }

  Builder& builder_;
  Sketch& sketch_;
  const Nodes& nodes_;
  Uses uses_;
  std::map<std::pair<int, DataType>, int> twins_;
};

bool rounds_to_16_bits(Sketch& sketch, const Node& node) {
  if (!is_plain_cast(node)) return false;
  const DataType stored = sketch.buffer(node.outputs[0]).type;
  return stored != compute_type(stored);
}

}  // namespace

void move_halves_as_they_are(Builder& builder, Nodes& nodes) {
  Sketch& sketch = builder.sketch();
  if (std::ranges::none_of(nodes, [&](const Node& n) { return rounds_to_16_bits(sketch, n); }))
    return;
  const Nodes before = nodes;
  NarrowTwins twins(builder, before);
  pack_each(sketch, nodes, [&](Node& node) {
    if (!rounds_to_16_bits(sketch, node)) return;
    Value& out = node.outputs[0];
    out.type = sketch.buffer(out).type;
    if (!twins.pays(node.inputs[0], out.type)) return;
    node = {.primitive = &kernels::copy,
            .inputs = {twins.twin(node.inputs[0], out.type)},
            .outputs = {out},
            .units = node.units,
            .layers = node.layers};
  });
  remove_dead_nodes(sketch, nodes);
}

void transpose_before_maps(Builder& builder, Nodes& nodes) {
  // A smaller input is read sooner than another step starts.
  constexpr int64_t fewest_elements = 512;
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    if (!node.is(kernels::map) || node.outputs[0].count().planned() < fewest_elements) return;
    const std::vector<int> order = memory_order(node.outputs[0]);
    for (Value& input : node.inputs) {
      const Loops loops = make_loops({input}, order);
      const auto is_dense = [](const Loop& loop) { return loop.strides[0].planned() == 1; };
      if (loops[0].strides[0].planned() <= 1 || std::ranges::none_of(loops, is_dense)) continue;
      const DataType type = std::exchange(input.type, builder.sketch().buffer(input).type);
      if (input.type == compute_type(input.type)) {
        input = broadcast_to(hunch::copy(without_repeats(input), order), input.shape);
      }
      input.type = type;
    }
  });
}

}  // namespace hunch
