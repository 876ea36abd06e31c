// MatMul of float64 and of 32-bit integers. These are rare, so nothing is packed ahead: each unit
// copies its panel of weights, which takes care of every layout and tail.
#include "kernels/cpu/copy.h"
#include "kernels/cpu/typed_product_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Adds to `sums` the product of up to a tile's `rows` of data and a panel, both `Vectors` wide.
template <class T, int Vectors>
void add_tile(T* sums, const T* data, int64_t rows, const T* panel, int64_t depth,
              const TypedProductArgs& args) {
  constexpr int Rows = typed_tile_rows;
  const hn::Repartition<T, Floats> tag;
  constexpr int64_t width = vector_bytes / sizeof(T);
  const int64_t step = args.depth.stride[1];
  const T* lines[Rows];
  HUNCH_EACH_ROW lines[i] = data + least(i, rows - 1) * args.rows.axis.stride[1];
  hn::Vec<decltype(tag)> tile[Rows * Vectors];
  HUNCH_UNROLL
  for (int j = 0; j < Rows * Vectors; ++j) tile[j] = hn::Load(tag, sums + j * width);
  for (int64_t k = 0; k < depth; ++k, panel += Vectors * width) {
    HUNCH_UNROLL
    for (int j = 0; j < Rows * Vectors; ++j) {
      const auto a = hn::Set(tag, lines[j / Vectors][k * step]);
      const auto b = hn::Load(tag, panel + j % Vectors * width);
      if constexpr (sizeof(T) == 8) {
        tile[j] = hn::MulAdd(a, b, tile[j]);
      } else {
        tile[j] = hn::Add(hn::Mul(a, b), tile[j]);
      }
    }
  }
  HUNCH_UNROLL
  for (int j = 0; j < Rows * Vectors; ++j) hn::Store(tile[j], tag, sums + j * width);
}

template <class T>
void multiply_typed(const TypedProductArgs& args, const Env& env, const Cursor<4>& at) {
  constexpr int64_t size = sizeof(T);
  const int64_t columns = length_at(args.columns, at);
  const int64_t rows = length_at(args.rows, at);
  const int64_t* const across = args.columns.axis.stride;
  const bool narrow = columns * size <= vector_bytes;
  const int64_t pitch = narrow ? vector_bytes : typed_panel_vectors * vector_bytes;
  std::byte* const panel = env.scratch;
  std::byte* const sums = panel + typed_panel_depth * typed_panel_vectors * vector_bytes;
  const auto clear = [&](std::byte* lines, int64_t count) {
    memset(lines, 0, static_cast<size_t>(count * pitch));
  };
  clear(sums, rows + typed_tile_rows);
  if (columns * size < pitch) clear(panel, least(typed_panel_depth, args.depth.extent));
  if (args.bias.slot >= 0) {
    copy_block(sums, address<std::byte>(env, args.bias) + at.offset[3] * size,
               {size, {columns, {size, across[3] * size}}, {rows, {pitch, 0}}});
  }
  for (int64_t k = 0; k < args.depth.extent; k += typed_panel_depth) {
    const int64_t depth = least(typed_panel_depth, args.depth.extent - k);
    copy_block(
        panel,
        address<std::byte>(env, args.weights) + (at.offset[2] + k * args.depth.stride[2]) * size,
        {size, {columns, {size, across[2] * size}}, {depth, {pitch, args.depth.stride[2] * size}}});
    const T* const data = address<T>(env, args.data) + at.offset[1] + k * args.depth.stride[1];
    for (int64_t row = 0; row < rows; row += typed_tile_rows) {
      (narrow ? add_tile<T, 1>
              : add_tile<T, typed_panel_vectors>)(reinterpret_cast<T*>(sums + row * pitch),
                                                  data + row * args.rows.axis.stride[1], rows - row,
                                                  reinterpret_cast<const T*>(panel), depth, args);
    }
  }
  copy_block(address<std::byte>(env, args.target) + at.offset[0] * size, sums,
             {size,
              {columns, {across[0] * size, size}},
              {rows, {args.rows.axis.stride[0] * size, pitch}}});
}

}  // namespace

void run_typed_matmul(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const TypedProductArgs*>(raw);
  // Integers wrap alike with a sign and without.
  const auto multiply = args.is_real ? multiply_typed<double> : multiply_typed<uint32_t>;
  for_each_unit(args.tiling, args.loops, first, last,
                [&](const Cursor<4>& at) { multiply(args, env, at); });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
