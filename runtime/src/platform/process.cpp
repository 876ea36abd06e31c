#include "platform/process.h"

#include <cstdio>

#ifdef _WIN32
#include "platform/win32.h"
// These need windows.h before them.
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#endif

namespace hunch {

#ifdef _WIN32

Utf8Process::Utf8Process(int& argc, char**& argv) : console_code_page_(GetConsoleOutputCP()) {
  SetConsoleOutputCP(CP_UTF8);
  for (std::FILE* stream : {stdout, stderr}) {
    if (_fileno(stream) >= 0) (void)_setmode(_fileno(stream), _O_BINARY);
  }

  // `argv` is in the system's code page, which has lost the letters that it lacks.
  int count = 0;
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  if (wide == nullptr) return;
  for (int i = 0; i < count; ++i) words_.push_back(win32::narrow(wide[i]));
  LocalFree(wide);
  for (std::string& word : words_) pointers_.push_back(word.data());
  pointers_.push_back(nullptr);
  argc = count;
  argv = pointers_.data();
}

Utf8Process::~Utf8Process() {
  (void)std::fflush(nullptr);
  // The console is the shell's too.
  if (console_code_page_ != 0) SetConsoleOutputCP(console_code_page_);
}

#else

Utf8Process::Utf8Process(int& /*argc*/, char**& /*argv*/) {}
Utf8Process::~Utf8Process() { (void)std::fflush(nullptr); }

#endif

}  // namespace hunch
