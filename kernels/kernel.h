// What every kernel is handed. Kernels see pointers and plain structs, never a graph; they do not
// allocate, lock or throw.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hunch::kernels {

/// Views split axes, so they need twice the rank of a tensor.
inline constexpr int max_dims = 16;

/// Numbered as the runtime's DataType.
enum class Element : uint8_t {
  none = 0,
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  u32 = 12,
  u64 = 13,
  bf16 = 16,
};

/// An address that survives a change of buffers: a byte offset from one of the run's base pointers.
struct Ref {
  int64_t offset = 0;
  int32_t slot = -1;  // negative: an optional operand that is absent
};

/// A bad value that only shows at run time. The kernel skips it, and the run ends with an error.
enum class Fault : int32_t { none, index_out_of_range, sequence_length_out_of_range };

/// Random numbers are a pure function of a row's key, the layer and the place in the row.
struct RandomKeys {
  uint64_t key = 0;                    // of this run; rows derive theirs from it
  const uint64_t* row_keys = nullptr;  // if set, the first `rows` rows have their own
  int64_t rows = 0;
};

struct Env {
  std::byte* const* slots = nullptr;
  std::byte* scratch = nullptr;  // this thread's, aligned to 64
  const RandomKeys* random = nullptr;
  Fault* fault = nullptr;  // this thread's
  /// The scratch is as the tile before the first one left it. Otherwise it holds nothing.
  bool resumes = false;
};

/// Runs tiles [first, last) of a step. The result must not depend on how the range is cut.
using Kernel = void (*)(const void* args, const Env& env, int64_t first, int64_t last);

}  // namespace hunch::kernels
