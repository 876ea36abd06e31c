// Turns nodes into steps: writes each kernel's arguments, and notes the fields that rebinding must
// rewrite.
#pragma once

#include "plan/plan.h"

namespace hunch {

class Binder {
 public:
  /// With `pin`, sizes are pinned instead of patched: for a step that runs once, right now.
  Binder(Sketch& sketch, Plan& plan, bool pin) : sketch_(sketch), plan_(plan), pin_(pin) {}

  Sketch& sketch() const { return sketch_; }
  Plan& plan() const { return plan_; }

  /// Zeroed storage that lives as long as the plan.
  template <class T>
  std::span<T> make_array(size_t count) {
    auto array = std::make_shared<std::vector<T>>(count);
    plan_.owned.push_back(array);
    return *array;
  }
  template <class T>
  T& make() {
    return make_array<T>(1)[0];
  }

  /// `field` must be in storage from `make`, or elsewhere in the plan.
  void set(int64_t& field, Dim value);
  void set(kernels::Ref& ref, const Value& value);
  kernels::Element element(const Value& value) const {
    return element_of(sketch_.buffer(value).type);
  }
  /// Reserves at least this much scratch memory for each thread.
  void need_scratch(size_t bytes) { plan_.scratch_bytes = std::max(plan_.scratch_bytes, bytes); }

  /// Adds the step for the node being bound.
  void add_step(std::string name, kernels::Kernel kernel, const void* args, Dim tiles,
                double tile_ns);
  /// That of the step that was added last, counted from its node. A kernel that does other work
  /// than the node's plain arithmetic, or touches other bytes, corrects it.
  StepWork& step_work() { return plan_.info.back().work; }

  /// Adds the steps of `node`, through `kernel`.
  void bind(const Node& node, const NodeKernel& kernel);
  /// Adds a step that runs the primitive's reference kernel. Its name begins with `prefix`.
  void bind_reference(const Node& node, const char* prefix);

 private:
  Sketch& sketch_;
  Plan& plan_;
  bool pin_;
  const Node* node_ = nullptr;
  WorkCounter counter_;
};

/// The primitive's reference kernel, or the game's own for a custom layer.
const NodeKernel& plain_kernel(const Node& node);

/// Two choices for `Sketch::fold`. The second uses the host kernels of the sketch's back end.
void fold_on_reference(Sketch& sketch, const Node& node);
void fold_on_backend(Sketch& sketch, const Node& node);

const char* to_string(kernels::Fault fault);

}  // namespace hunch
