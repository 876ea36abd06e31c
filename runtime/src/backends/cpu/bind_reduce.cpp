// Reductions on the vector kernel, which folds one axis at a time.
#include "backends/cpu/row_blocks.h"
#include "kernels/rare_primitives.h"

namespace hunch {
namespace {

using namespace kernels;

/// The longest parts of a row. Across rows that is 64 panels, whose running sum is still accurate.
constexpr int64_t part_along = 16384;
constexpr int64_t part_across = 64 * reduce_panel;

struct StageParams {
  uint64_t flip = 0;
  Folding folding = Folding::sum;
  Element type = Element::none;
  bool along = false;
  bool takes_last = false;
  bool averages = false;
  bool unused[3] = {};
};

void bind_reduce_stage(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  const auto& params = node.params<StageParams>();
  auto& args = binder.make<ReduceArgs>();
  args.folding = params.folding;
  args.type = params.type;
  args.along = params.along;
  args.takes_last = params.takes_last;
  args.averages = params.averages;
  args.flip = params.flip;
  args.part = params.along ? part_along : part_across;
  binder.set(args.divisor, node.sizes[0]);
  binder.set(args.longer_rows, node.sizes[1]);
  binder.set(args.places, node.inputs[1]);
  if (node.outputs.size() > 1) binder.set(args.second_output, node.outputs[1]);
  binder.need_scratch(reduce_scratch_bytes);

  // A unit's own cost is that of some hundred elements.
  const int64_t length = std::clamp<int64_t>(in.dim(-1).planned(), 1, args.part);
  const auto size = static_cast<int64_t>(size_of(binder.sketch().buffer(in).type));
  Loops loops = loops_over_rows({out, in}, 96 / length);
  const bool neighbours = loops[0].strides[1].is(1);
  const int64_t block = params.along ? std::clamp<int64_t>(8192 / length, 1, max_reduce_block_along)
                        : neighbours ? rows_side_by_side(length, 1 << 17, 256)
                                     : rows_side_by_side(length, reduce_lines_bytes / 2 / size, 64);
  const int64_t rows = std::min(block, loops[0].extent.planned());
  const double element_ns = params.along || neighbours ? 0.12 : 0.4;
  loops.insert(loops.begin() + 1, {out.dim(-1), {out.stride(-1), in.stride(-1) * args.part}});
  add_tiled_step(binder, "reduce", vector_kernels(binder.sketch()).reduce, &args,
                 args.blocks.tiling, bind_row_blocks(binder, args.blocks, out, in, loops, block),
                 20 + element_ns * static_cast<double>((params.along ? rows * (length + 16)
                                                                     : (rows + 4) * length)));
}

constexpr NodeKernel reduce_stage_kernel{
    .primitive = &reduce_stage, .bind = bind_reduce_stage, .band_rows = 1};

/// `value` with its axes from `kept` on joined into as few as its strides allow, and the longest of
/// those last.
Value longest_run_last(Value value, int kept) {
  std::vector<int> axes = memory_order(value);
  std::erase_if(axes, [&](int axis) { return axis < kept; });
  Loops runs = make_loops({value}, axes);
  std::ranges::stable_sort(runs, {}, [](const Loop& run) { return run.extent.planned(); });
  value.shape.resize(static_cast<size_t>(kept));
  value.strides.resize(static_cast<size_t>(kept));
  for (const Loop& run : runs) {
    value.shape.push_back(run.extent);
    value.strides.push_back(run.strides[0]);
  }
  return value;
}

/// Where a few rows lie interleaved, as the channels of pixels do, how many of their terms together
/// make whole vectors; else 1.
int64_t terms_for_full_lanes(const Value& value) {
  const Dim step = value.stride(-1);
  if (!step.is_static() || step.planned() < 2 || step.planned() >= 64) return 1;
  std::vector<int> inside = memory_order(value);
  std::erase_if(inside, [&](int axis) {
    return !value.varies_along(axis) || std::abs(value.stride(axis).planned()) >= step.planned();
  });
  const Loops rows = make_loops({value}, inside);
  if (rows.size() > 1 || !rows[0].strides[0].is(1) || !rows[0].extent.is(step.planned())) return 1;
  const int64_t terms = step.planned() >= 8 ? max_lanes : 4 * max_lanes;
  return value.dim(-1).planned() >= 8 * terms ? terms : 1;
}

/// Such a `value` as `terms` times as many rows, each that much shorter. `like` says which of its
/// axes are the interleaved ones.
Value widened(const Value& value, const Value& like, int64_t terms) {
  const int64_t rows = like.stride(-1).planned();
  Value wide = value;
  wide.shape.clear();
  wide.strides.clear();
  for (int axis = 0; axis < value.rank() - 1; ++axis) {
    if (like.varies_along(axis) && std::abs(like.stride(axis).planned()) < rows) continue;
    wide.shape.push_back(value.dim(axis));
    wide.strides.push_back(value.stride(axis));
  }
  wide.shape.insert(wide.shape.end(), {rows * terms, value.dim(-1) / terms});
  wide.strides.insert(wide.strides.end(), {1, rows * terms});
  return wide;
}

/// What a sum makes of its input.
enum class Summands { plain, sizes, squares };

/// Emits the stages of one reduction.
class Stages {
 public:
  Stages(Builder& builder, const Node& node, Summands summands)
      : builder_(builder), terms_(node.inputs[0]), target_(node.outputs[0]) {
    const bool powers = node.is(kernels::power_sums);
    const ReduceOp op = powers ? ReduceOp::sum : node.params<ReduceOp>();
    kept_ = target_.rank() - powers;
    if (powers) target_ = move_axis(target_, kept_, 0);
    count_ = product(std::span(terms_.shape).subspan(static_cast<size_t>(kept_)));
    averages_ = op == ReduceOp::mean;
    params_.takes_last = op == ReduceOp::last_max || op == ReduceOp::last_min;
    params_.folding = powers                          ? Folding::power_sums
                      : op >= ReduceOp::first_max     ? Folding::place
                      : op >= ReduceOp::max           ? Folding::maximum
                      : op == ReduceOp::product       ? Folding::product
                      : summands == Summands::squares ? Folding::sum_squares
                                                      : Folding::sum;
    if (summands == Summands::sizes) params_.flip = uint64_t{1} << 31;
    terms_.type = builder.sketch().buffer(terms_).type;
    terms_ = longest_run_last(terms_, kept_);
    terms_ = cast(terms_, type_of_terms());
    if (params_.folding >= Folding::maximum) {
      choose_flip(op == ReduceOp::min || op >= ReduceOp::first_min);
    }
  }

