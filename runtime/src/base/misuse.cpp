#include "base/misuse.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/failure.h"

namespace hunch {
namespace {

std::atomic<FailureHandler> failure_handler = nullptr;
thread_local int throwing_scopes = 0;

void tell_handler(const Error& error, bool fatal) {
  if (const FailureHandler handler = failure_handler.load()) return handler(error, fatal);
  std::fprintf(stderr, "hunch: %s%s\n",
               fatal ? "" : "an error was passed over: ", error.message.c_str());
}

/// Runs no destructors, since other threads may still use what they would destroy.
[[noreturn]] void end_process(const Error& error) {
  tell_handler(error, true);
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

MisuseThrows::MisuseThrows() { ++throwing_scopes; }
MisuseThrows::~MisuseThrows() { --throwing_scopes; }

FailureHandler set_failure_handler(FailureHandler handler) {
  return failure_handler.exchange(handler);
}

void detail::exit_with(const Error& error) {
  if (throwing_scopes > 0) throw Failure(error);
  end_process(error);
}

void detail::report_unseen(const Error& error, bool fatal) noexcept {
  if (fatal) end_process(error);
  tell_handler(error, false);
}

}  // namespace hunch
