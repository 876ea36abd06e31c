#include "cpu/tuned.h"

namespace hunch {

struct kernels::KernelSet {};

const kernels::KernelSet& choose_kernels() {
  static const kernels::KernelSet set;
  return set;
}
const char* name_of(const kernels::KernelSet&) { return "baseline"; }
bool is_vectorized(const kernels::MapProgram&) { return false; }
bool takes_epilogue(Trace&, const Node&) { return false; }
void pack_weights(Builder&, Nodes&) {}
bool bind_tuned(Binder&, const Node&) { return false; }

}  // namespace hunch
