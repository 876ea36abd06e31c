// What happens to an error that the program has no Result for, or passed over.
#pragma once

#include "hunch/result.h"

namespace hunch {

/// While one lives, `detail::exit_with` throws a Failure on this thread. It is for calls into the
/// game's code whose errors can be returned, such as a custom layer's kernel.
class MisuseThrows {
 public:
  MisuseThrows();
  MisuseThrows(const MisuseThrows&) = delete;
  MisuseThrows& operator=(const MisuseThrows&) = delete;
  ~MisuseThrows();
};

}  // namespace hunch
