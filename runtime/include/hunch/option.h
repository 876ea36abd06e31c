// An option that knows whether the caller gave it.
#pragma once

#include <concepts>
#include <type_traits>

namespace hunch {

/// Makes an option that has its default value and overrides nothing.
struct NotGiven {};

/// An Option is assigned and read like a `T`. Assigning any value marks it as given, so that
/// `false` can override an asset's `true`.
template <class T>
class Option {
 public:
  constexpr Option() = default;
  constexpr Option(T value) : value(value) {}
  constexpr Option(NotGiven /*tag*/) : assigned_(false) {}

  constexpr T& operator=(T other) {
    assigned_ = true;
    return value = other;
  }
  constexpr T& operator|=(T other) { return *this = value | other; }
  constexpr T& operator&=(T other) { return *this = value & other; }
  constexpr T& operator^=(T other) { return *this = value ^ other; }
  constexpr operator T() const { return value; }
  template <std::integral Number, class = std::enable_if_t<std::is_enum_v<T>, Number>>
  constexpr explicit operator Number() const {
    return static_cast<Number>(value);
  }
  /// Whether it was assigned, or changed through `value`.
  constexpr bool given() const { return assigned_ || value != T{}; }

  T value{};

 private:
  bool assigned_ = true;
};

}  // namespace hunch
