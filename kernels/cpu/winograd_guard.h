// Winograd's transforms mix all the inputs of a square, and leave in each result a rounding error
// that goes with the largest of them. This finds the results whose own window is far weaker than
// its square, and computes them again directly. A square's inputs alone decide that.
//
// Strength is energy: the sum of the inputs' squares, each times the gain of its channel.
#pragma once

#include "kernels/cpu/fold.h"
#include "kernels/cpu/product.h"
#include "kernels/cpu/winograd_squares.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// The most energy that a square may have for each unit in a window. A result errs by about 5e-7 of
/// the square's magnitude, and so by at most 128 times that of its own window's.
inline constexpr float max_energy_ratio = 128 * 128;

/// The quick test, which nearly all squares pass. Each window holds one of four `cores` in the
/// middle of the square, so it has at least that energy. A core of zeros has no scale of its own,
/// and is taken as its lane of `empty`.
HWY_INLINE bool is_even(const Vec (&cores)[4], Vec rest, hn::Vec<Quad> empty) {
  const Quad quad;
  const auto energies = totals(cores[0], cores[1], cores[2], cores[3]);
  const auto whole = hn::SumOfLanes(quad, hn::Add(energies, fold_to_quad(Floats(), rest)));
  const auto weakest = hn::IfThenElse(hn::Eq(energies, hn::Zero(quad)), empty, energies);
  return hn::AllTrue(quad, hn::Lt(whole, hn::Mul(weakest, hn::Set(quad, max_energy_ratio))));
}

/// The part of a square that lies inside the output, and its epilogue.
struct SquareOutput {
  float* data;
  int64_t height;
  int64_t width;
  int64_t column;
  int64_t columns;
  Finish finish;
};

/// Bit 4 * y + x stands for a result.
struct Spoiled {
  uint16_t results = 0;
  uint16_t empty = 0;  // their windows hold only zeros
};

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* block, const int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, block + *offsets);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, block, offsets + hn::MaxLanes(Tag()) / 8),
                       load_quads(half, block, offsets));
  }
}

/// For a square that fails `is_even`.
Spoiled find_spoiled(const WinogradArgs& args, const Env& env, const Square& square);

/// Writes the spoiled results again, up to the epilogue's program. `patch` has room for a square.
void repair(const WinogradArgs& args, const Env& env, Spoiled spoiled, const Square& square,
            const SquareOutput& output, float* patch);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
