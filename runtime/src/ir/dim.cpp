#include "ir/dim.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/failure.h"
#include "kernels/reference/call.h"
#include "kernels/reference/elements.h"
#include "platform/cpu.h"

namespace hunch {
namespace {

using TapeOp = DimTape::Op;
using Relation = DimTape::Relation;

bool multiply(int64_t a, int64_t b, int64_t& result) {
  result = static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  if (a == static_cast<int32_t>(a) && b == static_cast<int32_t>(b)) return true;
  if (a == 0 || a == 1 || b == 0 || b == 1) return true;
  return a != INT64_MIN && b != INT64_MIN && std::abs(a) <= INT64_MAX / std::abs(b);
}

/// False on overflow or division by zero.
bool compute(TapeOp op, int64_t a, int64_t b, int64_t& result) {
  switch (op) {
    case TapeOp::add:
      if (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) return false;
      result = a + b;
      return true;
    case TapeOp::subtract:
      if (b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b) return false;
      result = a - b;
      return true;
    case TapeOp::multiply:
      return multiply(a, b, result);
    case TapeOp::divide:
      if (b == 0 || (a == INT64_MIN && b == -1)) return false;
      result = a / b - (a % b != 0 && (a < 0) != (b < 0));
      return true;
    default:
      result = op == TapeOp::min ? std::min(a, b) : std::max(a, b);
      return true;
  }
}

int64_t compute(DimTape::RealOp real, int64_t a, int64_t b) {
  const KeepDenormals as_in_planning;  // a rebinding comes in the game's mode
  alignas(8) std::byte numbers[3][8];
  for (int i = 0; const int64_t operand : {a, b}) {
    const kernels::View view{numbers[i++], real.from};
    is_real(real.from) ? view.set(0, std::bit_cast<double>(operand)) : view.set(0, operand);
  }
  apply_to_elements(real.op, real.from, real.to, {numbers[0], 0}, {numbers[1], 0}, numbers[2], 1);
  const kernels::View result{numbers[2], real.to};
  return is_real(real.to) ? std::bit_cast<int64_t>(result.get<double>(0)) : result.get<int64_t>(0);
}

bool holds(Relation relation, int64_t a, int64_t b) {
  if (relation == Relation::equal) return a == b;
  if (relation == Relation::unequal) return a != b;
  return (a < b) == (relation == Relation::less);
}

bool identical(Dim a, Dim b) { return a.entry() == b.entry() && a.planned() == b.planned(); }

}  // namespace

int64_t Dim::pin() const {
  (void)(*this == Dim(value_));  // only records the guard
  return value_;
}

Dim DimTape::add_symbol(int64_t value, bool is_element) {
  const int64_t shadow = value / 2 - (is_element ? 1 : 0);
  return {value, this, intern(TapeOp::symbol, symbol_count_++, 0, value, shadow)};
}

Dim DimTape::add_counter(int64_t value) {
  return {value, this, intern(TapeOp::counter, std::ssize(entries_), 0, value, -1)};
}

DimTape::Dependents DimTape::dependents_of(int counter) const {
  Dependents found{{counter}};
  const auto depends = [&](int64_t entry) {
    return std::ranges::binary_search(found.entries, entry);
  };
  for (int i = counter + 1; i < std::ssize(entries_); ++i) {
    const Entry& entry = entries_[static_cast<size_t>(i)];
    if (entry.op >= TapeOp::add && (depends(entry.a) || depends(entry.b)))
      found.entries.push_back(i);
  }
  for (int i = 0; const Guard& guard : guards_) {
    if (depends(guard.a) || depends(guard.b)) found.guards.push_back(i);
    ++i;
  }
  return found;
}

bool DimTape::count(const Dependents& dependents, int64_t value) {
  values_[static_cast<size_t>(dependents.entries[0])] = value;
  return std::all_of(dependents.entries.begin() + 1, dependents.entries.end(),
                     [&](int entry) { return evaluate(static_cast<size_t>(entry)); });
}

bool DimTape::keeps_guards(const Dependents& dependents) const {
  return std::ranges::all_of(dependents.guards,
                             [&](int guard) { return keeps(guards_[static_cast<size_t>(guard)]); });
}

bool DimTape::evaluate(size_t entry) {
  const Entry& found = entries_[entry];
  const int64_t a = values_[static_cast<size_t>(found.a)];
  const int64_t b = values_[static_cast<size_t>(found.b)];
  if (found.op != TapeOp::real) return compute(found.op, a, b, values_[entry]);
  values_[entry] = compute(found.real, a, b);
  return true;
}

bool DimTape::keeps(const Guard& guard) const {
  return holds(guard.relation, value(guard.a), value(guard.b));
}

int DimTape::intern(TapeOp op, int64_t a, int64_t b, int64_t value, int64_t shadow) {
  return intern({op, a, b, shadow, {}}, value);
}

int DimTape::intern(const Entry& entry, int64_t value) {
  const auto [op, from, to] = entry.real;
  const int kind = static_cast<int>(entry.op) | static_cast<int>(op) << 8 |
                   static_cast<int>(from) << 16 | static_cast<int>(to) << 24;
  const auto [place, added] =
      known_.try_emplace({kind, entry.a, entry.b}, static_cast<int>(entries_.size()));
  if (added) {
    entries_.push_back(entry);
    values_.push_back(value);
  }
  return place->second;
}

int DimTape::entry_of(Dim dim) {
  return dim.is_static() ? intern(TapeOp::constant, dim.value_, 0, dim.value_, dim.value_)
                         : dim.entry_;
}

int64_t DimTape::shadow_of(Dim dim) const {
  return dim.is_static() ? dim.value_ : entries_[static_cast<size_t>(dim.entry_)].shadow;
}

void DimTape::guard(Relation relation, Dim a, Dim b) {
  const Guard added{relation, entry_of(a), entry_of(b), layer ? *layer : nullptr};
  if (known_.try_emplace({-1 - static_cast<int>(relation), added.a, added.b}).second) {
    guards_.push_back(added);
  }
}

Dim DimTape::apply(TapeOp op, Dim a, Dim b) {
  int64_t value = 0;
  if (!compute(op, a.value_, b.value_, value)) {
    fail(ErrorCode::invalid_model, "size arithmetic on {} and {} {}", a.value_, b.value_,
         b.value_ == 0 ? "divides by zero" : "overflows");
  }
  DimTape* tape = a.tape_ ? a.tape_ : b.tape_;
  if (!tape) return value;

  // Only identities that keep a static size static, or a dynamic one recognisable.
  const bool commutes = op != TapeOp::subtract && op != TapeOp::divide;
  if (commutes && a.entry_ < b.entry_) std::swap(a, b);
  if (b.is(0) && (op == TapeOp::add || op == TapeOp::subtract)) return a;
  if (b.is(1) && (op == TapeOp::multiply || op == TapeOp::divide)) return a;
  if (b.is(0) && op == TapeOp::multiply) return 0;
  if (identical(a, b) && op == TapeOp::subtract) return 0;
  if (identical(a, b) && (op == TapeOp::min || op == TapeOp::max)) return a;

  int64_t shadow = 0;
  compute(op, tape->shadow_of(a), tape->shadow_of(b), shadow);
  // min(n, 4) must not look like a constant only because both trial sizes are above 4.
  if ((op == TapeOp::min || op == TapeOp::max) && shadow == value && value > 1) --shadow;
  const int left = tape->entry_of(a);
  return {value, tape, tape->intern(op, left, tape->entry_of(b), value, shadow)};
}

Dim DimTape::apply(RealOp op, Dim a, Dim b) {
  const int64_t value = compute(op, a.value_, b.value_);
  DimTape* tape = a.tape_ ? a.tape_ : b.tape_;
  if (!tape) return value;
  const int64_t shadow = compute(op, tape->shadow_of(a), tape->shadow_of(b));
  const int left = tape->entry_of(a);
  return {value, tape, tape->intern({TapeOp::real, left, tape->entry_of(b), shadow, op}, value)};
}

bool DimTape::test_equal(Dim a, Dim b) {
  const bool equal = a.value_ == b.value_;
  DimTape* tape = a.tape_ ? a.tape_ : b.tape_;
  if (tape && !identical(a, b)) tape->guard(equal ? Relation::equal : Relation::unequal, a, b);
  return equal;
}

bool DimTape::test_less(Dim a, Dim b) {
  const bool less = a.value_ < b.value_;
  DimTape* tape = a.tape_ ? a.tape_ : b.tape_;
  if (tape && !identical(a, b)) tape->guard(less ? Relation::less : Relation::not_less, a, b);
  return less;
}

bool DimTape::test_same(Dim a, Dim b) {
  if (a.value_ != b.value_) return false;
  DimTape* tape = a.tape_ ? a.tape_ : b.tape_;
  if (!tape || identical(a, b)) return true;
  if (tape->shadow_of(a) != tape->shadow_of(b)) return false;
  const int left = tape->entry_of(a);
  const int right = tape->entry_of(b);
  if (tape->known_.contains({-1 - static_cast<int>(Relation::equal), left, right})) return true;

  // Both trial sizes may be even, and then n looks like (n + 1) / 2 * 2. So try the smallest sizes
  // and the second largest too, unless the plan has ruled them out already.
  const std::vector<int64_t> planned = tape->values_;
  const auto differ = [&](bool smallest) {
    std::vector<int64_t> symbols;
    for (size_t i = 0; i < planned.size(); ++i) {
      if (tape->entries_[i].op != TapeOp::symbol) continue;
      symbols.push_back(planned[i] <= 1 ? planned[i] : smallest ? 1 : planned[i] - 1);
    }
    return tape->replay(symbols) && tape->value(left) != tape->value(right);
  };
  const bool by_chance = differ(true) || differ(false);
  tape->values_ = planned;
  return !by_chance && a == b;
}

bool DimTape::replay(std::span<const int64_t> symbols) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (entry.op == TapeOp::symbol) values_[i] = symbols[static_cast<size_t>(entry.a)];
    if (entry.op >= TapeOp::add && !evaluate(i)) return false;
  }
  return std::ranges::all_of(guards_, [&](const Guard& guard) { return keeps(guard); });
}

