// How every call in Hunch reports failure. No exception crosses the API.
//
//   auto model = hunch::Model::load("policy.hunch");
//   if (!model) std::puts(model.error().message.c_str());
#pragma once

#include <optional>
#include <string>
#include <utility>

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

/// A value or an error. Test it before you use either. Success never allocates.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return error_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T operator*() && { return std::move(*value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

  /// False for an error, so that `worker.step(2ms) == Progress::done` reads as it should.
  template <class U>
  bool operator==(const U& other) const {
    return ok() && *value_ == other;
  }

 private:
  std::optional<T> value_;
  Error error_;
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

}  // namespace hunch
