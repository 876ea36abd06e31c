#pragma once

#include <sys/types.h>

#include <functional>

#include "../cli/sandbox.h"

namespace hunch::test {

/// A child process that runs in a sandbox, and writes all that it prints to "log" there. It is
/// killed with this object.
class Process {
 public:
  /// The child calls `set_up` before it becomes the program `words[0]`.
  Process(const Sandbox& sandbox, Words words, const std::function<void()>& set_up = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  /// Until it ends, or stops while it is traced. Returns what `waitpid` says.
  int wait();

 private:
  pid_t id_ = -1;
};

}  // namespace hunch::test
