// What every function of the C API does with its arguments and its errors.
#pragma once

#include <utility>

#include "hunch/hunch.h"
#include "hunch/tensor.h"
#include "internal.h"

namespace hunch::capi {

/// Keeps the message of the exception being handled for this thread, and returns its status.
hunch_status report_current_error(const char* function) noexcept;

template <class Body>
hunch_status call(const char* function, const Body& body) noexcept {
  try {
    body();
    return HUNCH_OK;
  } catch (...) {
    return report_current_error(function);
  }
}

[[noreturn]] void refuse_null(const char* name);

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

/// Where a result goes. It is zero if the call fails from here on.
template <class T>
T& result(T* pointer, const char* name) {
  return *required(pointer, name) = T{};
}

/// A `call` whose result is what `body` returns. The result is zero if the call fails.
template <class T, class Body>
hunch_status call(const char* function, T* pointer, const char* name, const Body& body) noexcept {
  return call(function, [&] {
    T& place = result(pointer, name);
    place = body();
  });
}

template <class T>
std::span<T> array(T* items, size_t count, const char* name) {
  return {count > 0 ? required(items, name) : items, count};
}

inline std::span<const std::byte> bytes_at(const void* data, size_t bytes, const char* name) {
  return array(static_cast<const std::byte*>(data), bytes, name);
}
inline std::span<std::byte> bytes_at(void* data, size_t bytes, const char* name) {
  return array(static_cast<std::byte*>(data), bytes, name);
}

inline const char* or_empty(const char* text) { return text != nullptr ? text : ""; }

/// Throws unless `index` is below `count`.
void check_index(size_t index, size_t count);

template <class Enum>
Enum to_enum(int32_t value, Enum last, const char* name) {
  require_argument(value >= 0 && value <= static_cast<int32_t>(last), "{} is not a {}", value,
                   name);
  return static_cast<Enum>(value);
}

template <class T>
constexpr T not_given = static_cast<T>(HUNCH_NOT_GIVEN);

template <class T>
bool was_given(T field) {
  return field != not_given<T>;
}

/// Gives the size of `ours`, and copies it unless `buffer` is null.
void write_bytes(std::span<const std::byte> ours, const char* what, void* buffer, size_t capacity,
                 size_t* bytes);

/// Copies as much of our struct as the caller's has room for, and zeroes what it has beyond.
void write_struct(void* theirs, size_t their_size, const void* ours, size_t our_size,
                  const char* name);
/// The reverse. `ours` holds the defaults, which stay where the caller's struct is shorter.
void read_struct(const void* theirs, size_t their_size, void* ours, size_t our_size);

template <class T>
void write_struct(T* theirs, size_t size, const T& ours, const char* name) {
  write_struct(theirs, size, &ours, sizeof ours, name);
}

template <class Options>
hunch_status init_options(const char* function, Options* options, size_t size, Options defaults) {
  defaults.size = size;
  return call(function, [&] { write_struct(options, size, defaults, "options"); });
}

template <class Options>
Options read_options(const Options* given, Options defaults) {
  if (given != nullptr) read_struct(given, given->size, &defaults, sizeof defaults);
  return defaults;
}

/// Writes a C string into `room`. A text that is too long ends in "...", between two characters.
void write_text(std::span<char> room, std::string_view text);

/// A null pointer gives the default limits.
Limits to_limits(const hunch_limits* given);
Shape to_shape(const int64_t* extents, int32_t rank);
TensorView to_view(const hunch_view* view, const char* name);
hunch_view from_view(const TensorView& view);

}  // namespace hunch::capi
