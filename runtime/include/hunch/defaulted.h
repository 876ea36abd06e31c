// An option that knows whether the caller set it.
#pragma once

#include <concepts>
#include <type_traits>

namespace hunch {

/// Is assigned and read like a T. Assigning any value, also the default, gives it.
template <class T, T Default>
class Defaulted {
 public:
  constexpr Defaulted() = default;
  constexpr Defaulted(T value) : value_(value), given_(true) {}

  constexpr operator T() const { return value_; }
  /// An enumerator can be cast to its number.
  template <std::integral Number>
  requires std::is_enum_v<T>
  constexpr explicit operator Number() const { return static_cast<Number>(value_); }
  constexpr bool given() const { return given_; }

 private:
  T value_ = Default;
  bool given_ = false;
};

}  // namespace hunch
