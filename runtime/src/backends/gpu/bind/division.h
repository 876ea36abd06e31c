// How kernels divide their work: into runs (kernels/gpu/runs.cl) and among teams (teams.cl).
// Also what several of them pass in the same way.
#pragma once

#include "backends/gpu/candidates.h"

namespace hunch::gpu {

/// Adds loops of one step, up to `rank`, so that most ranks share a program. They cost no division.
Loops padded_loops(Loops loops, size_t rank = 4);

/// Whether the device is a CPU, and not a simulator that also calls itself one.
bool is_on_cores(const Sketch& sketch);

/// The length of a run that suits the device.
int run_width(const Sketch& sketch);
/// Defines WIDTH and SPLIT_all, with the innermost of `loops` in runs. Returns how many there are.
Dim split_into_runs(Launch& launch, Loops loops, const std::vector<std::string>& operands,
                    int width);

/// The smallest power of two that holds `wanted`, or `most`, which is one too.
int power_of_two_from(int64_t wanted, int most);
/// The largest power of two, up to `wanted`, that a work-group may have.
int group_size(const Sketch& sketch, int wanted = 256);

struct Teams {
  int group = 1;
  int size = 1;
  /// Neighbouring items have neighbouring rows, and not neighbouring elements of one.
  bool interleaved = false;
};

/// Teams whose members each have about `share` of a row's `length` elements. `neighbours` rows lie
/// closer together in memory than the elements of one do.
Teams teams_for(const Sketch& sketch, int64_t length, int64_t share, int64_t neighbours = 1);
/// The `neighbours` of `teams_for`: `rows` are loops whose first operand has elements `step` apart.
int64_t neighbouring_rows(const Loops& rows, Dim step);
/// Adds the step. `operations` are those of one row.
void run_teams(Launch& launch, const Teams& teams, Dim rows, double operations);

/// Passes `value`, which may be absent, and its strides as name_stride0 and so on.
void strided_input(Launch& launch, std::string_view name, const Value& value);
void strided_output(Launch& launch, std::string_view name, const Value& value);

/// Defines `macro(F)` as F(prefix0) F(prefix1) and so on.
void define_each(Launch& launch, std::string_view macro, std::string_view prefix, size_t count);

/// Defines `Real` as double or float, and passes `numbers` in that type.
void define_real(Launch& launch, bool wide,
                 std::initializer_list<std::pair<std::string_view, double>> numbers = {});

/// Bits, unless the two are stored in different widths and so must be converted.
Launch::Access moving_access(Sketch& sketch, const Value& from, const Value& to);

/// A buffer for a node's own use, to add to its outputs while packing.
Value working_room(Builder& builder, DataType type, const Dims& shape);

}  // namespace hunch::gpu
