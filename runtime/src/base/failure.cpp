#include "base/failure.h"

#include <new>
#include <stdexcept>

#include "base/text.h"

namespace hunch {

void throw_failure(ErrorCode code, fmt::string_view pattern, fmt::format_args arguments) {
  throw Failure({code, format_arguments(pattern, arguments)});
}

Error current_error() noexcept {
  // The outer block catches a failure to allocate the message itself. "out of memory" fits in a
  // string's own storage.
  try {
    try {
      throw;
    } catch (const Failure& failure) {
      // Messages quote names from files, and end up in a game's log or on a terminal.
      return {failure.error().code, printable_lines(failure.error().message)};
    } catch (const std::bad_alloc&) {
      return {ErrorCode::out_of_memory, "out of memory"};
    } catch (const std::length_error&) {
      return {ErrorCode::out_of_memory, "out of memory"};
    } catch (const std::exception& exception) {
      return {ErrorCode::internal, "internal error: " + printable_lines(exception.what())};
    } catch (...) {
      return {ErrorCode::internal, "unknown error"};
    }
  } catch (...) {
    return {ErrorCode::out_of_memory, "out of memory"};
  }
}

}  // namespace hunch
