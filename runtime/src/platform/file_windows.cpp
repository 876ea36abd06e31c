#ifdef _WIN32

#include <cstdint>

#include "platform/file_task.h"
#include "platform/win32.h"

namespace hunch {

void FileTask::check(bool succeeded) const {
  if (!succeeded) refuse(win32::error_text(GetLastError()));
}

namespace {

using win32::Handle;

void refuse_folder(const std::wstring& path, const FileTask& task) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    task.refuse("it is a folder");
  }
}

Handle open_to_read(const FileTask& task) {
  const std::wstring path = win32::full_path(task.path);
  Handle file = win32::open_file(path, GENERIC_READ, OPEN_EXISTING);
  if (!file.is_open()) {
    const DWORD cause = GetLastError();
    refuse_folder(path, task);
    task.refuse(win32::error_text(cause));
  }
  return file;
}

// Zero for a pipe, whose size is not known.
size_t readable_size(const Handle& file, const FileTask& task) {
  const DWORD type = GetFileType(file.get());
  if (type == FILE_TYPE_PIPE) return 0;
  if (type != FILE_TYPE_DISK) task.refuse("it is a device");
  LARGE_INTEGER size{};
  task.check(GetFileSizeEx(file.get(), &size));
  if (std::cmp_greater_equal(size.QuadPart, PTRDIFF_MAX)) task.refuse("it is too large");
  task.check_size(static_cast<uint64_t>(size.QuadPart));
  return static_cast<size_t>(size.QuadPart);
}

ByteSource source_of(const std::shared_ptr<const Handle>& file, const FileTask& task) {
  return source_of(readable_size(*file, task), task, [=](std::span<std::byte> to) {
    DWORD got = 0;
    task.check(ReadFile(file->get(), to.data(), static_cast<DWORD>(to.size()), &got, nullptr) ||
               GetLastError() == ERROR_BROKEN_PIPE);
    return size_t{got};
  });
}

void write_all(const Handle& file, std::span<const std::byte> bytes, const FileTask& task) {
  write_to_end(bytes, task, [&](std::span<const std::byte> part) {
    DWORD written = 0;
    task.check(
        WriteFile(file.get(), part.data(), static_cast<DWORD>(part.size()), &written, nullptr));
    return size_t{written};
  });
}

// Renaming onto a symbolic link would replace the link, not the file that it names.
std::wstring follow_links(const std::wstring& path) {
  const Handle file = win32::open_file(path, 0, OPEN_EXISTING);
  std::wstring target = file.is_open() ? win32::final_path(file) : std::wstring();
  return target.empty() ? path : target;
}

// The result keeps its final backslash.
std::wstring folder_of(const std::wstring& path) { return path.substr(0, path.rfind(L'\\') + 1); }

std::wstring temporary_name_beside(const std::wstring& path) {
  return folder_of(path) + win32::widen(temporary_name(GetCurrentProcessId()));
}

bool is_running(DWORD process) {
  const Handle handle(OpenProcess(SYNCHRONIZE, FALSE, process));
  if (!handle.is_open()) return GetLastError() == ERROR_ACCESS_DENIED;
  return WaitForSingleObject(handle.get(), 0) == WAIT_TIMEOUT;
}

void remove_files_of_ended_processes(const std::wstring& folder) {
  for (const TemporaryFile& found : temporary_files(folder)) {
    if (is_running(found.process)) continue;
    // Sharing nothing, this fails while a process of another machine writes the file.
    const Handle deleted(CreateFileW(found.path.c_str(), DELETE, 0, nullptr, OPEN_EXISTING,
                                     FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT,
                                     nullptr));
  }
}

// Unlike FILE_FLAG_DELETE_ON_CLOSE, this can be taken back.
bool set_delete_on_close(const Handle& file, bool on) {
  FILE_DISPOSITION_INFO disposition{static_cast<BOOLEAN>(on)};
  return SetFileInformationByHandle(file.get(), FileDispositionInfo, &disposition,
                                    sizeof disposition);
}

