// Sizes that can change from run to run without a new plan.
//
// A Dim is always a concrete number. If it depends on a dynamic size, it also names the entry of a
// DimTape that computed it. Comparing Dims gives a plain bool and records a guard on the tape.
// Replaying the tape with other sizes gives every Dim's new value, and says whether each comparison
// still comes out the same, that is, whether the plan still holds.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/map_program.h"

namespace hunch {

class DimTape;
class Layer;

class Dim {
 public:
  Dim() = default;
  template <std::integral T>
  Dim(T value) : value_(static_cast<int64_t>(value)) {}

  bool is_static() const { return tape_ == nullptr; }
  /// True only for the constant `value`. Records no guard.
  bool is(int64_t value) const { return is_static() && value_ == value; }
  /// The value, to rely on: any other will need another plan. Avoid it for batch and image sizes.
  int64_t pin() const;
  /// The value at planning, which for an extent is its maximum. Records no guard, so use it only
  /// for messages and for choices that cannot change the result.
  int64_t planned() const { return value_; }
  /// The tape entry of a Dim that is not static.
  int entry() const { return entry_; }

 private:
  friend class DimTape;
  Dim(int64_t value, DimTape* tape, int entry) : value_(value), tape_(tape), entry_(entry) {}

  int64_t value_ = 0;
  DimTape* tape_ = nullptr;
  int entry_ = -1;
};

using Dims = std::vector<Dim>;

class DimTape {
 public:
  enum class Op : uint8_t {
    constant,
    symbol,
    counter,
    add,
    subtract,
    multiply,
    divide,
    min,
    max,
    real
  };
  enum class Relation : uint8_t { equal, unequal, less, not_less };

  /// A new dynamic size, planned at `value`. Symbols are numbered in order of creation. Extents
  /// with one maximum look the `same`; an element, such as a count, never looks like an extent.
  Dim add_symbol(int64_t value, bool is_element = false);

  /// A number that changes within a run, planned at `value`. Only `count` changes it.
  Dim add_counter(int64_t value);
  /// A counter's entry, and the entries and guards that depend on it, in order.
  struct Dependents {
    std::vector<int> entries;
    std::vector<int> guards;
  };
  Dependents dependents_of(int counter) const;
  /// Sets the counter, and evaluates what depends on it. False on overflow.
  bool count(const Dependents& dependents, int64_t value);
  bool keeps_guards(const Dependents& dependents) const;

  /// Evaluates every entry for other symbol values. False if a guard fails. Does not allocate.
  bool replay(std::span<const int64_t> symbols);
  /// A guard that does not hold: `layer` needed `found` to be `expected` `bound`.
  struct Breach {
    const Layer* layer;
    const char* expected;
    int64_t bound;
    int64_t found;
  };
  /// The first in the latest replay, among the guards of the layers that `counts`.
  std::optional<Breach> find_breach(bool (*counts)(const Layer*)) const;
  /// The numbers that those guards compare.
  std::vector<int64_t> bounds_for(bool (*counts)(const Layer*)) const;
  /// An entry's value in the latest replay.
  int64_t value(int entry) const { return values_[static_cast<size_t>(entry)]; }

  /// While planning, where the layer is to be found that new guards are for.
  const Layer* const* layer = nullptr;

  /// One of a Map's operations, of which an operand or the result is a real number. The Dim of
  /// such a number holds its bits as a double, and is good for nothing else.
  struct RealOp {
    kernels::Op op{};
    kernels::Element from{};
    kernels::Element to{};
  };

  static Dim apply(Op op, Dim a, Dim b);
  static Dim apply(RealOp op, Dim a, Dim b);
  static bool test_equal(Dim a, Dim b);
  static bool test_less(Dim a, Dim b);
  static bool test_same(Dim a, Dim b);

 private:
  struct Entry {
    Op op;
    int64_t a;  // an entry; or the constant; or the symbol's number
    int64_t b;
    int64_t shadow;  // the value at a second, smaller set of sizes; see `same`
    RealOp real;
  };
  struct Guard {
    Relation relation;
    int a;
    int b;
    const Layer* layer;
  };

  int intern(Op op, int64_t a, int64_t b, int64_t value, int64_t shadow);
  int intern(const Entry& entry, int64_t value);
  bool evaluate(size_t entry);
  bool keeps(const Guard& guard) const;
  int entry_of(Dim dim);
  int64_t shadow_of(Dim dim) const;
  void guard(Relation relation, Dim a, Dim b);

  std::vector<Entry> entries_;
  std::vector<int64_t> values_;
  std::vector<Guard> guards_;
  std::map<std::tuple<int, int64_t, int64_t>, int> known_;  // entries and guards, to share repeats
  int symbol_count_ = 0;
};

// Overflow and division by zero throw.
inline Dim operator+(Dim a, Dim b) { return DimTape::apply(DimTape::Op::add, a, b); }
inline Dim operator-(Dim a, Dim b) { return DimTape::apply(DimTape::Op::subtract, a, b); }
inline Dim operator*(Dim a, Dim b) { return DimTape::apply(DimTape::Op::multiply, a, b); }
/// Rounds down, also for negative numbers.
inline Dim operator/(Dim a, Dim b) { return DimTape::apply(DimTape::Op::divide, a, b); }
inline Dim operator%(Dim a, Dim b) { return a - a / b * b; }
inline Dim operator-(Dim a) { return Dim(0) - a; }
inline Dim ceil_div(Dim a, Dim b) { return b.is(1) ? a : -(-a / b); }
/// These record no guard: prefer them to a comparison and a branch.
inline Dim min(Dim a, Dim b) { return DimTape::apply(DimTape::Op::min, a, b); }
inline Dim max(Dim a, Dim b) { return DimTape::apply(DimTape::Op::max, a, b); }

inline bool operator==(Dim a, Dim b) { return DimTape::test_equal(a, b); }
inline bool operator<(Dim a, Dim b) { return DimTape::test_less(a, b); }
inline bool operator>(Dim a, Dim b) { return b < a; }
inline bool operator<=(Dim a, Dim b) { return !(b < a); }
inline bool operator>=(Dim a, Dim b) { return !(a < b); }

/// For choosing a shortcut. True, with a guard, if `a` and `b` look equal at every size; false,
/// with no guard, if they differ or are equal only by chance. The path taken on false must be right
/// either way.
inline bool same(Dim a, Dim b) { return DimTape::test_same(a, b); }
bool same(const Dims& a, const Dims& b);

Dim product(std::span<const Dim> dims);

std::vector<int64_t> planned_values(const Dims& dims);

/// The planned values, as "[1, 3, 224, 224]".
std::string to_string(const Dims& dims);

/// Records a guard: the plan holds only for sizes at which `value` is at most `bound`, as it is
/// now.
inline void guard_at_most(Dim value, Dim bound) { (void)(value <= bound); }

}  // namespace hunch
