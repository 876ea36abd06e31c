#include "backends/gpu/launch.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/gpu/files.h"

namespace hunch::gpu {

class KernelCommand final : public Command {
 public:
  enum class Kind { integer, real, bits, operand, fault, random_keys };
  struct Argument {
    Kind kind = Kind::integer;
    int64_t value = 0;  // for an operand, the size of an element
    Address address;
    mutable std::optional<int64_t> in_kernel;
  };

  void enqueue(const Submission& to, int64_t first, int64_t last, Event* event) const override {
    int index = 0;
    // A number that the kernel has already saves a call of the driver.
    const auto set_number = [&](auto value, std::optional<int64_t>& in_kernel) {
      if (in_kernel != value) kernel->set(index, value);
      in_kernel = value;
      ++index;
    };
    set_number(static_cast<int32_t>(first), first_in_kernel);
    set_number(static_cast<int32_t>(last), last_in_kernel);
    for (const Argument& argument : arguments) {
      if (argument.kind == Kind::operand) {
        const DevicePlace place = to.place(argument.address);
        kernel->set_buffer(index++, place.buffer);
        set_number(static_cast<int32_t>(static_cast<int64_t>(place.offset) / argument.value),
                   argument.in_kernel);
      } else if (argument.kind == Kind::fault) {
        kernel->set_buffer(index++, device_plan(to.plan)->fault.get());
      } else if (argument.kind == Kind::random_keys) {
        kernel->set(index++, to.random.key);
        kernel->set_buffer(index++, to.row_keys);
        kernel->set(index++, static_cast<int32_t>(to.random.rows));
      } else if (argument.kind == Kind::bits) {
        set_number(argument.value, argument.in_kernel);
      } else {
        set_number(static_cast<int32_t>(argument.value), argument.in_kernel);
      }
    }
    kernel->dispatch(groups >= 0 ? groups : last - first, work_group, event);
  }