  void emit() {
    while (!emit_stage()) params_.folding = later_folding();
    if (terms_.buffer == target_.buffer) return;
    target_.type = compute_type(target_.type);
    copy_into(cast(pick(terms_, kept_, 0), target_.type), target_);
  }

 private:
  /// One that the kernel folds, and in which the result is the same.
  DataType type_of_terms() const {
    using enum DataType;
    const DataType type = terms_.type;
    const size_t size = size_of(type);
    if (is_floating_point(type) || size == 8) return type;
    if (params_.folding == Folding::place) return size < 4 ? float32 : type;
    if (params_.folding == Folding::maximum) return size == 2 ? float32 : type;
    return params_.folding == Folding::product || type == uint32 ? int64 : int32;
  }

  void choose_flip(bool smallest) {
    using enum DataType;
    const DataType type = terms_.type;
    const uint64_t sign = uint64_t{1} << (8 * size_of(type) - 1);
    if (type == int8 || type == uint32 || type == uint64) params_.flip = sign;
    if (!smallest) return;
    params_.flip ^= is_floating_point(type) ? sign : type == boolean ? 1 : ~uint64_t{0};
  }

  Folding later_folding() const {
    return params_.folding >= Folding::product ? params_.folding : Folding::sum;
  }

  DataType type_of_totals() const {
    if (params_.folding >= Folding::maximum) return terms_.type;
    if (!is_floating_point(terms_.type)) return DataType::int64;
    return params_.folding >= Folding::power_sums ? DataType::float64 : terms_.type;
  }

  /// Folds the longest run of `terms_`, and puts the results in their place. True if it was the
  /// last.
  bool emit_stage() {
    const Value in = longest_run_last(terms_, kept_);
    const bool finds = params_.folding == Folding::place;
    const bool powers = params_.folding == Folding::power_sums;
    const size_t size = size_of(in.type);
    const int64_t length = in.dim(-1).planned();
    params_.type = is_floating_point(in.type) ? element_of(in.type)
                   : size == 1                ? Element::u8
                   : size == 4                ? Element::i32
                                              : Element::i64;
    // Shorter rows go side by side, where they fill the lanes and need no fold across a vector.
    const int64_t shortest = size == 8 ? 10 : size == 1 ? 64 : finds ? 28 : 20;
    params_.along = in.stride(-1).is(1) && length >= shortest;
    const int64_t part = params_.along ? part_along : part_across;
    const int64_t together = finds ? 1 : terms_for_full_lanes(in);
    const bool last = in.rank() == kept_ + 1 && together == 1 && length <= part;
    params_.averages = averages_ && last;

    Dims shape = in.shape;
    shape.back() = length / together <= part
                       ? together
                       : max(ceil_div(in.dim(-1) / together, part), 1) * together;
    // An axis that only repeats must not come between interleaved rows and their terms.
    std::vector<int> order = memory_order(in);
    std::ranges::stable_partition(order, [&](int axis) { return !in.varies_along(axis); });
    if (powers) {
      shape.insert(shape.begin(), 2);
      for (int& axis : order) ++axis;
      order.insert(order.begin(), 0);
      ++kept_;
    }
    const DataType type = finds ? DataType::int64 : type_of_totals();
    const Value out = last && type == compute_type(target_.type)
                          ? insert_axis(target_, kept_)
                          : builder_.allocate(type, shape, order);
    const Value maxima = finds && !last ? builder_.allocate(in.type, shape, order) : Value();
    Node node{.primitive = &reduce_stage,
              .inputs = {in, places_},
              .outputs = {powers ? pick(out, 0, 0) : out},
              .sizes = {count_, 0},
              .kernel = &reduce_stage_kernel};
    if (powers || maxima) node.outputs.push_back(powers ? pick(out, 0, 1) : maxima);
    if (together > 1) {
      node.inputs[0] = widened(in, in, together);
      for (Value& view : node.outputs) view = widened(view, in, together);
      node.sizes[1] = in.dim(-1) % together * in.stride(-1);
      node.joins_pixels = true;
    }
    builder_.emit(std::move(node), params_);
    terms_ = maxima ? maxima : out;
    if (finds) places_ = out;
    return last;
  }

