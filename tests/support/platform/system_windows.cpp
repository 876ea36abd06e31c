#ifdef _WIN32

#include <cstdlib>

#include "base/format.h"
#include "platform/win32.h"
#include "support/platform/system.h"

namespace hunch::test {
namespace {

// Backslashes are special only before a quote.
std::string command_line_word(const std::string& word) {
  std::string result = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') result.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    result += c;
  }
  return result.append(backslashes, '\\') + '"';
}

win32::Handle inherited_output(const std::string& path) {
  win32::Handle file = win32::open_file(win32::full_path(path), GENERIC_WRITE, CREATE_ALWAYS);
  SetHandleInformation(file.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  return file;
}

}  // namespace

int run_program(const std::vector<std::string>& command, const std::string& folder,
                const std::string& out, const std::string& err) {
  const win32::Handle out_file = inherited_output(out);
  const win32::Handle err_file = inherited_output(err);
  STARTUPINFOW startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdOutput = out_file.get(),
                       .hStdError = err_file.get()};
  std::wstring line = win32::widen(join(command, " ", command_line_word));
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(win32::full_path(command[0]).c_str(), line.data(), nullptr, nullptr, TRUE, 0,
                      nullptr, win32::full_path(folder).c_str(), &startup, &started)) {
    return 127;
  }
  const win32::Handle process(started.hProcess);
  const win32::Handle thread(started.hThread);
  WaitForSingleObject(process.get(), INFINITE);
  DWORD status = 127;
  GetExitCodeProcess(process.get(), &status);
  return status > 255 ? 255 : static_cast<int>(status);
}

void set_environment(const std::string& name, const std::string& value) {
  _wputenv_s(win32::widen(name).c_str(), win32::widen(value).c_str());
}

size_t page_size() { return 4096; }

void* reserve_pages(size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

bool unlock_pages(void* start, size_t bytes) {
  return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

void release_pages(void* start, size_t /*bytes*/) { VirtualFree(start, 0, MEM_RELEASE); }

}  // namespace hunch::test

#endif
