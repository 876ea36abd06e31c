#include "process.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "base/failure.h"

namespace hunch::bench {
namespace {

/// What a child writes to the pipe that it gets. If it returns false, that is an error's message.
std::string run_child(const std::function<bool(int pipe)>& child) {
  std::fflush(nullptr);
  int ends[2];
  const pid_t id = pipe(ends) == 0 ? fork() : -1;
  if (id < 0) fail(ErrorCode::io, "no process could be started: {}", std::strerror(errno));
  if (id == 0) _exit(child(ends[1]) ? 0 : 1);
  close(ends[1]);
  std::string output;
  char block[4096];
  for (ssize_t size = 0; (size = read(ends[0], block, sizeof block)) > 0;) {
    output.append(block, static_cast<size_t>(size));
  }
  close(ends[0]);
  int status = 0;
  waitpid(id, &status, 0);
  if (WIFSIGNALED(status)) fail(ErrorCode::internal, "{}", strsignal(WTERMSIG(status)));
  if (status != 0) fail(ErrorCode::internal, "{}", output);
  return output;
}

bool send_all(int pipe, const void* data, size_t size) {
  return write(pipe, data, size) == static_cast<ssize_t>(size);
}

double status_megabytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) * 1024 / 1e6;
  }
  fail(ErrorCode::io, "/proc/self/status has no {}", field);
}

}  // namespace

std::string output_of(const std::vector<std::string>& command) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const std::string complaint = command[0] + " could not be started";
  return run_child([&](int pipe) {
    dup2(pipe, STDOUT_FILENO);
    execv(arguments[0], arguments.data());
    send_all(pipe, complaint.data(), complaint.size());
    return false;
  });
}

std::vector<double> in_own_process(const std::function<std::vector<double>()>& measure) {
  const std::string bytes = run_child([&](int pipe) {
    const rlimit seconds{30, 31};
    setrlimit(RLIMIT_CPU, &seconds);
    std::vector<double> numbers;
    const Status status = guarded([&] { numbers = measure(); });
    if (status) return send_all(pipe, numbers.data(), numbers.size() * sizeof(double));
    send_all(pipe, status.error().message.data(), status.error().message.size());
    return false;
  });
  std::vector<double> numbers(bytes.size() / sizeof(double));
  bytes.copy(reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(double));
  return numbers;
}

MemoryWatch::MemoryWatch() {
  malloc_trim(0);  // or memory that the heap has kept would be had for nothing
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    fail(ErrorCode::io, "the peak of memory cannot be reset through /proc/self/clear_refs");
  }
  start_ = status_megabytes("VmRSS:");
}

double MemoryWatch::megabytes() const { return status_megabytes("VmRSS:") - start_; }
double MemoryWatch::peak_megabytes() const { return status_megabytes("VmHWM:") - start_; }

}  // namespace hunch::bench