std::optional<DimTape::Breach> DimTape::find_breach(bool (*counts)(const Layer*)) const {
  const auto broken = std::ranges::find_if(
      guards_, [&](const Guard& guard) { return counts(guard.layer) && !keeps(guard); });
  if (broken == guards_.end()) return std::nullopt;
  // By relation, for a size on the left of it and for one on the right.
  constexpr const char* words[][2] = {
      {"of", "of"}, {"other than", "other than"}, {"under", "over"}, {"of at least", "of at most"}};
  const bool is_right = entries_[static_cast<size_t>(broken->a)].op == TapeOp::constant;
  return Breach{broken->layer, words[static_cast<int>(broken->relation)][is_right],
                value(is_right ? broken->a : broken->b), value(is_right ? broken->b : broken->a)};
}

std::vector<int64_t> DimTape::bounds_for(bool (*counts)(const Layer*)) const {
  std::vector<int64_t> bounds;
  for (const Guard& guard : guards_) {
    if (counts(guard.layer)) bounds.insert(bounds.end(), {value(guard.a), value(guard.b)});
  }
  return bounds;
}

bool same(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return same(x, y); });
}

Dim product(std::span<const Dim> dims) {
  if (std::ranges::any_of(dims, [](Dim dim) { return dim.is(0); })) return 0;
  Dim total = 1;
  for (const Dim dim : dims) {
    if (!dim.is(1)) total = total.is(1) ? dim : total * dim;
  }
  return total;
}

std::vector<int64_t> planned_values(const Dims& dims) {
  std::vector<int64_t> values(dims.size());
  std::ranges::transform(dims, values.begin(), &Dim::planned);
  return values;
}

std::string to_string(const Dims& dims) { return "[" + join(planned_values(dims)) + "]"; }

}  // namespace hunch
