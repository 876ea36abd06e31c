#include "platform/plain_numbers.h"

#include <clocale>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace hunch {

#ifdef _WIN32

// MinGW's old C library has no locale for each thread, and the process's is not ours to change.
// Its decimal points are single bytes, which the JSON library copes with.
PlainNumbers::PlainNumbers() : previous_mode_(_configthreadlocale(_ENABLE_PER_THREAD_LOCALE)) {
  if (previous_mode_ == -1) return;
  previous_ = std::setlocale(LC_NUMERIC, nullptr);
  (void)std::setlocale(LC_NUMERIC, "C");
}

PlainNumbers::~PlainNumbers() {
  if (previous_mode_ == -1) return;
  (void)std::setlocale(LC_NUMERIC, previous_.c_str());
  _configthreadlocale(previous_mode_);
}

#else

PlainNumbers::PlainNumbers() {
  if (locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr)) previous_ = uselocale(plain);
}

PlainNumbers::~PlainNumbers() {
  if (previous_ != nullptr) freelocale(uselocale(static_cast<locale_t>(previous_)));
}

#endif

}  // namespace hunch
