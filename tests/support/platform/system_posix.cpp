#ifndef _WIN32

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/format.h"
#include "support/platform/system.h"

namespace hunch::test {
namespace {

std::string shell_word(const std::string& word) {
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? "'\\''" : std::string(1, c);
  return result + "'";
}

}  // namespace

int run_program(const std::vector<std::string>& command, const std::string& folder,
                const std::string& out, const std::string& err) {
  const std::string line = text("cd {} || exit 127; exec {} >{} 2>{}", shell_word(folder),
                                join(command, " ", shell_word), shell_word(out), shell_word(err));
  // NOLINTNEXTLINE(bugprone-command-processor): a shell is how users run it
  const int status = std::system(line.c_str());
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void set_environment(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

void* reserve_pages(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

bool unlock_pages(void* start, size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}

void release_pages(void* start, size_t bytes) { munmap(start, bytes); }

}  // namespace hunch::test

#endif
