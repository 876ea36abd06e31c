// Scans, TopK, NMS, NonZero, Compress and Unique on the vector kernels.
#include "backends/cpu/row_blocks.h"
#include "kernels/cpu/select_args.h"

namespace hunch {
namespace {

using namespace kernels;

/// For the nodes whose units are independent, which those of the reference kernels are not.
constexpr Primitive shared_scan{"scan", nullptr};
constexpr Primitive shared_top_k{"top_k", nullptr};

/// The kernels count places in int32.
bool has_few_elements(const Value& value) { return value.count().planned() < INT32_MAX / 2; }

bool is_number_of_kernels(Sketch& sketch, const Node& node) {
  using enum DataType;
  const DataType type = sketch.buffer(node.inputs[0]).type;
  return (type == float32 || type == float64 || type == int32 || type == int64) &&
         has_few_elements(node.inputs[0]);
}

Value with_last_axis_contiguous(const Value& value) {
  return value.is_contiguous(-1) ? value : hunch::copy(value);
}

Value allocate_room(Builder& builder, int64_t bytes) {
  Value room = builder.allocate(DataType::int64, {(bytes + 7) / 8});
  builder.sketch().buffer(room).dependence = Dependence::data;
  return room;
}

// Scans

constexpr int64_t scan_tile_elements = 1 << 17;

/// Contiguous rows are laid side by side in the scratch. Others are so already, and a short line of
/// them would waste most of what memory delivers.
int64_t fewest_rows_of_scan(const Value& in) { return in.stride(-1).is(1) ? 32 : 256; }

void pack_scan(Builder& builder, Node& node) {
  const Value& in = node.inputs[0];
  node.keeps_denormals = true;
  if (std::min(in.count().planned(), in.dim(-1).planned() * fewest_rows_of_scan(in)) <=
      scan_tile_elements) {
    node.primitive = &shared_scan;
    node.outputs[1] = {};
  } else {
    node.outputs[1] = allocate_room(builder, scan_carry_bytes);
  }
}

void bind_scan(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  auto& args = binder.make<ScanArgs>();
  args.params = node.params<ScanParams>();
  args.type = binder.element(in);
  binder.set(args.carry, node.outputs[1]);
  binder.need_scratch(scan_scratch_bytes);
  const int64_t length = std::max<int64_t>(in.dim(-1).planned(), 1);
  const Loops loops = loops_over_rows({out, in}, length < 32 ? 8 : 2);
  const bool neighbours = loops[0].strides[0].is(1) && loops[0].strides[1].is(1);
  const int64_t block = neighbours ? rows_side_by_side(length, scan_tile_elements, 256)
                                   : rows_side_by_side(length, 2048, 32);
  const int64_t rows = std::min(block, loops[0].extent.planned());
  const double line_ns = 1 + (neighbours ? 0.15 : 0.3) * static_cast<double>(rows);
  args.part = node.outputs[1] ? std::min(static_cast<int64_t>(tile_ns / line_ns), length) : length;
  const Dim parts = max(ceil_div(in.dim(-1), args.part), 1);
  binder.set(args.parts, parts);
  add_tiled_step(binder, "scan", vector_kernels(binder.sketch()).scan, &args, args.blocks.tiling,
                 bind_row_blocks(binder, args.blocks, out, in, loops, block) * parts,
                 20 + line_ns * static_cast<double>(args.part));
}

// Jobs that sort

/// A whole vector may be stored behind the last element.
int64_t ranking_capacity(Dim size) { return (size.planned() / max_lanes + 2) * max_lanes; }

int64_t ranking_bytes(Dim size) { return ranking_header_bytes + 16 * ranking_capacity(size); }

/// At worst, for one of the elements of `value`: to look at it three times and to sort it.
double ranking_ns(const Value& value) {
  return 3 * ranking_look_ns + ranking_sort_ns * (size_of(value.type) == 8 ? 2 : 1);
}

/// Adds the step of a job that sorts `rows` of `size` elements, in at most `element_ns` for each.
void add_job(Binder& binder, const Node& node, Kernel kernel, const void* args, RankingJob& job,
             Dim rows, Dim size, double element_ns) {
  binder.set(job.room, node.outputs.back());
  job.capacity = ranking_capacity(size);
  job.tile_ns = tile_ns;
  const auto per_tile = std::max<int64_t>(static_cast<int64_t>(tile_ns / (element_ns + 0.1)), 1);
  const Dim tiles = rows * (size + 16) / per_tile + 1;
  binder.set(job.tiles, tiles);
  const auto elements = static_cast<double>((rows * (size + 16)).planned());
  binder.add_step(node.primitive->name, kernel, args, tiles,
                  std::min(element_ns * elements, tile_ns));
}

/// Whether each element had better sink into the best of its row, for many rows at once.
bool sinks_across(const Node& node, int64_t lanes) {
  const Value& in = node.inputs[0];
  const int64_t length = in.dim(-1).planned();
  const int64_t k = node.outputs[0].dim(-1).planned();
  const int64_t width = lanes * 4 / static_cast<int64_t>(size_of(compute_type(in.type)));
  const int64_t rows = std::min(in.count().planned() / std::max<int64_t>(length, 1), width);
  // In cycles for a vector of rows.
  const int64_t across = length * (2 * k + 4 + (in.is_contiguous(-1) ? width / 4 : 0)) - k * k;
  const int64_t along = 200 + 12 * k + length / (in.is_contiguous(-1) ? 3 : 1);
  return length <= 2048 && across < rows * along;
}

/// For a row, which has some 1.5k elements to sort unless many are equal or they rise in steps.
double top_k_ns(const Node& node) {
  const auto length = static_cast<double>(node.inputs[0].dim(-1).planned());
  const auto k = static_cast<double>(node.outputs[0].dim(-1).planned());
  return 50 + 2 * ranking_look_ns * length +
         ranking_ns(node.inputs[0]) * (length < 4 * k ? length : 1.5 * k);
}

void pack_top_k(Builder& builder, Node& node) {
  Value& in = node.inputs[0];
  const bool across = sinks_across(node, vector_kernels(builder.sketch()).lanes);
  node.sizes = {across};
  if (!across) in = with_last_axis_contiguous(in);
  if (across || top_k_ns(node) <= tile_ns / 2) {
    node.primitive = &shared_top_k;
    node.outputs[2] = {};
  } else {
    node.outputs[2] = allocate_room(builder, ranking_bytes(in.dim(-1)));
  }
}

void bind_top_k(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  const Value& values = node.outputs[0];
  const Value& indices = node.outputs[1];
  const Dim length = in.dim(-1);
  const Dim k = values.dim(-1);
  auto& args = binder.make<TopKArgs>();
  args.type = binder.element(in);
  args.along = node.sizes[0].is(0);
  args.largest = node.params<TopKParams>().largest;
  binder.set(args.k, k);
  binder.set(args.values, values);
  binder.set(args.value_step, values.stride(-1));
  const int64_t block = args.along ? 1 : rows_side_by_side(length, 2048, max_lanes);
  Loops loops = loops_over_rows({indices, in, values}, 8);
  binder.set(args.value_stride, loops[0].strides[2]);
  for (Loop& loop : loops) {
    const Dim stride = loop.strides[2] * (args.value_loops.rank == 0 ? block : 1);
    binder.set(args.value_loops.axes[args.value_loops.rank++].stride[0], stride);
    loop.strides.pop_back();
  }
  const Dim units = bind_row_blocks(binder, args.blocks, indices, in, loops, block);
  const Kernel kernel = vector_kernels(binder.sketch()).top_k;
  if (node.outputs[2]) {
    binder.set(args.blocks.tiling.units, units);
    return add_job(binder, node, kernel, &args, args.job, units, length, ranking_ns(in) + 1);
  }
  args.job.capacity = ranking_capacity(length);
  binder.need_scratch(static_cast<size_t>(
      args.along ? ranking_bytes(length) : 8 * (block * length + k * max_lanes).planned()));
  add_tiled_step(binder, "top_k", kernel, &args, args.blocks.tiling, units,
                 args.along ? top_k_ns(node)
                            : 0.06 * static_cast<double>((block * length * (k + 3)).planned()));
}

bool suppress_applies(Sketch& sketch, const Node& node) {
  return has_few_elements(node.inputs[1]) && std::ranges::all_of(node.inputs, [&](const Value& in) {
           return sketch.buffer(in).type == DataType::float32;
         });
}

void pack_suppress(Builder& builder, Node& node) {
  node.keeps_denormals = true;
  node.inputs[1] = with_last_axis_contiguous(node.inputs[1]);
  node.outputs.pop_back();
  node.outputs.back() = allocate_room(
      builder, ranking_bytes(node.inputs[1].dim(2)) + 20 * ranking_capacity(node.sizes[0]));
}

void bind_suppress(Binder& binder, const Node& node) {
  const Value& boxes = node.inputs[0];
  const Value& scores = node.inputs[1];
  const Dim groups = scores.dim(0) * scores.dim(1);
  const Dim most = node.sizes[0];
  guard_at_most(most, most.planned());
  auto& args = binder.make<SuppressArgs>();
  binder.set(args.boxes, boxes);
  binder.set(args.scores, scores);
  binder.set(args.overlap, node.inputs[2]);
  if (node.inputs.size() > 3) binder.set(args.least_score, node.inputs[3]);
  binder.set(args.count, node.outputs[0]);
  binder.set(args.selected, node.outputs[1]);
  args.centered = node.params<SuppressParams>().centered;
  binder.set(args.box_count, scores.dim(2));
  binder.set(args.classes, scores.dim(1));
  binder.set(args.groups, groups);
  binder.set(args.most, most);
  args.kept_capacity = ranking_capacity(most);
  for (int axis = 0; axis < 3; ++axis) binder.set(args.box_strides[axis], boxes.stride(axis));
  for (int axis = 0; axis < 2; ++axis) binder.set(args.score_strides[axis], scores.stride(axis));
  binder.set(args.selected_stride, node.outputs[1].stride(0));
  const auto looks = static_cast<double>(suppress_box_looks + most.planned());
  add_job(binder, node, vector_kernels(binder.sketch()).suppress, &args, args.job, groups,
          scores.dim(2), ranking_ns(scores) + suppress_look_ns * looks);
}

bool unique_applies(Sketch& sketch, const Node& node) {
  return is_number_of_kernels(sketch, node) && node.inputs[0].rank() == 1;
}

void pack_unique(Builder& builder, Node& node) {
  node.inputs[0] = with_last_axis_contiguous(node.inputs[0]);
  node.outputs.back() = allocate_room(builder, ranking_bytes(node.inputs[0].dim(0)));
}

void bind_unique(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  auto& args = binder.make<UniqueArgs>();
  args.type = binder.element(in);
  args.sorted = node.params<UniqueParams>().sorted;
  binder.set(args.size, in.dim(0));
  binder.set(args.input, in);
  for (size_t i = 0; Ref * ref : {&args.count, &args.firsts, &args.inverse, &args.counts}) {
    binder.set(*ref, node.outputs[i++]);
  }
  add_job(binder, node, vector_kernels(binder.sketch()).unique, &args, args.job, 1, in.dim(0),
          ranking_ns(in) + ranking_sort_ns);
}

// NonZero and Compress

bool compact_applies(Sketch& sketch, const Node& node) {
  // A float64 too small for a float32 has the key of zero.
  const DataType type = sketch.buffer(node.inputs[0]).type;
  return has_few_elements(node.inputs[0]) && size_of(type) != 2 && type != DataType::float64;
}

void pack_compact(Builder&, Node& node) {
  Value& in = node.inputs[0];
  node.sizes = in.shape;
  in = with_last_axis_contiguous(reshape(in, {in.count()}));
}

void bind_compact(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  auto& args = binder.make<CompactArgs>();
  const size_t size = size_of(in.type);
  args.type = is_floating_point(in.type) ? Element::f32
              : size == 1                ? Element::u8
              : size == 4                ? Element::i32
                                         : Element::i64;
  binder.set(args.input, in);
  binder.set(args.count, node.outputs[0]);
  binder.set(args.coordinates, node.outputs[1]);
  binder.set(args.size, in.dim(0));
  binder.set(args.pitch, node.outputs[1].stride(0));
  for (const Dim extent : node.sizes) binder.set(args.shape[args.rank++], extent);
  add_tiled_step(binder, "compact", vector_kernels(binder.sketch()).compact, &args, args.tiling,
                 max(ceil_div(in.dim(0), ranking_chunk), 1),
                 ranking_chunk * 0.25 * static_cast<double>(1 + args.rank));
}

void bind_compress(Binder& binder, const Node& node) {
  constexpr int64_t unit_elements = 1 << 15;
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  auto& args = binder.make<CompressArgs>();
  binder.set(args.places, node.inputs[1]);
  binder.set(args.count, node.inputs[2]);
  args.size = static_cast<int64_t>(size_of(binder.sketch().buffer(in).type));
  Loops loops = loops_over_rows({out, in}, 2);
  const int64_t length = std::max<int64_t>(out.dim(-1).planned(), 1);
  const int64_t block = rows_side_by_side(length, unit_elements, 256);
  const int64_t rows = std::clamp<int64_t>(loops[0].extent.planned(), 1, block);
  args.part = std::min(unit_elements / rows, length);
  loops.insert(loops.begin() + 1, in_blocks({out.dim(-1), {out.stride(-1), 0}}, args.part));
  add_tiled_step(binder, "compress", vector_kernels(binder.sketch()).compress, &args,
                 args.blocks.tiling, bind_row_blocks(binder, args.blocks, out, in, loops, block),
                 20 + 0.4 * static_cast<double>(rows * args.part));
}

}  // namespace

const NodeKernel compress_kernel = {&kernels::compress, bind_compress};
const NodeKernel scan_kernel = {&kernels::scan, bind_scan, is_number_of_kernels, pack_scan};
const NodeKernel top_k_kernel = {&kernels::top_k, bind_top_k, is_number_of_kernels, pack_top_k};
const NodeKernel suppress_kernel = {&kernels::suppress, bind_suppress, suppress_applies,
                                    pack_suppress};
const NodeKernel unique_kernel = {&kernels::unique, bind_unique, unique_applies, pack_unique};
const NodeKernel compact_kernel = {&kernels::compact, bind_compact, compact_applies, pack_compact};

}  // namespace hunch
