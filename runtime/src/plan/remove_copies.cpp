// A copy of a whole buffer goes away if that buffer can live where the copy would put it.
#include "plan/backend.h"

namespace hunch {
namespace {

/// Where the elements of a dense buffer would lie: in rows of `columns`, `pitch` apart, or all
/// together if `columns` is 0.
struct Home {
  int buffer = -1;
  Dim offset;
  int64_t columns = 0;
  int64_t pitch = 0;
};

std::optional<Home> find_home(const Buffer& buffer, const Value& source, const Value& target) {
  if (!source.offset.is(0) || !same(source.count(), buffer.count)) return std::nullopt;
  Home home{target.buffer, target.offset};
  Dim dense = 1;
  Dim expected = 1;
  const std::vector<int> order = memory_order(source);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (source.dim(*axis).is(1)) continue;
    if (!same(source.stride(*axis), dense)) return std::nullopt;
    if (!same(target.stride(*axis), expected)) {
      // Tuned kernels count on the fastest axis staying contiguous.
      expected = target.stride(*axis);
      if (home.columns || !dense.is_static() || dense.planned() < 2 || !expected.is_static() ||
          expected.planned() < dense.planned()) {
        return std::nullopt;
      }
      home.columns = dense.planned();
      home.pitch = expected.planned();
    }
    dense = dense * source.dim(*axis);
    expected = expected * source.dim(*axis);
  }
  return home;
}

/// False if the view runs across the ends of rows.
bool move_view(Value& view, const Home& home) {
  view.buffer = home.buffer;
  if (home.columns) {
    if (!view.offset.is_static()) return false;
    const int64_t column = view.offset.planned() % home.columns;
    int64_t lowest = column;
    int64_t highest = column;
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      Dim& stride = view.strides[axis];
      if (view.shape[axis].is(1)) continue;
      if (same(stride % home.columns, 0)) {
        stride = stride / home.columns * home.pitch;
        continue;
      }
      if (!stride.is_static() || !view.shape[axis].is_static()) return false;
      const int64_t reach = stride.planned() * (view.shape[axis].planned() - 1);
      (reach < 0 ? lowest : highest) += reach;
    }
    if (lowest < 0 || highest >= home.columns) return false;
    view.offset = view.offset / home.columns * home.pitch + column;
  }
  view.offset = view.offset + home.offset;
  return true;
}

class CopyRemover {
 public:
  CopyRemover(Sketch& sketch, Nodes& nodes)
      : sketch_(sketch), nodes_(nodes), uses_(sketch, nodes), overwritten_(sketch.buffers.size()) {
    for (const Node& node : nodes) {
      if (node.overwrites) overwritten_[static_cast<size_t>(node.outputs[0].buffer)] = true;
    }
  }

  void try_remove(int index) {
    const Node& copy = node(index);
    if (!copy.is(kernels::copy) || copy.overwrites) return;
    const Value source = copy.inputs[0];
    const Value target = copy.outputs[0];
    const Buffer& buffer = sketch_.buffer(source);
    if (buffer.kind != Buffer::Kind::temporary || buffer.is_constant() ||
        source.buffer == target.buffer || buffer.type != sketch_.buffer(target).type ||
        uses_.writers(source).empty()) {
      return;
    }
    // A later reader would see what is written over the target.
    const auto into = static_cast<size_t>(target.buffer);
    if (overwritten_[into] && uses_.readers(source).back() > index) return;
    // And the target would change with what is later written over the source.
    const auto from = static_cast<size_t>(source.buffer);
    if (overwritten_[from] && uses_.writers(source).back() > index) return;
    const std::optional<Home> home = find_home(buffer, source, target);
    if (home ? !move_views(source, *home) : !redirect_product(source, target, index)) return;

    if (overwritten_[from]) overwritten_[into] = true;
    sketch_.buffer(target).preserved |= buffer.preserved;
    absorb(uses_.readers(target), uses_.readers(source));
    absorb(uses_.writers(target), uses_.writers(source));
    node(index) = {};
  }

 private:
  Node& node(int index) { return nodes_[static_cast<size_t>(index)]; }

  /// Appends `others`, and keeps the latest user last. Sorting would be slow for a wide Concat.
  static void absorb(std::vector<int>& users, const std::vector<int>& others) {
    const auto added = users.insert(users.end(), others.begin(), others.end());
    if (added != users.begin() && added[-1] > users.back()) std::swap(added[-1], users.back());
  }

  /// If the copy only reorders the rows of a MatMul, makes the MatMul write them to `target`.
  bool redirect_product(const Value& source, const Value& target, int copy) {
    if (uses_.writers(source).size() != 1 || uses_.readers(source) != std::vector{copy} ||
        sketch_.buffer(source).preserved) {
      return false;
    }
    Node& product = node(uses_.writers(source)[0]);
    if (!product.kernel || !product.kernel->scatters_rows ||
        product.outputs[0].rank() != source.rank() || !target.stride(-1).is(1)) {
      return false;
    }
    Value& made = product.outputs[0];
    // For each axis of the product, the copy's axis of the same stride.
    std::vector<int> order(made.shape.size());
    const std::vector<int> ours = memory_order(made);
    const std::vector<int> theirs = memory_order(source);
    for (size_t i = 0; i < order.size(); ++i) order[static_cast<size_t>(ours[i])] = theirs[i];
    if (order.back() != source.rank() - 1 || !same_view(transpose(source, order), made))
      return false;
    made = transpose(target, order);
    return true;
  }

  /// Moves every view of the source's buffer to `home`, or none if one of them cannot move.
  bool move_views(const Value& source, const Home& home) {
    std::vector<std::pair<Value*, Value>> moved;
    for (const auto* users : {&uses_.readers(source), &uses_.writers(source)}) {
      for (const int index : *users) {
        Node& user = node(index);
        if (home.columns && user.joins_pixels && user.inputs[0].buffer == source.buffer) {
          return false;
        }
        // These carry strides in their sizes too.
        if (home.columns && user.primitive && !user.sizes.empty() &&
            (!user.kernel || user.is(kernels::scatter)) && !user.is(kernels::conv) &&
            !user.is(kernels::pool)) {
          return false;
        }
        for (auto* views : {&user.inputs, &user.outputs}) {
          for (Value& view : *views) {
            if (view.buffer != source.buffer) continue;
            if (!move_view(moved.emplace_back(&view, view).second, home)) return false;
          }
        }
      }
    }
    for (auto& [view, replacement] : moved) *view = std::move(replacement);
    return true;
  }

  Sketch& sketch_;
  Nodes& nodes_;
  Uses uses_;
  std::vector<bool> overwritten_;
};

}  // namespace

void remove_copies(Sketch& sketch, Nodes& nodes) {
  CopyRemover remover(sketch, nodes);
  // From the end, so that a Concat of Concats lands in the outermost one.
  for (auto index = static_cast<int>(nodes.size()); index-- > 0;) remover.try_remove(index);
  remove_dead_nodes(sketch, nodes);
}

}  // namespace hunch
