// How every call in Hunch reports failure. No exception crosses the API.
//
//   auto model = hunch::Model::load("policy.hunch");
//   if (!model) std::puts(model.error().message.c_str());
//
// A program that cannot go on without the value writes `hunch::or_exit(hunch::Model::load(path))`.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "hunch/xlib_names.h"

namespace hunch {

enum class ErrorCode {
  invalid_argument = 1,  // the caller passed a wrong name, shape, type or value
  invalid_state = 2,     // the call is not allowed now, such as reading an output before a run
  io = 3,                // a file could not be read or written
  bad_format = 4,        // a file is damaged, or is not what it should be
  invalid_model = 5,     // a graph breaks the rules of one of its layers
  unsupported = 6,       // valid, but Hunch cannot do it
  out_of_memory = 7,     // the allocator or the device has no more
  limit_exceeded = 8,    // past one of the Limits, or a capacity; the message says which
  internal = 9,          // a bug in Hunch
  device = 10,           // the GPU or its driver failed
};

struct Error {
  ErrorCode code = ErrorCode::internal;
  std::string message;  // UTF-8; names the file, the layer, what was expected and what was found
};

/// Is called when the program overlooks an error: it uses the value of a failed Result, only
/// compares one, or reads a tensor as another type. If `fatal`, there is no value to go on with,
/// and the process exits with status 1 when the handler returns. It may be called on any thread,
/// and must not throw.
using FailureHandler = void (*)(const Error& error, bool fatal);

/// Sets the handler for the whole process, and returns the one before. Null, the default, writes
/// the cause to stderr, and does not write it again if it repeats.
FailureHandler set_failure_handler(FailureHandler handler);

namespace detail {

[[noreturn]] void exit_with(const Error& error);
void report_unseen(const Error& error) noexcept;

/// A Result's error, which reports itself if it was compared and then never looked at.
class WatchedError {
 public:
  WatchedError() = default;
  explicit WatchedError(Error error) : error_(std::move(error)) {}
  WatchedError(const WatchedError& other) : error_(other.look()) {}
  WatchedError(WatchedError&& other) noexcept : error_(std::move(other.error_)) { other.look(); }
  WatchedError& operator=(WatchedError other) noexcept {
    report();
    error_ = std::move(other.error_);
    state_ = State::fresh;
    return *this;
  }
  ~WatchedError() { report(); }

  const Error& look() const {
    set(State::seen);
    return error_;
  }
  void compare() const {
    if (state_ == State::fresh) set(State::compared);
  }

 private:
  enum class State : char { fresh, seen, compared };

  // Threads may share a const Result.
  void set(State state) const { state_.store(state, std::memory_order_relaxed); }
  void report() const {
    if (state_.load(std::memory_order_relaxed) == State::compared) report_unseen(error_);
  }

  Error error_;
  mutable std::atomic<State> state_ = State::fresh;
};

}  // namespace detail

/// A value or an error. Test it before you use the value: `*` and `->` on an error do as `or_exit`
/// does. Success never allocates.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const {
    if (!value_) error_.look();
    return value_.has_value();
  }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return error_.look(); }

  T& operator*() & { return *operator->(); }
  const T& operator*() const& { return *operator->(); }
  T operator*() && { return std::move(*operator->()); }
  T* operator->() { return const_cast<T*>(std::as_const(*this).operator->()); }
  const T* operator->() const {
    if (!value_) detail::exit_with(error());
    return &*value_;
  }

  /// Compares the value, and is false for an error. Unless the program also tests this Result, the
  /// error then goes to the failure handler.
  template <class U>
  bool operator==(const U& other) const {
    if (!value_) error_.compare();
    return value_ && *value_ == other;
  }
  /// An error is never equal, so `while (worker.step(2ms) != Progress::done)` would not end after
  /// one. Test the Result and compare its value, or loop on `== Progress::running`.
  template <class U>
  friend bool operator!=(const Result& result, const U& other) = delete;
  template <class U>
  friend bool operator!=(const U& other, const Result& result) = delete;

 private:
  std::optional<T> value_;
  detail::WatchedError error_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return !error_.has_value(); }
  explicit operator bool() const { return ok(); }
  const Error& error() const {
    static const Error none;
    return error_ ? *error_ : none;
  }

 private:
  std::optional<Error> error_;
};

using Status = Result<void>;

/// `or_exit(result)` is the value. On an error it gives the cause to the failure handler, and exits
/// with status 1. It is an object, so that it never competes with a function of the program's.
inline constexpr struct OrExit {
  template <class T>
  T operator()(Result<T> result) const {
    if (!result) detail::exit_with(result.error());
    if constexpr (!std::is_void_v<T>) return *std::move(result);
  }
} or_exit;

}  // namespace hunch
