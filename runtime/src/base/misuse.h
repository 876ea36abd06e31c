// What happens to an error that the program has no Result for, or passed over.
#pragma once

#include "hunch/result.h"

namespace hunch {

/// Tells the failure handler of a mistake after which the program can go on.
void report_misuse(const Error& error);

/// While one lives, `report_misuse` and `detail::exit_with` throw a Failure on this thread. It is
/// for calls into the game's code whose errors can be returned, such as a custom layer's kernel.
class MisuseThrows {
 public:
  MisuseThrows();
  MisuseThrows(const MisuseThrows&) = delete;
  MisuseThrows& operator=(const MisuseThrows&) = delete;
  ~MisuseThrows();
};

}  // namespace hunch