// A mapped file cannot be replaced, but it can be renamed, and deleted when its last user ends.
bool replace_mapped(const std::wstring& source, const std::wstring& target) {
  const std::wstring aside = temporary_name_beside(target);
  if (!MoveFileExW(target.c_str(), aside.c_str(), 0)) return false;
  if (!MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_WRITE_THROUGH)) {
    MoveFileExW(aside.c_str(), target.c_str(), 0);
    return false;
  }
  win32::open_file(aside, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
  return true;
}

void move_over(const std::wstring& source, const std::wstring& target, const FileTask& task) {
  // Virus scanners and indexers hold on to a new file for a moment.
  constexpr DWORD longest_pause_ms = 256;
  for (DWORD pause_ms = 1;; pause_ms *= 2) {
    if (MoveFileExW(source.c_str(), target.c_str(),
                    MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
      return;
    }
    const DWORD cause = GetLastError();
    const bool in_use = cause == ERROR_ACCESS_DENIED || cause == ERROR_SHARING_VIOLATION ||
                        cause == ERROR_USER_MAPPED_FILE;
    if (in_use && replace_mapped(source, target)) return;
    if (!in_use || pause_ms > longest_pause_ms) task.refuse(win32::error_text(cause));
    Sleep(pause_ms);
  }
}

void replace_file(const std::wstring& target, std::span<const std::byte> bytes,
                  const FileTask& task) {
  // Version control marks the files that are not checked out so.
  const DWORD attributes = GetFileAttributesW(target.c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_READONLY) != 0) {
    task.refuse("it is read-only");
  }
  remove_files_of_ended_processes(folder_of(target));
  while (true) {
    const std::wstring temporary = temporary_name_beside(target);
    Handle file = win32::open_file(temporary, GENERIC_WRITE | DELETE, CREATE_NEW);
    if (!file.is_open() && GetLastError() == ERROR_FILE_EXISTS) continue;
    task.check(file.is_open());
    try {
      // The system closes the file, and so deletes it, if the process is killed meanwhile.
      const bool is_marked = set_delete_on_close(file, true);
      write_all(file, bytes, task);
      task.check(FlushFileBuffers(file.get()));
      task.check(!is_marked || set_delete_on_close(file, false));
      task.check(file.close());
      move_over(temporary, target, task);
      return;
    } catch (...) {
      file.close();
      DeleteFileW(temporary.c_str());
      throw;
    }
  }
}

}  // namespace

ByteSource open_source(std::string_view path, const Limits& limits) {
  const FileTask task("read", path, limits);
  return source_of(std::make_shared<const Handle>(open_to_read(task)), task);
}

SharedBytes map_file(std::string_view path, const Limits& limits) {
  const FileTask task("read", path, limits);
  const auto file = std::make_shared<const Handle>(open_to_read(task));
  const size_t size = readable_size(*file, task);
  // Empty files and pipes cannot be mapped, nor can any file on some file systems.
  const Handle mapping(CreateFileMappingW(file->get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* start = size != 0 && mapping.is_open()
                    ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size)
                    : nullptr;
  if (start == nullptr) return read_more(source_of(file, task));
  // The handle outlasts the view, since closing it is what deletes a file that was replaced.
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [file](void* view) { UnmapViewOfFile(view); })};
}

void write_file_atomically(std::string_view path, std::span<const std::byte> bytes) {
  const FileTask task("write", path);
  const std::wstring full = win32::full_path(path);
  if (full.starts_with(LR"(\\.\)")) {  // NUL, the console, a pipe
    const Handle device = win32::open_file(full, GENERIC_WRITE, OPEN_EXISTING);
    task.check(device.is_open());
    write_all(device, bytes, task);
    return;
  }
  refuse_folder(full, task);
  replace_file(follow_links(full), bytes, task);
}

void remove_abandoned_files(std::string_view path) {
  remove_files_of_ended_processes(folder_of(follow_links(win32::full_path(path))));
}

}  // namespace hunch

#endif
