// Pooling over windows and over whole images, and its inverses.
#include "ir/sketch.h"
#include "layers/families.h"
#include "layers/window.h"

namespace hunch {
namespace {

using kernels::PoolOp;
using kernels::ReduceOp;

Value pool_windows(const Lowering& l, const Value& x, PoolOp op, Value* places = nullptr) {
  WindowShape window = read_window(l, list_attribute(l, "kernel_shape", spatial_rank(x, "X"), 1));
  const Dims extents =
      slide(window, extents_of(x, 2, x.rank()), read_auto_pad(l), l.flag("ceil_mode"));
  return pool(x, op, window, extents, places);
}

Value pool_image(const Value& x, ReduceOp op) {
  require_min_rank(x, 2, "X");
  return reduce(x, op, axis_range(2, x.rank()), true);
}

/// Row-major `places` among `extents`, as column-major ones.
Value to_column_major(Builder& builder, Value places, const Dims& extents) {
  Value result = like(places, 0);
  for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
    const Value size = builder.size(*extent);
    result = result * size + map(Op::mod, places, size);
    places = places / size;
  }
  return result;
}

void lower_max_pool(Lowering& l) {
  Builder& builder = l.builder();
  const Value x = typed_input(l, 0, Types::numbers, "X");
  const int64_t order = l.integer("storage_order");
  require(order == 0 || order == 1, "attribute 'storage_order' should be 0 or 1, but is {}", order);
  Value places;
  l.set_output(pool_windows(l, x, PoolOp::max, l.output_count() > 1 ? &places : nullptr));
  if (!places) return;

  const Dims extents = extents_of(x, 2, x.rank());
  if (order == 1) places = to_column_major(builder, places, extents);
  const Value planes = split_axis(iota(builder, x.dim(0) * x.dim(1)), 0, extents_of(x, 0, 2));
  l.set_output(1, places + spread(planes, 0, places.shape) * builder.size(product(extents)));
}

void lower_average_pool(Lowering& l) {
  const PoolOp op = l.flag("count_include_pad") ? PoolOp::average_with_padding : PoolOp::average;
  l.set_output(pool_windows(l, typed_input(l, 0, Types::reals, "X"), op));
}

/// The p-norm of the elements that `sum` adds up.
template <class Sum>
Value lp_norm(const Lowering& l, Sum sum) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const int64_t p = l.integer("p");
  require(p > 0, "attribute 'p' should be positive, but is {}", p);
  if (p == 1) return sum(map(Op::abs, x));
  if (p == 2) return map(Op::sqrt, sum(x * x));
  const auto power = static_cast<double>(p);
  return map(Op::pow, sum(map(Op::pow, map(Op::abs, x), power)), 1 / power);
}

void lower_lp_pool(Lowering& l) {
  l.set_output(lp_norm(l, [&](const Value& x) { return pool_windows(l, x, PoolOp::sum); }));
}

void lower_global_lp_pool(Lowering& l) {
  l.set_output(lp_norm(l, [](const Value& x) { return pool_image(x, ReduceOp::sum); }));
}

template <ReduceOp op>
void lower_global_pool(Lowering& l) {
  l.set_output(pool_image(typed_input(l, 0, Types::reals, "X"), op));
}

void lower_max_unpool(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const Value places = typed_input(l, 1, Types::integers, "I");
  require_shape(places, x.shape, "I");
  const int rank = spatial_rank(x, "X");
  const WindowShape window = read_window(l, list_attribute(l, "kernel_shape", rank, 1));

  Dims shape = x.shape;
  if (l.has_input(2)) {
    shape = extents_input(l, 2, "output_shape");
    require(std::ssize(shape) == x.rank(), "output_shape should have {} values, but has {}",
            x.rank(), shape.size());
  } else {
    for (int axis = 0; axis < rank; ++axis) {
      Dim& extent = shape[axis + 2];
      extent = (extent - 1) * window.strides[axis] + window.kernel[axis] -
               window.pads_before[axis] - window.pads_after[axis];
      require(extent >= 0, "the padding leaves nothing of axis {}", axis + 2);
    }
  }
  const Indexing indexing{{0}, {places}, x.shape, std::vector<int>(x.shape.size(), -1)};
  const Value zeros = broadcast_to(like(x, 0), {product(shape)});
  l.set_output(reshape(scatter(zeros, indexing, x, kernels::ScatterOp::replace), shape));
}

/// Adds `updates` [N, C, taps, places] to an image of zeros, through a view that shows each window.
Value add_windows(const Value& updates, const WindowShape& window, const Dims& places,
                  const Dims& shape) {
  Builder& builder = *updates.builder;
  const auto rank = static_cast<int>(places.size());
  Value source =
      split_axis(split_axis(updates, 3, places), 2, {window.kernel.begin(), window.kernel.end()});
  // The sums are taken along rows, or along channels if those fill a vector better.
  const bool short_rows =
      places.back().planned() < 12 * window.strides.back() || window.strides.back() > 2;
  const bool by_channels = short_rows && shape[1].planned() >= 8 && window.kernel != window.strides;
  Value image = by_channels ? builder.allocate_image(updates.type, shape)
                            : builder.allocate(updates.type, shape);
  Value windows = image;
  windows.shape = source.shape;
  bool overlap = false;
  bool tile = true;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t reach = (window.kernel[axis] - 1) * window.dilations[axis] + 1;
    overlap = overlap || reach > window.strides[axis];
    tile = tile && window.kernel[axis] == window.strides[axis] &&
           same(places[axis] * window.strides[axis], shape[axis + 2]);
    windows.strides[axis + 2] = image.stride(axis + 2) * window.dilations[axis];
    windows.strides.push_back(image.stride(axis + 2) * window.strides[axis]);
  }
  if (tile && !overlap) {
    copy_into(source, windows);
    return image;
  }
  copy_into(like(updates, 0), image);
  if (by_channels) {
    source = move_axis(source, 1, source.rank() - 1);
    windows = move_axis(windows, 1, windows.rank() - 1);
  }
  if (!source.is_contiguous(-1)) source = copy(source);
  builder.emit({.primitive = &kernels::scatter,
                .inputs = {source},
                .outputs = {windows},
                .units = source.count(),
                .overwrites = true},
               kernels::ScatterOp::add);
  return image;
}

