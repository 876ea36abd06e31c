#include "backends/gpu/bind/division.h"

#include <algorithm>
#include <bit>

namespace hunch::gpu {
namespace {

void pass_strides(Launch& launch, std::string_view name, const Value& value) {
  for (int axis = 0; axis < value.rank(); ++axis) {
    launch.number(text("{}_stride{}", name, axis), value.stride(axis));
  }
}

}  // namespace

Loops padded_loops(Loops loops, size_t rank) {
  loops.resize(std::max(loops.size(), rank), {1, Dims(loops[0].strides.size(), 0)});
  return loops;
}

bool is_on_cores(const Sketch& sketch) {
  const Driver& device = backend_of(sketch).device;
  return device.info().kind == DeviceKind::cpu && !device.limits().fast_local_memory;
}

int run_width(const Sketch& sketch) {
  return backend_of(sketch).device.limits().float_vector >= 8 ? 8 : 4;
}

Dim split_into_runs(Launch& launch, Loops loops, const std::vector<std::string>& operands,
                    int width) {
  launch.define("WIDTH", width);
  launch.number("run_length", loops[0].extent);
  for (size_t k = 0; k < operands.size(); ++k) {
    launch.number(operands[k] + "_step", loops[0].strides[k]);
  }
  loops[0] = in_blocks(loops[0], width);
  return launch.loops("all", padded_loops(std::move(loops)), operands);
}

int power_of_two_from(int64_t wanted, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(wanted, 1, most))));
}

int group_size(const Sketch& sketch, int wanted) {
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::min(wanted, backend_of(sketch).max_work_group))));
}

Teams teams_for(const Sketch& sketch, int64_t length, int64_t share, int64_t neighbours) {
  const int group = group_size(sketch);
  // Sixteen floats are one memory transaction, or half of one.
  const int abreast = power_of_two_from(neighbours, std::min(group, 16));
  return {group, power_of_two_from(length / share, group / abreast), abreast > 1};
}

int64_t neighbouring_rows(const Loops& rows, Dim step) {
  const bool closer = std::abs(rows[0].strides[0].planned()) < std::abs(step.planned());
  return closer ? rows[0].extent.planned() : 1;
}

void run_teams(Launch& launch, const Teams& teams, Dim rows, double operations) {
  const int per_group = teams.group / teams.size;
  launch.number("rows", rows);
  launch.number("team_size", teams.size);
  launch.number("team_gap", teams.interleaved ? per_group : 1);
  launch.run_groups(ceil_div(rows, per_group), teams.group,
                    operations * per_group + 20.0 * teams.group);
}

void strided_input(Launch& launch, std::string_view name, const Value& value) {
  launch.input(name, value);
  pass_strides(launch, name, value);
}

void strided_output(Launch& launch, std::string_view name, const Value& value) {
  launch.output(name, value);
  pass_strides(launch, name, value);
}

void define_each(Launch& launch, std::string_view macro, std::string_view prefix, size_t count) {
  std::string calls;
  for (size_t i = 0; i < count; ++i) calls += text(" F({}{})", prefix, i);
  launch.define(text("{}(F)", macro), calls);
}

void define_real(Launch& launch, bool wide,
                 std::initializer_list<std::pair<std::string_view, double>> numbers) {
  launch.define("Real", wide ? "double" : "float");
  for (const auto& [name, number] : numbers) {
    if (wide) {
      launch.bits(text("{}_bits", name), std::bit_cast<uint64_t>(number));
      launch.define(name, text("as_double({}_bits)", name));
    } else {
      launch.real(name, static_cast<float>(number));
    }
  }
}

Launch::Access moving_access(Sketch& sketch, const Value& from, const Value& to) {
  return size_of(sketch.buffer(from).type) == size_of(sketch.buffer(to).type)
             ? Launch::Access::bits
             : Launch::Access::values;
}

Value working_room(Builder& builder, DataType type, const Dims& shape) {
  Value room = builder.allocate(type, shape);
  builder.sketch().buffer(room).dependence = Dependence::data;
  return room;
}

}  // namespace hunch::gpu
