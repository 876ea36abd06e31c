#include "process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace hunch::test {

Process::Process(const Sandbox& sandbox, Words words, const std::function<void()>& set_up) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const int log = open(sandbox.path("log").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  REQUIRE(log >= 0);
  id_ = fork();
  if (id_ == 0) {
    if (chdir(sandbox.path("").c_str()) == 0 && dup2(log, 1) >= 0 && dup2(log, 2) >= 0) {
      if (set_up) set_up();
      execv(arguments[0], arguments.data());
    }
    _exit(127);
  }
  close(log);
  REQUIRE(id_ > 0);
}

Process::~Process() {
  if (id_ > 0) kill(id_, SIGKILL);
  while (id_ > 0) wait();
}

int Process::wait() {
  int status = -1;
  if (waitpid(id_, &status, 0) < 0 || !WIFSTOPPED(status)) id_ = -1;
  return status;
}

}  // namespace hunch::test
