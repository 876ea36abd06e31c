// Runs chains of nodes band by band, so that the tensors between them never leave the cache.
#include <algorithm>

#include "backends/cpu/chain.h"
#include "ir/ops.h"

namespace hunch {
namespace {

/// These bound the time that the search takes.
constexpr size_t max_links = 32;
constexpr size_t max_passed_nodes = 16;
constexpr size_t max_chains = 1024;

/// Of a chain that no cache would hold.
constexpr int64_t max_footprint = 12 << 20;

Dim clamp_to(Dim index, Dim extent) { return min(max(index, 0), extent); }

/// Points `view` into the rows that its inner buffer keeps. `first` is its first index.
void move_into_band(Value& view, const ChainLink& link, const Access& access,
                    const Passage& passage, Dim first, Dim round, int64_t& planes) {
  const int64_t whole = passage.plane.planned();
  const Dim plane = passage.row * (passage.high - passage.low);
  int64_t last_plane = view.offset.planned() / whole;
  const Dim start = view.offset - passage.plane * last_plane;
  Dim end = start + 1;
  view.offset = start + plane * last_plane +
                passage.row * (first * access.rows - (round * passage.flow + passage.low));
  for (const int axis : varying_axes(view)) {
    Dim& stride = view.strides[static_cast<size_t>(axis)];
    if (axis == link.axis || axis == link.outer) continue;
    if (stride.planned() < whole) {
      end = end + (view.dim(axis) - 1) * stride;
      continue;
    }
    last_plane += (view.dim(axis).planned() - 1) * (stride.planned() / whole);
    stride = plane * (stride.planned() / whole);
  }
  guard_at_most(end, view.stride(link.axis));
  planes = std::max(planes, last_plane + 1);
}

/// Moves the last rows of each plane to its front.
Node carry_rows(Builder& builder, int buffer, const Passage& passage, int64_t planes) {
  const Dim plane = passage.row * (passage.high - passage.low);
  const Value front{&builder,
                    buffer,
                    builder.sketch().buffer(buffer).type,
                    {planes, passage.row * passage.carried()},
                    {plane, 1}};
  Value back = front;
  back.offset = passage.row * passage.flow;
  return {
      .primitive = &kernels::copy, .inputs = {back}, .outputs = {front}, .units = front.count()};
}

class ChainFinder {
 public:
  ChainFinder(Sketch& sketch, Nodes& nodes)
      : sketch_(sketch), nodes_(nodes), uses_(sketch, nodes), cache_(sketch.prefers.cache_bytes) {}

  /// The best that begins with node `first`.
  std::optional<Chain> find(size_t first) {
    Node& node = nodes_[first];
    if (!is_large(node.outputs[0])) return std::nullopt;
    std::optional<Chain> best;
    std::vector<int> axes = memory_order(node.outputs[0]);
    std::erase_if(axes, [&](int axis) {
      return !node.outputs[0].varies_along(axis) || accesses_along(node, axis, 0).empty();
    });
    for (const int axis : axes) {
      if (axis != axes[0]) grow({&node, axis, axes[0]}, first, best);
      grow({&node, axis}, first, best);
    }
    return best;
  }

 private:
  int64_t bytes_of(const Value& value) {
    return static_cast<int64_t>(sketch_.buffer(value).planned_bytes());
  }
  bool is_large(const Value& value) { return bytes_of(value) > 2 * cache_; }

  /// Bands in L3 help only tensors that would not stay there whole.
  int64_t worth(const Chain& chain) {
    if (!chain.carries && chain.footprint <= 2 * cache_) return chain.saving;
    int64_t largest = 0;
    for (const ChainLink& link : chain.links)
      largest = std::max(largest, bytes_of(link.node->outputs[0]));
    const bool helps = largest > level_three_caches * cache_ && chain.footprint <= max_footprint;
    return helps ? chain.saving * 2 / 3 : 0;
  }

  void grow(const ChainLink& seed, size_t first, std::optional<Chain>& best) {
    std::vector<ChainLink> links = {seed};
    for (size_t next = first + 1; next < nodes_.size() && links.size() < max_links &&
                                  next - first < links.size() + max_passed_nodes;
         ++next) {
      Node& node = nodes_[next];
      bool follows = false;
      bool gains = false;
      for (const ChainLink& link : links) {
        const Value& made = link.node->outputs[0];
        if (std::ranges::count(node.inputs, made.buffer, &Value::buffer) == 0) continue;
        follows = true;
        gains = gains || is_large(made);
      }
      if (node.overwrites || (follows && !gains)) return;
      if (!follows) continue;  // it can run before the chain
      std::optional<std::vector<ChainLink>> longer = extend_links(std::move(links), node);
      if (!longer) return;
      links = *std::move(longer);
      std::optional<Chain> chain = schedule_chain(sketch_, links, nodes_, uses_, cache_);
      if (!chain) return;
      if (worth(*chain) > (best ? worth(*best) : 0)) best = std::move(chain);
    }
  }

