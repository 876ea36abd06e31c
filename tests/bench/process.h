// Work in a child process, which has its own heap and its own peak of memory.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace hunch::bench {

/// Runs a program, and returns its standard output. Throws if it fails.
std::string output_of(const std::vector<std::string>& command);

/// Runs `measure` in a copy of this process, which must have one thread, and passes on what it
/// returns or throws. The copy is ended after 30 seconds of processor time.
std::vector<double> in_own_process(const std::function<std::vector<double>()>& measure);

/// How far the process's resident memory rises above what it is when this is made.
class MemoryWatch {
 public:
  MemoryWatch();
  double megabytes() const;
  double peak_megabytes() const;

 private:
  double start_;
};

}  // namespace hunch::bench