/// The same, with an index for each update along each axis.
Value scatter_windows(const Value& updates, const WindowShape& window, const Dims& places,
                      const Dims& shape) {
  Builder& builder = *updates.builder;
  const Dims kernel(window.kernel.begin(), window.kernel.end());
  const auto steps = [&](const Dims& extents, int axis, int64_t step) {
    const Value along = iota(builder, extents[axis]) * builder.integer_scalar(step);
    return reshape(spread(along, axis, extents), {product(extents)});
  };
  Indexing indexing{{}, {}, updates.shape, {0, 1, -1, -1}};
  for (int axis = 0; axis < std::ssize(places); ++axis) {
    const Value index = insert_axis(steps(kernel, axis, window.dilations[axis]), 1) +
                        steps(places, axis, window.strides[axis]);
    indexing.axes.push_back(axis + 2);
    indexing.indices.push_back(broadcast_to(index, updates.shape));
  }
  return scatter(broadcast_to(like(updates, 0), shape), indexing, updates, kernels::ScatterOp::add);
}

void lower_col2im(Lowering& l) {
  Builder& builder = l.builder();
  const Value columns = typed_input(l, 0, Types::numbers);
  require_rank(columns, 3, "the input");
  const Dims image = extents_input(l, 1, "image_shape", max_rank - 2);
  const std::vector<int64_t> block = integers_input(l, 2, "block_shape");
  const auto rank = static_cast<int>(image.size());
  require(rank > 0 && block.size() == image.size(),
          "image_shape and block_shape should have one length, but have {} and {}", rank,
          block.size());
  for (const int64_t extent : block) {
    require(extent > 0 && extent <= INT32_MAX, "block_shape holds the extent {}", extent);
  }
  WindowShape window = read_window(l, block);
  const Dims places = slide(window, image, AutoPad::not_set);
  const Dims kernel(block.begin(), block.end());
  require(columns.dim(1) % product(kernel) == 0,
          "the input's second extent should be a multiple of {}, but is {}",
          product(kernel).planned(), columns.dim(1).planned());
  require(columns.dim(2) == product(places), "the input should have {} blocks, but has {}",
          product(places).planned(), columns.dim(2).planned());

  // Every element is added into the padded image, whose padding is then left out.
  const Dim channels = columns.dim(1) / product(kernel);
  const Value updates = split_axis(columns, 1, {channels, product(kernel)});
  Dims padded = image;
  for (int axis = 0; axis < rank; ++axis) {
    padded[axis] = image[axis] + window.pads_before[axis] + window.pads_after[axis];
  }
  const auto add = builder.sketch().prefers.direct_sampling ? add_windows : scatter_windows;
  Value result = add(updates, window, places, image_shape(columns.dim(0), channels, padded));
  for (int axis = 0; axis < rank; ++axis) {
    result = slice(result, axis + 2, window.pads_before[axis], image[axis]);
  }
  l.set_output(result);
}

LayerRow pool_row(const char* name, const char* outputs, const AttributeInfo& attribute,
                  void (*lower)(Lowering&), ElementUse elements = ElementUse::computes) {
  const AttributeInfo ceil_mode = integer_attribute("ceil_mode", 0);
  return {name,
          "X",
          outputs,
          window_attributes(true, {ceil_mode, attribute}),
          {lower, rank_of_first, elements}};
}

}  // namespace

LayerRows pooling_layers() {
  const AttributeInfo p = integer_attribute("p", 2);
  const AttributeInfo strides = optional_attribute("strides", AttributeKind::integers);
  const AttributeInfo pads = optional_attribute("pads", AttributeKind::integers);
  return {
      pool_row("AveragePool", "Y", integer_attribute("count_include_pad", 0), lower_average_pool),
      pool_row("LpPool", "Y", p, lower_lp_pool),
      pool_row("MaxPool", "Y Indices?", integer_attribute("storage_order", 0), lower_max_pool,
               ElementUse::picks),
      {"GlobalAveragePool", "X", "Y", {}, {lower_global_pool<ReduceOp::mean>, rank_of_first}},
      {"GlobalLpPool", "X", "Y", {p}, {lower_global_lp_pool, rank_of_first}},
      {"GlobalMaxPool", "X", "Y", {}, {lower_global_pool<ReduceOp::max>, rank_of_first}},
      {"MaxUnpool",
       "X I output_shape?",
       "output",
       {required_attribute("kernel_shape", AttributeKind::integers), strides, pads},
       lower_max_unpool},
      {"Col2Im",
       "input image_shape block_shape",
       "output",
       {optional_attribute("dilations", AttributeKind::integers), strides, pads},
       lower_col2im},
  };
}

}  // namespace hunch
