#ifndef _WIN32

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/failure.h"
#include "platform/file.h"
#include "tensor/aligned_memory.h"

namespace hunch {
namespace {

// Some systems refuse a single read or write of 2 GB.
constexpr size_t max_transfer = size_t{1} << 30;

// What is being done to which file, for messages.
struct Task {
  const char* verb;
  std::string path;

  Task(const char* verb, std::string_view path) : verb(verb), path(path) {
    if (path.empty()) fail(ErrorCode::io, "cannot {} a file: the path is empty", verb);
    if (path.find('\0') != std::string_view::npos) {
      fail(ErrorCode::io, "cannot {} '{}': the path holds a null byte", verb, this->path.c_str());
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorCode::io, "cannot {} '{}': {}", verb, path, cause);
  }
  void check(bool succeeded) const {
    if (!succeeded) refuse(std::generic_category().message(errno));
  }
};

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

class File {
 public:
  File(const std::string& path, int flags)
      : handle_(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); })) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (is_open()) ::close(handle_);
  }

  bool is_open() const { return handle_ >= 0; }
  int handle() const { return handle_; }
  // Network file systems may report a failed write only here.
  bool close() { return ::close(std::exchange(handle_, -1)) == 0 || errno == EINTR; }

 private:
  int handle_;
};

// Zero for a pipe, whose size is not known.
size_t readable_size(const File& file, const Task& task) {
  task.check(file.is_open());
  struct stat status {};
  task.check(::fstat(file.handle(), &status) == 0);
  if (S_ISDIR(status.st_mode)) task.refuse("it is a folder");
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) task.refuse("it is a device");
  if (std::cmp_greater_equal(status.st_size, PTRDIFF_MAX)) task.refuse("it is too large");
  return S_ISREG(status.st_mode) ? static_cast<size_t>(status.st_size) : 0;
}

SharedBytes read_all(const File& file, size_t expected, const Task& task) {
  // The spare byte lets the read that finds the end happen without growing.
  size_t capacity = std::max<size_t>(expected + 1, 4096);
  std::shared_ptr<std::byte> memory = allocate_aligned(capacity);
  size_t size = 0;
  while (true) {
    if (size == capacity) {
      capacity *= 2;
      std::shared_ptr<std::byte> larger = allocate_aligned(capacity);
      std::copy_n(memory.get(), size, larger.get());
      memory = std::move(larger);
    }
    const ssize_t got = uninterrupted([&] {
      return ::read(file.handle(), memory.get() + size, std::min(capacity - size, max_transfer));
    });
    task.check(got >= 0);
    if (got == 0) return {{memory.get(), size}, memory};
    size += static_cast<size_t>(got);
  }
}

void write_all(const File& file, std::span<const std::byte> bytes, const Task& task) {
  while (!bytes.empty()) {
    const ssize_t written = uninterrupted(
        [&] { return ::write(file.handle(), bytes.data(), std::min(bytes.size(), max_transfer)); });
    task.check(written >= 0);
    if (written == 0) task.refuse("the device takes no more bytes");
    bytes = bytes.subspan(static_cast<size_t>(written));
  }
}

// With its final slash; empty for a bare name.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Renaming onto a symbolic link would replace the link, not the file that it names.
std::string follow_links(const Task& task) {
  constexpr int max_links = 40;
  std::string path = task.path;
  for (int i = 0; i < max_links; ++i) {
    std::array<char, 4096> buffer{};
    const ssize_t length = ::readlink(path.c_str(), buffer.data(), buffer.size());
    if (length <= 0) return path;
    const std::string target(buffer.data(), static_cast<size_t>(length));
    path = target[0] == '/' ? target : folder_of(path).append(target);
  }
  task.refuse("too many levels of symbolic links");
}

void replace_file(const Task& task, std::span<const std::byte> bytes, const struct stat* old) {
  const std::string target = follow_links(task);
  const std::string folder = folder_of(target);
  for (unsigned attempt = 0;; ++attempt) {
    const std::string temporary = text("{}.hunch-{}-{}.tmp", folder, ::getpid(), attempt);
    File file(temporary, O_WRONLY | O_CREAT | O_EXCL);
    if (!file.is_open() && errno == EEXIST) continue;
    task.check(file.is_open());
    try {
      // Not every file system has permissions, so failing to carry them over is no error.
      if (old != nullptr) ::fchmod(file.handle(), old->st_mode & 0777);
      write_all(file, bytes, task);
      task.check(uninterrupted([&] { return ::fsync(file.handle()); }) == 0 || errno == EINVAL);
      task.check(file.close());
      task.check(std::rename(temporary.c_str(), target.c_str()) == 0);
    } catch (...) {
      ::unlink(temporary.c_str());
      throw;
    }
    // Makes the rename last through a power cut. Either way the target is whole.
    const File directory(folder + ".", O_RDONLY | O_DIRECTORY);
    if (directory.is_open()) ::fsync(directory.handle());
    return;
  }
}

}  // namespace

SharedBytes read_file(std::string_view path) {
  const Task task("read", path);
  const File file(task.path, O_RDONLY);
  const size_t size = readable_size(file, task);
  return read_all(file, size, task);
}

SharedBytes map_file(std::string_view path) {
  const Task task("read", path);
  const File file(task.path, O_RDONLY);
  const size_t size = readable_size(file, task);
  // Empty files and pipes cannot be mapped, nor can any file on some file systems.
  void* start =
      size == 0 ? MAP_FAILED : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.handle(), 0);
  if (start == MAP_FAILED) return read_all(file, size, task);
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { ::munmap(mapping, size); })};
}

void write_file_atomically(std::string_view path, std::span<const std::byte> bytes) {
  const Task task("write", path);
  struct stat status {};
  const bool exists = ::stat(task.path.c_str(), &status) == 0;
  if (!exists || S_ISREG(status.st_mode)) {
    replace_file(task, bytes, exists ? &status : nullptr);
    return;
  }
  if (S_ISDIR(status.st_mode)) task.refuse("it is a folder");
  File file(task.path, O_WRONLY);
  task.check(file.is_open());
  write_all(file, bytes, task);
  task.check(file.close());
}

}  // namespace hunch

#endif
