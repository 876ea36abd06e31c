#include "backends/cpu/narrow/panels.h"

#include <algorithm>

#include "backends/cpu/backend.h"
#include "ir/packing.h"
#include "kernels/cpu/narrow_args.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

int64_t padded_run_of(const PanelFormat& format) {
  return (format.run + format.multiple - 1) / format.multiple * format.multiple;
}

/// These two add up to an element's place in its panel.
int64_t column_place(const PanelFormat& format, int64_t width, int64_t column) {
  const int64_t lanes = width / kernels::panel_vectors;
  if (!format.in_fours) return column * format.together;
  return column % lanes / 4 * format.together * 4 * kernels::panel_vectors + column / lanes * 4 +
         column % 4;
}

int64_t row_place(const PanelFormat& format, int64_t width, int64_t padded_row) {
  const int64_t inner = padded_row & (format.together - 1);
  return (padded_row - inner) * width + inner * (format.in_fours ? 4 * kernels::panel_vectors : 1);
}

/// Output: [groups, panels, padded depth, width]. A unit is a panel.
template <class From, class To>
void fill_panels(const kernels::Call& call, int64_t first, int64_t last) {
  const auto& format = call.params<PanelFormat>();
  const kernels::View& codes = call.in[0];
  const int64_t* shape = call.out[0].shape;
  const int64_t width = shape[3];
  const int64_t depth = codes.count(2, codes.rank);
  const int64_t padded_run = padded_run_of(format);
  const int64_t stride = codes.strides[1];
  int64_t places[kernels::panel_vectors * kernels::max_lanes];
  for (int64_t j = 0; j < width; ++j) places[j] = column_place(format, width, j);
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t group = unit / shape[1];
    const int64_t column = unit % shape[1] * width;
    const int64_t count = std::min(width, codes.shape[1] - column);
    int zeros[kernels::panel_vectors * kernels::max_lanes] = {};
    for (int64_t j = 0; call.in[1] && j < count; ++j) {
      zeros[j] = static_cast<int>(call.in[1].get<int64_t>(unit * width + j));
    }
    const From* source =
        reinterpret_cast<const From*>(codes.data) + group * codes.strides[0] + column * stride;
    To* panel = reinterpret_cast<To*>(call.out[0].data) + unit * shape[2] * width;
    std::fill_n(panel, shape[2] * width, To{});
    for (int64_t k = 0, place = 0, in_run = 0; k < depth; ++k, ++place) {
      const From* from =
          source + (codes.rank == 3 ? k * codes.strides[2] : codes.offset(k, 2, codes.rank));
      To* to = panel + row_place(format, width, place);
      for (int64_t j = 0; j < count; ++j) {
        to[places[j]] = static_cast<To>(from[j * stride] - zeros[j]);
      }
      if (++in_run == format.run) place += padded_run - std::exchange(in_run, 0);
    }
  }
}

void run_pack_codes(const kernels::Call& call, int64_t first, int64_t last) {
  using enum kernels::Element;
  // A difference that is known to fit a byte is the same whatever the sign of its operands.
  const kernels::Element type = call.out[0].type;
  const auto fill = type == f32             ? fill_panels<float, float>
                    : type == f16           ? fill_panels<uint16_t, uint16_t>
                    : type != i16           ? fill_panels<uint8_t, uint8_t>
                    : call.in[0].type == i8 ? fill_panels<int8_t, int16_t>
                                            : fill_panels<uint8_t, int16_t>;
  fill(call, first, last);
}

const kernels::Primitive code_packing = {"pack codes", run_pack_codes};

}  // namespace

int64_t panel_width(const Sketch& sketch) {
  return kernels::panel_vectors * vector_kernels(sketch).lanes;
}

bool has_narrow_buffers(const Sketch& sketch) {
  using enum DataType;
  return std::ranges::any_of(sketch.buffers, [](const Buffer& buffer) {
    return buffer.type == int8 || buffer.type == uint8 || buffer.type == float16;
  });
}

