#include "backends/cpu/narrow/panels.h"

#include <algorithm>

#include "kernels/cpu/narrow_args.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

/// Output: [groups, panels, padded depth, width]. A unit is a panel.
template <class From, class To>
void fill_panels(const kernels::Call& call, int64_t first, int64_t last) {
  const auto& format = call.params<PanelFormat>();
  const kernels::View& codes = call.in[0];
  const int64_t* shape = call.out[0].shape;
  const int64_t width = shape[3];
  const int64_t depth = codes.count(2, codes.rank);
  const int64_t padded_run = shape[2] / (depth / format.run);
  const int64_t stride = codes.strides[1];
  const int64_t together = format.together;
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
      const int64_t inner = place & (together - 1);
      To* to = panel + (place - inner) * width + inner;
      for (int64_t j = 0; j < count; ++j) {
        to[j * together] = static_cast<To>(from[j * stride] - zeros[j]);
      }
      if (++in_run == format.run) place += padded_run - std::exchange(in_run, 0);
    }
  }
}

void run_pack_codes(const kernels::Call& call, int64_t first, int64_t last) {
  using enum kernels::Element;
  // A difference that is known to fit a byte is the same whatever the sign of its operands.
  const auto fill = call.out[0].type == f16  ? fill_panels<uint16_t, uint16_t>
                    : call.out[0].type == i8 ? fill_panels<uint8_t, uint8_t>
                    : call.in[0].type == i8  ? fill_panels<int8_t, int16_t>
                                             : fill_panels<uint8_t, int16_t>;
  fill(call, first, last);
}

const kernels::Primitive code_packing = {"pack codes", run_pack_codes};

}  // namespace

int64_t panel_width(const Sketch& sketch) {
  return kernels::panel_vectors * vector_kernels(sketch).lanes;
}

Value pack_codes(const Value& codes, const std::vector<double>& zeros, DataType type,
                 const PanelFormat& format) {
  Builder& builder = *codes.builder;
  const int64_t width = panel_width(builder.sketch());
  const Dim runs = product(std::span(codes.shape).subspan(2)) / format.run;
  const Dim panels = ceil_div(codes.dim(1), width);
  const Dim depth = runs * ceil_div(format.run, format.multiple) * format.multiple;
  const Value table =
      zeros.empty() ? Value() : panel_table<int32_t>(builder, zeros, codes.dim(0).planned());
  Value packed =
      add_buffer(builder, Buffer::Kind::temporary, type, {codes.dim(0), panels, depth, width});
  builder.sketch().buffer(packed).packed = true;
  Node node{.primitive = &code_packing,
            .inputs = {codes, table},
            .outputs = {packed},
            .units = codes.dim(0) * panels};
  node.set_params(format);
  builder.emit(std::move(node));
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