  Sketch& sketch_;
  Nodes& nodes_;
  Uses uses_;
  int64_t cache_;
};

/// Makes the nodes compute one round, and shrinks the inner buffers. Returns the copies with which
/// a round begins.
Nodes cut_into_bands(Builder& builder, const Chain& chain) {
  Sketch& sketch = builder.sketch();
  Dim rounds = 1;
  for (const ChainLink& link : chain.links) {
    rounds = max(rounds, ceil_div(link.extent() - link.lead, link.step) - chain.first_round);
  }
  const ChainLink& seed = chain.links[0];
  const Dim repeats = seed.outer < 0 ? 1 : seed.node->outputs[0].dim(seed.outer);
  const Dim counter = sketch.tape->add_counter(chain.full_round - chain.first_round);
  const Dim repeat = seed.outer < 0 ? 0 : counter / rounds;
  const Dim round = counter - repeat * rounds + chain.first_round;
  const auto mark = [&, count = max(rounds * repeats, 1)](Node& node, const Value& whole) {
    node.band = std::make_shared<const Band>(Band{counter, count, whole.shape});
  };

  const bool is_even = std::ranges::all_of(chain.links, [&](const ChainLink& link) {
    return link.lead == 0 && link.extent().is(rounds.planned() * link.step);
  });

  std::map<int, int64_t> planes;
  for (size_t i = 0; i < chain.links.size(); ++i) {
    const ChainLink& link = chain.links[i];
    Node& node = *link.node;
    mark(node, node.outputs[0]);
    const Dim extent = link.extent();
    const Dim begin = clamp_to(round * link.step + link.lead, extent);
    const Dim end = clamp_to(round * link.step + link.lead + link.step, extent);
    // The `min` keeps a length that varies from looking like a constant one to `same`.
    const Dim length = is_even ? link.step : min(end - begin, link.step);
    // The passages know each access's rows.
    const auto in_passage = [&](const Value& view) -> std::pair<const Passage*, const Access*> {
      const auto found = chain.passages.find(view.buffer);
      if (found == chain.passages.end() || !found->second.is_inner) return {};
      return {&found->second, &*std::ranges::find(found->second.accesses, &view, &Access::view)};
    };
    const bool slides = link.axis == 2 && (node.is(kernels::conv) || node.is(kernels::pool));
    for (const Access& access :
         link.outer < 0 ? std::vector<Access>() : accesses_along(node, link.outer, i)) {
      Value& view = *access.view;
      if (!in_passage(view).first) view.offset = view.offset + repeat * view.stride(link.outer);
      view.shape[static_cast<size_t>(link.outer)] = min(repeats, 1);
    }
    for (const Access& access : accesses_along(node, link.axis, i)) {
      Value& view = *access.view;
      Dim first = begin;
      Dim count = length;
      if (slides && &view == node.inputs.data()) {
        const auto& [stride, span, pad] = access.reach;
        const Dim height = view.dim(2);
        first = clamp_to(begin * stride - pad, height);
        count = clamp_to(clamp_to((end - 1) * stride + span - pad, height) - first,
                         (link.step - 1) * stride + span);
        // The windows of an unpadded Conv never leave their band, and its kernel can tell.
        const bool unpadded =
            pad == 0 && node.is(kernels::conv) && node.sizes[node.sizes.size() / 2].is(0);
        Dim& after = node.sizes[node.sizes.size() / 2];
        if (unpadded) {
          count = max((length - 1) * stride + span, 0);
        } else {
          after = after + height - first - count;
          node.sizes[0] = first - (begin * stride - pad);
        }
      }
      if (const auto [passage, known] = in_passage(view); passage) {
        move_into_band(view, link, *known, *passage, first, round, planes[view.buffer]);
      } else {
        view.offset = view.offset + first * view.stride(link.axis);
      }
      view.shape[static_cast<size_t>(link.axis)] = count;
    }
    node.units = node.units / max(extent * repeats, 1) * length;
  }

  Nodes carries;
  for (const auto& [buffer, count] : planes) {
    const Passage& passage = chain.passages.at(buffer);
    sketch.buffer(buffer).count = passage.row * (passage.high - passage.low) * count;
    if (passage.carried() == 0) continue;
    Node& carry = carries.emplace_back(carry_rows(builder, buffer, passage, count));
    carry.layers = chain.links[passage.accesses[0].link].node->layers;
    mark(carry, carry.outputs[0]);
  }
  return carries;
}

}  // namespace

void run_in_bands(Builder& builder, Nodes& nodes) {
  Sketch& sketch = builder.sketch();
  if (sketch.prefers.cache_bytes == 0) return;
  ChainFinder finder(sketch, nodes);
  Nodes ordered;
  ordered.reserve(nodes.size());
  for (size_t first = 0, chains = 0; first < nodes.size();) {
    const std::optional<Chain> chain = chains < max_chains ? finder.find(first) : std::nullopt;
    if (!chain) {
      ordered.push_back(std::move(nodes[first++]));
      continue;
    }
    ++chains;
    Nodes round = cut_into_bands(builder, *chain);
    for (; &nodes[first] < chain->links.back().node; ++first) {
      (nodes[first].band ? round : ordered).push_back(std::move(nodes[first]));
    }
    round.push_back(std::move(nodes[first++]));
    std::ranges::move(round, std::back_inserter(ordered));
  }
  nodes = std::move(ordered);
}

}  // namespace hunch