Value shared_weights(const Node& matmul) {
  Value matrix = matmul.inputs[kernels::product_weights];
  const std::vector<int> axes = varying_axes(matrix);
  if (!axes.empty() && axes[0] < matrix.rank() - 2) return {};
  matrix.strides = {0, matrix.stride(-1), matrix.stride(-2)};
  matrix.shape = {1, matrix.dim(-1), matrix.dim(-2)};
  return matrix.builder->is_constant(matrix) && !matrix.count().is(0) ? matrix : Value();
}

bool has_byte_codes(const std::optional<QuantizedTensor>& tensor) {
  return tensor && tensor->bits == 8 &&
         (!tensor->scaling.zeros || tensor->scaling.zeros.type == tensor->codes.type);
}

std::optional<ByteWeights> find_byte_weights(const Value& weights) {
  const std::optional<QuantizedTensor> tensor = find_quantized(weights);
  if (!has_byte_codes(tensor)) return std::nullopt;
  const Scaling& scaling = tensor->scaling;
  const Dim depth = product(std::span(weights.shape).subspan(2));
  const bool in_blocks = weights.rank() == 3 && scaling.axis == 2 && scaling.block > 1;
  const int64_t block = in_blocks ? scaling.block : depth.planned();
  const Dims shape = {weights.dim(0), weights.dim(1), ceil_div(depth, block)};
  const auto table = [&](Value parameter, double absent, DataType type) {
    if (!parameter) return broadcast_to(weights.builder->scalar(absent, type), shape);
    if (in_blocks) return parameter;
    const std::vector<int> axes = varying_axes(parameter);
    if (!axes.empty() && axes.back() >= 2 && !only_number(parameter, absent)) return Value();
    parameter.shape = {parameter.dim(0), parameter.dim(1), 1};
    parameter.strides.resize(3);
    return scaling.axis < 2 ? repeat_blocks(parameter, scaling, shape) : parameter;
  };
  const ByteWeights found = {tensor->codes, table(scaling.scales, 1, DataType::float32),
                             table(scaling.zeros, 0, tensor->codes.type), block};
  return found.scales && found.zeros ? std::optional(found) : std::nullopt;
}

Value pack_codes(const Value& codes, const std::vector<double>& zeros, DataType type,
                 const PanelFormat& format) {
  Builder& builder = *codes.builder;
  const int64_t width = panel_width(builder.sketch());
  const Dim runs = ceil_div(product(std::span(codes.shape).subspan(2)), format.run);
  const Dim panels = ceil_div(codes.dim(1), width);
  const Dim depth = runs * ceil_div(format.run, format.multiple) * format.multiple;
  const Value table =
      zeros.empty() ? Value() : panel_table<int32_t>(builder, zeros, codes.dim(0).planned());
  Value packed =
      add_buffer(builder, Buffer::Kind::temporary, type, {codes.dim(0), panels, depth, width});
  builder.sketch().buffer(packed).packed = true;
  builder.emit({.primitive = &code_packing,
                .inputs = {codes, table},
                .outputs = {packed},
                .units = codes.dim(0) * panels},
               format);
  const int64_t columns = codes.dim(1).planned();
  const int64_t panel = depth.planned() * width;
  note_packing(
      codes, codes.rank() - 2, packed,
      [=, panels = panels.planned()](int64_t i) {
        return (i / columns * panels + i % columns / width) * panel +
               column_place(format, width, i % columns % width);
      },
      [=](int64_t k) {
        return row_place(format, width, k / format.run * padded_run_of(format) + k % format.run);
      },
      {zeros.begin(), zeros.end()});
  return packed;
}

Loops row_loops(const std::vector<Value>& operands) {
  std::vector<int> order = memory_order(operands.back());
  std::erase(order, operands.back().rank() - 1);
  Loops loops = make_loops(operands, order);
  const auto longest =
      std::ranges::max_element(loops, {}, [](const Loop& loop) { return loop.extent.planned(); });
  std::rotate(loops.begin(), longest, longest + 1);
  return loops;
}

}  // namespace hunch
