// Errors inside the library are exceptions; `guarded` turns them into a Result at the API.
#pragma once

#include <exception>
#include <type_traits>

#include "base/format.h"
#include "hunch/result.h"

namespace hunch {

class Failure : public std::exception {
 public:
  explicit Failure(Error error) : error_(std::move(error)) {}
  const Error& error() const { return error_; }
  const char* what() const noexcept override { return error_.message.c_str(); }

 private:
  Error error_;
};

[[noreturn]] void throw_failure(ErrorCode code, fmt::string_view pattern,
                                fmt::format_args arguments);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Args&...> pattern,
                       const Args&... args) {
  throw_failure(code, pattern, fmt::make_format_args(args...));
}

/// Throws `invalid_model` unless `condition` holds. The arguments are evaluated either way, so
/// where they are costly, write `if (...) fail(...)`.
template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> pattern, const Args&... args) {
  if (!condition) fail(ErrorCode::invalid_model, pattern, args...);
}

/// These are as `require`, but throw `unsupported`, `invalid_argument` and `bad_format`.
template <class... Args>
void require_supported(bool condition, fmt::format_string<const Args&...> pattern,
                       const Args&... args) {
  if (!condition) fail(ErrorCode::unsupported, pattern, args...);
}
template <class... Args>
void require_argument(bool condition, fmt::format_string<const Args&...> pattern,
                      const Args&... args) {
  if (!condition) fail(ErrorCode::invalid_argument, pattern, args...);
}
template <class... Args>
void require_format(bool condition, fmt::format_string<const Args&...> pattern,
                    const Args&... args) {
  if (!condition) fail(ErrorCode::bad_format, pattern, args...);
}

/// The value of `result`; throws its error.
template <class T>
T unwrap(Result<T> result) {
  if (!result) throw Failure(result.error());
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

/// Whether memory or a limit is the cause, so that other inputs or sizes are not worth a try.
inline bool lacks_room(const Error& error) {
  return error.code == ErrorCode::out_of_memory || error.code == ErrorCode::limit_exceeded;
}

/// Describes the exception being handled. Only for use inside a catch block.
Error current_error() noexcept;

template <class Body>
auto guarded(Body&& body) noexcept -> Result<decltype(body())> {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return {};
    } else {
      return body();
    }
  } catch (...) {
    return current_error();
  }
}

/// Runs `body`, and puts `subject` and ": " before the message of a Failure that leaves it.
/// `subject` is a text, or a function that makes one and is called only then.
template <class Subject, class Body>
decltype(auto) with_context(Subject&& subject, Body&& body) {
  try {
    return body();
  } catch (const Failure& failure) {
    if constexpr (std::is_invocable_v<Subject&>) {
      fail(failure.error().code, "{}: {}", subject(), failure.error().message);
    } else {
      fail(failure.error().code, "{}: {}", subject, failure.error().message);
    }
  }
}

}  // namespace hunch