  Builder& builder_;
  Value terms_;
  Value places_;
  Value target_;
  int kept_ = 0;
  Dim count_;
  bool averages_ = false;
  StageParams params_;
};

/// What a sum of the results of `map` makes of the Map's input, or `plain` if it does more.
Summands summands_of(const Node& map) {
  const auto code = map.params<MapProgram>().instructions();
  const Instruction& last = code.back();
  const auto is_input = [&](int k) { return code[last.operands[k]].op == Op::load; };
  const auto is_float32 = [](const Instruction& step) { return step.type == Element::f32; };
  if (map.inputs.empty() || code.size() > 3 || !std::ranges::all_of(code, is_float32) ||
      arity(last.op) == 0 || !is_input(0) || !same_view(map.inputs.front(), map.inputs.back())) {
    return Summands::plain;
  }
  const Instruction& second = code[last.operands[1]];
  const bool squares = (last.op == Op::mul && is_input(1)) ||
                       (last.op == Op::pow && second.op == Op::constant && second.real == 2);
  return squares ? Summands::squares : last.op == Op::abs ? Summands::sizes : Summands::plain;
}

/// Makes a sum read the input of a Map of that kind. The Map is left without a reader.
Summands absorb_terms(Sketch& sketch, Nodes& nodes, Uses& uses, Node& sum) {
  if (!sum.is(kernels::reduce)) return Summands::plain;
  Value& terms = sum.inputs[0];
  if (sum.params<ReduceOp>() > ReduceOp::mean || uses.writers(terms).size() != 1 ||
      uses.readers(terms).size() != 1) {
    return Summands::plain;
  }
  const Node& map = nodes[static_cast<size_t>(uses.writers(terms)[0])];
  if (!map.is(kernels::map) || !is_float(sketch, sum)) return Summands::plain;
  const Summands summands = summands_of(map);
  if (summands == Summands::plain || !same_layout(map.inputs[0], map.outputs[0]))
    return Summands::plain;
  terms.buffer = map.inputs[0].buffer;
  terms.offset = terms.offset - map.outputs[0].offset + map.inputs[0].offset;
  sum.add_layers_of(map);
  return summands;
}

bool has_stages(const Node& node) {
  // The mean of uint64 would need an unsigned division.
  return node.is(kernels::power_sums) ||
         (node.is(kernels::reduce) &&
          (node.inputs[0].type != DataType::uint64 || node.params<ReduceOp>() != ReduceOp::mean));
}

}  // namespace

const Primitive reduce_stage{"reduce", nullptr};

Value sum_in_stages(const Value& terms, int axes) {
  Value sums = terms.builder->allocate(terms.type, {terms.shape.begin(), terms.shape.end() - axes});
  Node node{.primitive = &kernels::reduce, .inputs = {terms}, .outputs = {sums}};
  node.set_params(ReduceOp::sum);
  Stages(*terms.builder, node, Summands::plain).emit();
  return sums;
}

void divide_reductions(Builder& builder, Nodes& nodes) {
  Sketch& sketch = builder.sketch();
  if (std::ranges::none_of(nodes, has_stages)) return;
  Uses uses(sketch, nodes);
  std::vector<Summands> sums;
  for (Node& node : nodes) sums.push_back(absorb_terms(sketch, nodes, uses, node));
  auto next = sums.begin();
  pack_each(sketch, nodes, [&](Node& node) {
    const Summands sum = *next++;
    if (!has_stages(node)) return;
    // A flushed denormal would change a place or a product by more than itself.
    const bool keeps_denormals =
        node.keeps_denormals || node.inputs[0].type == DataType::float64 ||
        (node.is(kernels::reduce) && (node.params<ReduceOp>() == ReduceOp::product ||
                                      node.params<ReduceOp>() >= ReduceOp::first_max));
    const size_t first = sketch.nodes.size();
    Stages(builder, node, sum).emit();
    for (Node& stage : std::span(sketch.nodes).subspan(first)) {
      stage.layers = node.layers;
      stage.keeps_denormals = keeps_denormals;
    }
    node = {};
  });
  remove_dead_nodes(sketch, nodes);
}

}  // namespace hunch
