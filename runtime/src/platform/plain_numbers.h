// A game may have set any locale, and the JSON library reads numbers through the C library's.
#pragma once

#include <string>

namespace hunch {

/// While this lives, the calling thread alone reads and writes numbers as the "C" locale does.
class PlainNumbers {
 public:
  PlainNumbers();
  PlainNumbers(const PlainNumbers&) = delete;
  PlainNumbers& operator=(const PlainNumbers&) = delete;
  ~PlainNumbers();

 private:
#ifdef _WIN32
  int previous_mode_;
  std::string previous_;
#else
  void* previous_ = nullptr;
#endif
};

}  // namespace hunch
