// Describes one launch of a kernel. The kernel's parameter list is generated from the same calls
// that give its arguments, so the two cannot get out of step:
//
//   Launch launch(binder, "twice", {"twice"});       KERNEL {
//   launch.input("x", node.inputs[0]);                 if (ITEM >= items) return;
//   launch.output("y", node.outputs[0]);               SPLIT_all(ITEM);
//   const Dim n = launch.loops("all", loops,           y_store(y_all, 2 * x_load(x_all));
//                              {"x", "y"});          }
//   launch.run_items(n, 1);
//
// Sizes are arguments, and follow rebinding. Each `define` that differs is another program to
// build, so define only what pays. kernels/gpu/common.cl says what kernels can use.
#pragma once

#include "backends/cpu/loops.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/command.h"

namespace hunch::gpu {

class KernelCommand;

/// The text of kernels/gpu/NAME.cl.
std::string_view kernel_file(std::string_view name);

/// "float", "uchar" and so on. 16-bit floats are computed as float, and booleans as uchar.
const char* type_name(DataType type);

/// Where `buffer` begins on the device. A constant is uploaded.
Address address_of(Binder& binder, Buffer& buffer);

class Launch {
 public:
  enum class Access {
    values,  // load and store convert from and to `type_name`
    bits     // they move unsigned integers of the element's size
  };

  /// `name` is the step's, and the kernel's if its spaces are read as underscores. The source is
  /// common.cl, the definitions, what was added with `source`, and then `files`.
  Launch(Binder& binder, std::string name, std::initializer_list<std::string_view> files);

  void define(std::string_view name, int64_t value);
  void define(std::string_view name, std::string_view body);
  void source(std::string_view generated);
  /// Source that comes before all else, so that none of Hunch's macros reaches into it.
  void prelude(std::string foreign) { prelude_ = std::move(foreign); }

  /// For an operand x, which may be absent, these define HAS_x. If it is absent, x_load(i) is 0.
  /// If it is there, they define:
  ///   x_type, x_IS_REAL, x_IS_SIGNED    what is loaded and stored, and of which kind that is
  ///   x_load(i), x_store(i, value)      element i, counted from the view's first
  ///   x_loadn(n, i), x_storen(n, i, v)  n = 1, 2, 4, 8 or 16 from there, with no need of alignment
  ///   x_pointer                         to the view's first element, as it is stored
  /// A buffer begins at a multiple of 64 bytes.
  void input(std::string_view name, const Value& value, Access access = Access::values);
  void output(std::string_view name, const Value& value, Access access = Access::values);
  /// An int, a float and a ulong.
  void number(std::string_view name, Dim value);
  void real(std::string_view name, float value);
  void bits(std::string_view name, uint64_t value);
  /// Defines SPLIT_name(index), which declares for each operand x an `int x_name`: its offset at
  /// that place of the loops, and name_0, name_1... for the place itself. Returns the number of
  /// places.
  Dim loops(std::string_view name, const Loops& loops, const std::vector<std::string>& operands);
  /// Defines FAULT(code), which fails the run with that kernels::Fault.
  void can_fault();
  /// Adds the run's kernels::RandomKeys as `random_key`, `row_keys` and `key_rows`.
  void random_keys();
  void tuned_by(const Choice& choice) { choice_ = choice; }

  // One of these builds the program, and adds the step. `operations` is a rough count for one item,
  // work-group or unit, until its time has been measured.

  /// A work-item for each of `items`, which is also an argument. Work-groups have any size.
  void run_items(Dim items, double operations);
  /// Work-groups of exactly WORK_GROUP = `size` items, at most the target's `max_work_group`.
  void run_groups(Dim groups, int size, double operations);
  /// Units that run in order. Each launch has `groups` work-groups, which all go through the units
  /// from `first_tile` up to `end_tile`, and may hand data on through the outputs.
  void run_in_order(Dim units, Dim groups, int size, double operations);

 private:
  void operand(std::string_view name, const Value& value, Access access, bool writes);
  void parameter(std::string_view type, std::string_view name);
  void build(int fixed_size);
  void add_step(Dim tiles, double tile_operations);

  Binder& binder_;
  const GpuBackend& backend_;
  std::string name_;
  std::vector<std::string_view> files_;
  std::string prelude_;
  std::string definitions_;
  std::string generated_;
  std::string parameters_;
  std::string arguments_;
  std::shared_ptr<KernelCommand> command_;
  std::optional<Choice> choice_;
};

}  // namespace hunch::gpu
