// For the `main` of a tool. The library itself never touches the process's settings.
#pragma once

#include <string>
#include <vector>

namespace hunch {

/// While this lives, the arguments are UTF-8, and so is what the standard streams show, with lines
/// that end in "\n". Only Windows needs telling.
class Utf8Process {
 public:
  Utf8Process(int& argc, char**& argv);
  Utf8Process(const Utf8Process&) = delete;
  Utf8Process& operator=(const Utf8Process&) = delete;
  ~Utf8Process();

 private:
  std::vector<std::string> words_;
  std::vector<char*> pointers_;
  [[maybe_unused]] unsigned console_code_page_ = 0;
};

}  // namespace hunch
