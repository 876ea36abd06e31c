// Turns the nodes that compute one agent's results into nodes that compute every agent's.
//
// A batcher's model is lowered for one agent, so no layer ever sees the others or their number.
// Each buffer that depends on an agent's data then gets a part for each agent, and each node that
// writes one repeats along an axis whose indices its primitive keeps apart.
#include <algorithm>
#include <string_view>

#include "base/failure.h"
#include "graph/describe.h"
#include "ir/ops.h"
#include "kernels/rare_primitives.h"
#include "kernels/reference/quantize.h"
#include "kernels/reference/resample.h"
#include "kernels/reference/rotate.h"
#include "kernels/reference/sample.h"
#include "layers/custom.h"
#include "plan/rewrite.h"

namespace hunch {
namespace {

constexpr int fixed_rank = -1;
constexpr char no_axis = '-';

/// Where a primitive keeps indices apart. One without a row here cannot serve several agents.
struct RowAxes {
  const kernels::Primitive* primitive;
  /// It takes any number of axes before this many last ones of its first output.
  int inner_axes;
  /// A character for each operand, the last for all that follow: the number of the axis, or
  /// `no_axis` for an input that agents must share and an output that is only room to work in.
  std::string_view inputs = "0";
  std::string_view outputs = "0";
};

constexpr RowAxes row_axes[] = {
    {&kernels::map, 0},
    {&kernels::copy, 0},
    {&kernels::quantize, 0},
    {&kernels::dequantize, 0},
    {&kernels::gather, 0},
    {&kernels::scatter, 0},
    {&kernels::reduce, 0},
    {&kernels::power_sums, 1},
    {&kernels::softmax, 1},
    {&kernels::normalize, 1},
    {&kernels::scan, 1, "0", "0-"},
    {&kernels::top_k, 1, "0", "00-"},
    {&kernels::determinant, 0, "0", "0-"},
    {&kernels::resample, 0, "0-"},
    {&kernels::resize, 3, "0-"},
    {&kernels::rotate, 2},
    {&kernels::matmul, 2, "00-"},
    {&kernels::conv, fixed_rank, "0-"},
    {&kernels::pool, fixed_rank},
    {&kernels::sample, fixed_rank},
    {&kernels::accumulate, fixed_rank},
    {&kernels::linear_attention, fixed_rank},
    {&kernels::recurrent, fixed_rank, "1-000-", "100-"},
    {&kernels::random, fixed_rank, "-"},
};

/// The rows of a matrix stay apart too, and kernels are fastest on a tall one.
constexpr RowAxes matrix_rows = {&kernels::matmul, fixed_rank, "0-"};

[[noreturn]] void refuse(const char* reason) { fail(ErrorCode::unsupported, "{}", reason); }

class AgentRepeater {
 public:
  explicit AgentRepeater(Builder& builder)
      : builder_(builder), sketch_(builder.sketch()), agents_(sketch_.agents) {
    for (Buffer& buffer : sketch_.buffers) {
      if (!buffer.per_agent || buffer.kind == Buffer::Kind::input) continue;
      buffer.agent_stride = std::exchange(buffer.count, buffer.count * agents_);
    }
  }

