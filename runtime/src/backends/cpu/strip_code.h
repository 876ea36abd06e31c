// Writes the instructions of Map's vector kernel, for values of any type.
#pragma once

#include <vector>

#include "kernels/cpu/map_args.h"
#include "plan/binder.h"

namespace hunch {

/// Makes the parameters the lowest and the highest integer of `type`.
void set_bounds(kernels::StripInstruction& instruction, kernels::Element type);

class StripCode {
 public:
  /// The elements that a step gives, read as `type`.
  struct Term {
    int step = -1;
    kernels::Element type = kernels::Element::none;
  };

  Term input(int index, kernels::Element type);
  /// `number` is an element of type `from`.
  Term constant(const void* number, kernels::Element from, kernels::Element type);
  Term constant(int64_t number, kernels::Element type) {
    return constant(&number, kernels::Element::i64, type);
  }
  bool is_constant(Term term) const;

  /// An instruction's routine, `op`, `to`, `negates` and parameters are the caller's to fill in.
  /// The same one is only written once.
  Term emit(kernels::StripInstruction instruction, std::initializer_list<Term> operands);
  /// As Op::cast does, between any types but boolean.
  Term convert(Term term, kernels::Element to);

  /// Keeps the steps that lead to `result`, and returns the scratch that they need.
  size_t finish(Binder& binder, kernels::StripProgram& program, Term result, size_t input_count);

 private:
  struct Step {
    enum Kind : uint8_t { input, constant, computed } kind;
    kernels::StripInstruction instruction;
    int operands[3];
    uint64_t bits;  // of a constant; an input's index
  };

  Term add(const Step& step);

  std::vector<Step> steps_;
};

}  // namespace hunch
