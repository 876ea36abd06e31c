// Every operation on every type, at the edges of its range. A program takes long to build, so all
// the functions are put into one, which runs as a custom layer.
#include "backends/gpu/map_source.h"

#include <cmath>

#include "base/failure.h"
#include "hunch/custom_layer.h"
#include "kernels/reference/call.h"
#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

using kernels::Element;
using kernels::MapProgram;
using kernels::Op;
using kernels::View;

constexpr int64_t edge_count = 20;
constexpr int64_t pair_count = edge_count * edge_count;
constexpr int64_t column_bytes = pair_count * 8;
constexpr int64_t unit_stride = 1;

View column(std::span<std::byte> bytes, size_t index, Element type) {
  const bool narrow_real = type == Element::f16 || type == Element::bf16;
  return {bytes.data() + index * column_bytes, narrow_real ? Element::f32 : type, 1, &pair_count,
          &unit_stride};
}

/// The first or second operand of every pair of edge values.
void fill_column(const View& view, Element type, bool second) {
  constexpr double reals[edge_count] = {
      0,    -0.0,  1,     -1,     0.5,     2.5,    -3.5,   7,        0.3,       1.00048828125,
      3e-6, 255.5, 65520, 0x1p31, -0x1p31, 0x1p63, 0x1p64, infinity, -infinity, not_a_number};
  constexpr int64_t integers[edge_count] = {
      0,  1,  -1, 2,    -2,  3,     -7,        8,         16,        31,
      32, 63, 64, -128, 255, 32768, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  alignas(8) std::byte cell[8];
  const View rounded{cell, type};
  for (int64_t i = 0; i < pair_count; ++i) {
    const int64_t edge = second ? i / edge_count : i % edge_count;
    if (is_real(type)) {
      rounded.set(0, reals[edge]);
      view.set(i, rounded.get<double>(0));
    } else {
      view.set(i, integers[edge]);
    }
  }
}

/// Of two inputs of `type`.
std::vector<MapProgram> programs_for(Element type, const std::vector<Element>& all_types) {
  std::vector<MapProgram> programs;
  const auto add = [&](std::initializer_list<kernels::Instruction> rest) {
    MapProgram program{2, {{Op::load, type, {0}}, {Op::load, type, {1}}}};
    for (const kernels::Instruction& instruction : rest) program.code[program.size++] = instruction;
    programs.push_back(program);
  };
  for (const Element to : all_types) add({{Op::cast, to}});
  for (auto op = Op::abs; op < Op::select; op = static_cast<Op>(static_cast<int>(op) + 1)) {
    const bool bitwise = op == Op::bit_not || (op >= Op::bit_and && op <= Op::shift_right);
    const bool function = op > Op::sqrt && op <= Op::softplus;
    // 16-bit floats are computed as float32, and integers take all functions as they do sqrt.
    if (type == Element::f16 || type == Element::bf16) break;
    if (is_real(type) ? bitwise : function) continue;
    add({{op, is_comparison(op) ? Element::boolean : type, {0, 1}}});
  }
  add({{Op::less, Element::boolean, {0, 1}}, {Op::select, type, {2, 1, 0}}});
  return programs;
}

std::string first_difference(const MapProgram& program, const View& a, const View& b,
                             const View& actual) {
  std::vector<std::byte> bytes(column_bytes);
  kernels::Call call{.in = {a, b}, .out = {column(bytes, 0, actual.type)}, .raw_params = &program};
  kernels::map.reference(call, 0, pair_count);
  const View& expected = call.out[0];
  const Op op = program.code[program.size - 1].op;
  const bool exact = op < Op::sqrt || (op > Op::softplus && op != Op::pow);
  // OpenCL allows its functions an error of 16 units in the last place.
  const double tolerance = exact ? 0 : actual.type == Element::f64 ? 4e-15 : 2e-6;
  for (int64_t i = 0; i < pair_count; ++i) {
    const auto found = actual.get<double>(i);
    const auto wanted = expected.get<double>(i);
    const bool agree = !is_real(actual.type) ? actual.get<uint64_t>(i) == expected.get<uint64_t>(i)
                       : std::isnan(wanted)
                           ? std::isnan(found)
                           : found == wanted || std::abs(found - wanted) <
                                                    tolerance * std::max(std::abs(wanted), 1e-30);
    if (!agree) {
      return text("({}, {}) gives {}, not {}", a.get<double>(i), b.get<double>(i), found, wanted);
    }
  }
  return {};
}

std::vector<std::byte> run_functions(const std::string& source, std::span<const std::byte> input,
                                     size_t functions, int width) {
  Context context = opencl_context();
  const std::string type = text("Functions{}", width);
  unwrap(context.register_layer(
      {.domain = "test",
       .type = type,
       .shapes = [=](CustomShapes& s) -> Status {
         s.outputs[0] = {DataType::uint8, {static_cast<int64_t>(functions), column_bytes}};
         s.opencl_items = pair_count / width;
         return {};
       },
       .kernel = [](const CustomCall&) -> Status {
         return Error{ErrorCode::internal, "it fell back to the CPU"};
       },
       .opencl_source = source}));
  Net net;
  Slot x = net.input(unwrap(Tensor::copy_of({DataType::uint8, {std::ssize(input)}, input.data()})));
  net.output(&unwrap(add_stand_in(net.model, "test", type, "all", {x}))->output());
  Worker worker = net.worker({.backend = Backend::opencl}, context);
  const Tensor output = run(worker)[0];
  return {output.bytes().begin(), output.bytes().end()};
}

void check_all_operations(int width) {
  using enum Element;
  std::vector<Element> types{f32, f16, bf16, boolean, i8, u8, i16, u16, i32, u32, i64, u64};
  if (opencl_context().opencl_device()->float64) types.push_back(f64);
  const auto vector_at = [&](const char* buffer, size_t index, Element type) {
    return text("((global {}{}*)({} + {}))[item]", gpu::type_name(static_cast<DataType>(type)),
                width == 1 ? "" : text("{}", width), buffer, index * column_bytes);
  };

  std::vector<std::byte> input(2 * types.size() * column_bytes);
  std::vector<std::pair<size_t, MapProgram>> programs;
  // A custom layer's source comes before common.cl, which defines this for Hunch's own kernels.
  std::string source = "#define ROUND_EACH_OPERATION _Pragma(\"OPENCL FP_CONTRACT OFF\")\n";
  std::string calls;
  for (size_t t = 0; t < types.size(); ++t) {
    for (const size_t k : {0, 1}) fill_column(column(input, 2 * t + k, types[t]), types[t], k == 1);
    for (const MapProgram& program : programs_for(types[t], types)) {
      const size_t n = programs.size();
      source += gpu::map_function(text("f{}", n), program, width);
      calls += text("{} = f{}({}, {});\n", vector_at("y", n, program.code[program.size - 1].type),
                    n, vector_at("x", 2 * t, types[t]), vector_at("x", 2 * t + 1, types[t]));
      programs.emplace_back(t, program);
    }
  }
  source += text("void run(int item, global const uchar* x, global uchar* y) {{\n{}}}", calls);

  std::vector<std::byte> output = run_functions(source, input, programs.size(), width);
  for (size_t n = 0; const auto& [t, program] : programs) {
    INFO(gpu::map_function("f", program, width));
    CHECK(first_difference(program, column(input, 2 * t, types[t]),
                           column(input, 2 * t + 1, types[t]),
                           column(output, n++, program.code[program.size - 1].type)) == "");
  }
}

// PoCL's functions of eight doubles are wrong on AVX-512, which the machine at hand may lack.
TEST_CASE("no function of the driver gets more than four doubles") {
  for (const Op op : {Op::pow, Op::fmod, Op::sin, Op::atan}) {
    const MapProgram program{
        3,
        {{Op::load, Element::f64, {0}}, {Op::load, Element::f64, {1}}, {op, Element::f64, {0, 1}}}};
    const std::string source = gpu::map_function("f", program, 8);
    INFO(source);
    CHECK(source.find("(input0.s4567") != std::string::npos);
    CHECK(source.find("(input0,") == std::string::npos);
    CHECK(source.find("(input0)") == std::string::npos);
  }
  // The zeros that fill these runs up are what changed the other lanes.
  check_kernels("map",
                layer("Pow", {tensor(DataType::int32, {3}, {1, 2, 3}), floats({3}, {4, 5, 6})}));
  check_kernels("map", layer("Mod",
                             {tensor(DataType::float64, {4}, {-4.3, 7.2, 5, 4.3}),
                              tensor(DataType::float64, {4}, {2.1, -3.4, 8, -2.1})},
                             {{"fmod", 1}}));
}

TEST_CASE("printed Map functions agree with the reference") {
  check_all_operations(4);
  if (tested_backends()[0] != Backend::opencl) return;
  for (const int width : {1, 2, 8, 16}) check_all_operations(width);
}

}  // namespace
}  // namespace hunch::test
