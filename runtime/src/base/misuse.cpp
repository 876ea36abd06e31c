#include "base/misuse.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/failure.h"

namespace hunch {
namespace {

std::atomic<FailureHandler> failure_handler = nullptr;
thread_local int throwing_scopes = 0;

/// Whether `message` was written lately, as one that comes in every frame is.
bool is_repeated(const std::string& message) {
  static std::array<std::atomic<size_t>, 64> written;
  static std::atomic<size_t> next = 0;
  const size_t hash = std::hash<std::string>()(message);
  if (std::find(written.begin(), written.end(), hash) != written.end()) return true;
  written[next++ % written.size()] = hash;
  return false;
}

void tell_handler(const Error& error, bool fatal) {
  if (const FailureHandler handler = failure_handler.load()) return handler(error, fatal);
  if (!fatal && is_repeated(error.message)) return;
  std::fprintf(stderr, "hunch: %s%s\n",
               fatal ? "" : "an error was passed over: ", error.message.c_str());
}

}  // namespace

MisuseThrows::MisuseThrows() { ++throwing_scopes; }
MisuseThrows::~MisuseThrows() { --throwing_scopes; }

FailureHandler set_failure_handler(FailureHandler handler) {
  return failure_handler.exchange(handler);
}

void report_misuse(const Error& error) {
  if (throwing_scopes > 0) throw Failure(error);
  tell_handler(error, false);
}

void detail::exit_with(const Error& error) {
  if (throwing_scopes > 0) throw Failure(error);
  tell_handler(error, true);
  // No destructor runs, since other threads may still use what it would destroy.
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

void detail::report_unseen(const Error& error) noexcept { tell_handler(error, false); }

}  // namespace hunch