  /// Appends the nodes that do the work of `node` for all agents.
  void repeat(Node node, Nodes& nodes) {
    if (is_custom(node)) refuse("a custom layer may treat one agent unlike several");
    if (!builder_.is_per_agent(node.outputs[0])) return nodes.push_back(std::move(node));
    sketch_.layer = node.layers.empty() ? nullptr : node.layers[0];
    const RowAxes& axes = find_axes(node);
    const Value& first = node.outputs[0];
    // An axis of extent 1 can serve, unless the primitive works along it, as resampling may.
    const bool resamples = node.is(kernels::resample);
    const bool adds_axis = axes.inner_axes != fixed_rank &&
                           (first.rank() == axes.inner_axes || !first.dim(0).is(1) || resamples);
    if (resamples) node.set_params(node.params<int64_t>() + 1);

    const size_t before = sketch_.nodes.size();
    for (size_t i = 0; Value & input : node.inputs) {
      const char axis = axes.inputs[std::min(i++, axes.inputs.size() - 1)];
      if (axis == no_axis && builder_.is_per_agent(input))
        refuse("its weights differ between agents");
      if (!input || axis == no_axis) continue;
      const Value parts = with_agents(input, axis - '0');
      input = adds_axis ? parts : joined(parts, axis - '0');
      if (input) continue;
      input = allocate_joined(parts, axis - '0');
      copy_into(parts, parted(input, parts, axis - '0'));
    }
    take_running_nodes(sketch_, before, nodes);

    const size_t after = sketch_.nodes.size();
    for (size_t i = 0; Value & output : node.outputs) {
      const char axis = axes.outputs[std::min(i++, axes.outputs.size() - 1)];
      if (!output || axis == no_axis) continue;
      const Value parts = with_agents(output, axis - '0');
      check_size(parts);
      output = adds_axis ? parts : joined(parts, axis - '0');
      if (output) continue;
      output = allocate_joined(parts, axis - '0');
      copy_into(parted(output, parts, axis - '0'), parts);
    }
    node.units = node.units * agents_;
    node.multiply_adds = static_cast<int64_t>(std::min(
        static_cast<double>(node.multiply_adds) * static_cast<double>(agents_.planned()), 1e18));
    nodes.push_back(std::move(node));
    take_running_nodes(sketch_, after, nodes);
  }

 private:
  const RowAxes& find_axes(const Node& node) const {
    const Value& out = node.outputs[0];
    if (node.is(kernels::matmul) && out.rank() == 2 && out.dim(0).is(1) &&
        !builder_.is_per_agent(node.inputs[kernels::product_weights])) {
      return matrix_rows;
    }
    if (node.is(kernels::random) && !out.dim(0).is(1)) {
      refuse("it draws several rows of samples for one agent");
    }
    // Only the integer kernel is fast on these, and it needs to tell whose image is whose.
    if (node.is(kernels::conv) && out.type == DataType::int32 && !out.dim(0).is(1)) {
      refuse("it convolves several images of integers for one agent");
    }
    const auto* found = std::ranges::find(row_axes, node.primitive, &RowAxes::primitive);
    if (found == std::end(row_axes)) refuse("it works on one agent at a time");
    return *found;
  }

  /// `value` with an axis for the agents at `axis`. One that they share repeats along it.
  Value with_agents(const Value& value, int axis) const {
    if (value.rank() == kernels::max_dims) refuse("its rank leaves no axis for the agents");
    Value parts = insert_axis(value, axis, agents_);
    parts.strides[static_cast<size_t>(axis)] = sketch_.buffer(value).agent_stride;
    return parts;
  }

  /// `parts` with the agents' axis and the next as one. Absent if no stride can express that.
  static Value joined(Value parts, int axis) {
    const auto outer = static_cast<size_t>(axis);
    const Dim rows = parts.dim(axis + 1);
    if (!rows.is(1)) {
      if (!same(parts.stride(axis), parts.stride(axis + 1) * rows)) return {};
      parts.strides[outer] = parts.stride(axis + 1);
      parts.shape[outer] = parts.dim(axis) * rows;
    }
    parts.shape.erase(parts.shape.begin() + axis + 1);
    parts.strides.erase(parts.strides.begin() + axis + 1);
    return parts;
  }

  /// A new buffer in which those two axes are one, and the others lie as they do in `parts`.
  Value allocate_joined(const Value& parts, int axis) {
    Value one = parts;
    one.shape.erase(one.shape.begin() + axis);
    one.strides.erase(one.strides.begin() + axis);
    Dims shape = one.shape;
    shape[static_cast<size_t>(axis)] = agents_ * one.dim(axis);
    const Value all = builder_.allocate(parts.type, shape, memory_order(one));
    sketch_.buffer(all).dependence = Dependence::data;
    return all;
  }

  Value parted(const Value& all, const Value& parts, int axis) const {
    return split_axis(all, axis, {agents_, parts.dim(axis + 1)});
  }

  Builder& builder_;
  Sketch& sketch_;
  Dim agents_;
};

}  // namespace

void repeat_for_agents(Builder& builder, Nodes& nodes) {
  AgentRepeater repeater(builder);
  for (const Node& node : std::exchange(nodes, {})) {
    with_context([&] { return describe(node.layers); }, [&] { repeater.repeat(node, nodes); });
  }
}

}  // namespace hunch