  std::unique_ptr<BuiltKernel> kernel;
  std::deque<Argument> arguments;  // patches point into it
  mutable std::optional<int64_t> first_in_kernel;
  mutable std::optional<int64_t> last_in_kernel;
  size_t work_group = 1;
  int64_t groups = -1;  // negative: one for each tile
};

namespace {

using Kind = KernelCommand::Kind;

const char* unsigned_type(size_t bytes) {
  return bytes == 1 ? "uchar" : bytes == 2 ? "ushort" : bytes == 4 ? "uint" : "ulong";
}

}  // namespace

std::string_view kernel_file(std::string_view name) {
  for (const kernels::GpuFile& file : kernels::gpu_files()) {
    if (file.name == name) return file.text;
  }
  fail(ErrorCode::internal, "there is no kernel file '{}'", name);
}

const char* type_name(DataType type) {
  using enum DataType;
  if (is_floating_point(type)) return type == float64 ? "double" : "float";
  const char* const name = unsigned_type(size_of(type));
  return type == int8 || type == int16 || type == int32 || type == int64 ? name + 1 : name;
}

Launch::Launch(Binder& binder, std::string name, std::initializer_list<std::string_view> files)
    : binder_(binder),
      backend_(backend_of(binder.sketch())),
      name_(std::move(name)),
      files_(files),
      parameters_("const int first_tile, const int end_tile"),
      arguments_("first_tile, end_tile"),
      command_(std::make_shared<KernelCommand>()) {
  binder.plan().owned.push_back(command_);
}

void Launch::define(std::string_view name, int64_t value) { define(name, text("{}", value)); }

void Launch::define(std::string_view name, std::string_view body) {
  definitions_ += text("#define {} {}\n", name, body);
}

void Launch::source(std::string_view generated) { generated_ += generated; }

void Launch::parameter(std::string_view type, std::string_view name) {
  parameters_ += text(", {} {}", type, name);
  arguments_ += text(", {}", name);
}

void Launch::input(std::string_view name, const Value& value, Access access) {
  operand(name, value, access, false);
}

void Launch::output(std::string_view name, const Value& value, Access access) {
  operand(name, value, access, true);
}

void Launch::operand(std::string_view name, const Value& value, Access access, bool writes) {
  define(text("HAS_{}", name), value ? 1 : 0);
  if (!value) return define(text("{}_load(i)", name), "0");
  Buffer& buffer = binder_.sketch().buffer(value);
  const size_t size = size_of(buffer.type);
  const std::string_view type =
      access == Access::bits ? unsigned_type(size) : type_name(buffer.type);
  const bool real = access == Access::values && is_floating_point(buffer.type);
  const bool half = real && buffer.type == DataType::float16;
  const bool bfloat = real && buffer.type == DataType::bfloat16;
  // Operands may lie in one buffer, but never overlap. An output is not `restrict`, which would let
  // a compiler move its loads across a barrier.
  const std::string_view stored = half ? "half" : bfloat ? "ushort" : type;
  parameter(writes ? text("global {}*", stored) : text("global const {}* restrict", stored),
            text("{}_buffer", name));
  parameter("const int", text("{}_start", name));
  definitions_ += text(
      "#define {0}_type {1}\n"
      "#define {0}_IS_REAL {2:d}\n"
      "#define {0}_IS_SIGNED {3:d}\n"
      "#define {0}_pointer ({0}_buffer + {0}_start)\n"
      "#define {0}_loadn(n, i) CAT(load_{4}, n)({0}_pointer + (i))\n"
      "#define {0}_load(i) {0}_loadn(1, i)\n"
      "#define {0}_storen(n, i, value) CAT(store_{4}, n)(value, {0}_pointer + (i))\n"
      "#define {0}_store(i, value) {0}_storen(1, i, value)\n",
      name, type, real, type[0] != 'u',
      half     ? "half"
      : bfloat ? "bfloat"
               : "plain");

  Address& address =
      command_->arguments
          .emplace_back(KernelCommand::Argument{Kind::operand, static_cast<int64_t>(size),
                                                address_of(binder_, buffer)})
          .address;
  binder_.set(address.offset, value.offset * size + address.offset);
}

void Launch::number(std::string_view name, Dim value) {
  parameter("const int", name);
  binder_.set(command_->arguments.emplace_back().value, value);
}

void Launch::real(std::string_view name, float value) {
  // Such a number is there to keep a divisor or a logarithm's operand from being zero.
  if (std::fpclassify(value) == FP_SUBNORMAL && !backend_.device.limits().denormals) {
    value = std::copysign(std::numeric_limits<float>::min(), value);
  }
  parameter("const float", name);
  command_->arguments.push_back({Kind::real, std::bit_cast<int32_t>(value)});
}

void Launch::bits(std::string_view name, uint64_t value) {
  parameter("const ulong", name);
  command_->arguments.push_back({Kind::bits, static_cast<int64_t>(value)});
}

Dim Launch::loops(std::string_view name, const Loops& loops,
                  const std::vector<std::string>& operands) {
  std::string body = text("uint {}_rest = (index);", name);
  for (const std::string& operand : operands) body += text(" int {}_{} = 0;", operand, name);
  Dim count = 1;
  for (size_t i = 0; i < loops.size(); ++i) {
    count = count * loops[i].extent;
    if (i + 1 < loops.size()) {
      number(text("{}_extent{}", name, i), loops[i].extent);
      // Dividing is slow, and the outermost loops often have one step.
      body += text(
          " const uint {0}_over{1} = {0}_rest < {0}_extent{1} ? 0 : {0}_rest / {0}_extent{1};"
          " const int {0}_{1} = {0}_rest - {0}_over{1} * {0}_extent{1}; {0}_rest = {0}_over{1};",
          name, i);
    } else {
      body += text(" const int {0}_{1} = {0}_rest;", name, i);
    }
    for (size_t k = 0; k < operands.size(); ++k) {
      number(text("{}_{}_stride{}", operands[k], name, i), loops[i].strides[k]);
      body += text(" {0}_{1} += {1}_{2} * {0}_{1}_stride{2};", operands[k], name, i);
    }
  }
  define(text("SPLIT_{}(index)", name), body);
  return count;
}

void Launch::can_fault() {
  DevicePlan& plan = *device_plan(binder_.plan());
  if (!plan.fault) plan.fault = backend_.device.allocate(sizeof(int32_t));
  parameter("volatile global int*", "fault");
  command_->arguments.push_back({Kind::fault});
  number("fault_step", binder_.plan().steps.size());
  define("FAULT(code)", "atomic_cmpxchg(fault, 0, fault_step * 4 + (code))");
}

void Launch::random_keys() {
  device_plan(binder_.plan())->draws_random = true;
  parameter("const ulong", "random_key");
  parameter("global const ulong*", "row_keys");
  parameter("const int", "key_rows");
  command_->arguments.push_back({Kind::random_keys});
}

/// Leaves in the command the largest work-group that the kernel runs with.
void Launch::build(int fixed_size) {
  std::string entry = "hunch_" + name_;
  std::ranges::replace_if(
      entry, [](char c) { return c < '0' || c > 'z' || (c > '9' && c < 'a'); }, '_');
  if (fixed_size > 0) define("WORK_GROUP", fixed_size);
  // Inlining a function with `restrict` parameters leaves notes that Oclgrind cannot run.
  std::string plain = parameters_;
  for (size_t at = 0; (at = plain.find("* restrict ", at)) != std::string::npos;) {
    plain.replace(at, std::size("* restrict"), "* ");
  }
  define("PARAMETERS", plain);
  define("ARGUMENTS", arguments_);
  define("KERNEL",
         text("kernel {} void {}({})",
              fixed_size > 0 ? "__attribute__((reqd_work_group_size(WORK_GROUP, 1, 1)))" : "",
              entry, parameters_));
  std::string all = text("{}{}{}{}", prelude_, kernel_file("common"), definitions_, generated_);
  for (const std::string_view file : files_)
    all += text("\n#line 1 \"{}.cl\"\n{}", file, kernel_file(file));

  const Driver& device = backend_.device;
  command_->kernel = device.build(all, entry);
  command_->work_group =
      std::min(command_->kernel->max_work_group, static_cast<size_t>(backend_.max_work_group));
  const size_t local = command_->kernel->local_bytes;
  if (command_->work_group >= static_cast<size_t>(fixed_size) &&
      local <= device.limits().local_bytes) {
    if (fixed_size > 0) command_->work_group = static_cast<size_t>(fixed_size);
    return;
  }
  if (fixed_size <= 1 || fixed_size > backend_.max_work_group) {
    fail(ErrorCode::device,
         "kernel '{}' needs work-groups of {} and {} bytes of local memory, but '{}' allows {} and "
         "{}",
         name_, fixed_size, local, device.info().name, command_->work_group,
         device.limits().local_bytes);
  }
  backend_.max_work_group = fixed_size / 2;
  throw PlanAgain{};
}

void Launch::add_step(Dim tiles, double tile_operations) {
  const Driver& device = backend_.device;
  Plan& plan = binder_.plan();
  if (plan.steps.size() == plan.steps.capacity()) {
    fail(ErrorCode::internal, "kernel '{}' is one launch too many", name_);
  }
  if (command_->groups < 0) command_->fewest_tiles = device.limits().filling_groups;
  if (choice_) device_plan(plan)->choices.emplace_back(plan.steps.size(), *choice_);
  binder_.add_step(name_, nullptr, static_cast<const Command*>(command_.get()), tiles,
                   tile_operations / device.limits().speed);
}

void Launch::run_items(Dim items, double operations) {
  number("items", items);
  build(0);
  std::vector<size_t> sizes;
  std::vector<std::string> names;
  for (const size_t size : {128, 256, 64, 32}) {
    if (size > command_->work_group) continue;
    sizes.push_back(size);
    names.push_back(text("{}", size));
  }
  if (choice_ && !sizes.empty()) {
    command_->work_group = sizes[0];
  } else if (!sizes.empty()) {
    // Launches within a factor of two of each other count as one problem.
    const auto scale = [](double amount) { return std::bit_width(static_cast<uint64_t>(amount)); };
    choice_ = backend_.choose(text("{} items {} {}", name_,
                                   scale(static_cast<double>(items.planned())), scale(operations)),
                              names);
    command_->work_group = sizes[choice_->index];
  }
  add_step(ceil_div(items, command_->work_group),
           operations * static_cast<double>(command_->work_group));
}

void Launch::run_groups(Dim groups, int size, double operations) {
  build(size);
  add_step(groups, operations);
}

void Launch::run_in_order(Dim units, Dim groups, int size, double operations) {
  build(size);
  binder_.set(command_->groups, groups);
  add_step(units, operations);
}

}  // namespace hunch::gpu
