#ifndef _WIN32

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "platform/file_task.h"

namespace hunch {

void FileTask::check(bool succeeded) const {
  if (!succeeded) refuse(std::generic_category().message(errno));
}

namespace {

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
  // Network file systems may report a failed write only on closing. A copy of the handle is closed,
  // so that its lock stays.
  bool flush() const {
    const int copy = ::fcntl(handle_, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && (::close(copy) == 0 || errno == EINTR);
  }

 private:
  int handle_;
};

// Zero for a pipe, whose size is not known.
size_t readable_size(const File& file, const FileTask& task) {
  task.check(file.is_open());
  struct stat status {};
  task.check(::fstat(file.handle(), &status) == 0);
  if (S_ISDIR(status.st_mode)) task.refuse("it is a folder");
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) task.refuse("it is a device");
  if (std::cmp_greater_equal(status.st_size, PTRDIFF_MAX)) task.refuse("it is too large");
  const size_t size = S_ISREG(status.st_mode) ? static_cast<size_t>(status.st_size) : 0;
  task.check_size(size);
  return size;
}

ByteSource source_of(const std::shared_ptr<const File>& file, const FileTask& task) {
  return source_of(readable_size(*file, task), task, [=](std::span<std::byte> to) {
    const ssize_t got = uninterrupted([&] { return ::read(file->handle(), to.data(), to.size()); });
    task.check(got >= 0);
    return static_cast<size_t>(got);
  });
}

void write_all(const File& file, std::span<const std::byte> bytes, const FileTask& task) {
  write_to_end(bytes, task, [&](std::span<const std::byte> part) {
    const ssize_t written =
        uninterrupted([&] { return ::write(file.handle(), part.data(), part.size()); });
    task.check(written >= 0);
    return static_cast<size_t>(written);
  });
}

// The result keeps its final slash, and is empty for a bare name.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Renaming onto a symbolic link would replace the link, not the file that it names.
std::string follow_links(const FileTask& task) {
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

// A writer locks its unfinished file, and the system drops that lock however the process ends.
void remove_unlocked_files(const std::string& folder) {
  for (const TemporaryFile& found : temporary_files(folder + ".")) {
    const File file(found.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.is_open() && ::flock(file.handle(), LOCK_SH | LOCK_NB) == 0) {
      ::unlink(found.path.c_str());
    }
  }
}

class Replacement {
 public:
  Replacement(const FileTask& task, std::span<const std::byte> bytes, const struct stat* old)
      : task_(task), bytes_(bytes), old_(old) {}

  void run() const {
    remove_unlocked_files(folder_);
    if (!through_unnamed_file()) through_named_file();
    // Makes the rename last through a power cut. Either way the target is whole.
    const File directory(folder_ + ".", O_RDONLY | O_DIRECTORY);
    if (directory.is_open()) ::fsync(directory.handle());
  }

 private:
  // Linux frees a file that has no name yet when the process ends. False where it cannot make one,
  // or cannot name it.
  bool through_unnamed_file() const {
#ifdef O_TMPFILE
    const File file(folder_ + ".", O_WRONLY | O_TMPFILE);
    if (!file.is_open()) return false;
    lock(file);
    fill(file);
    const std::string self = text("/proc/self/fd/{}", file.handle());
    const auto link_as = [&](const std::string& name) {
      return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (old_ == nullptr && link_as(target_)) return true;
    const std::string temporary = next_name();
    if (!link_as(temporary)) return false;
    finish(temporary, [] {});
    return true;
#else
    return false;
#endif
  }

  void through_named_file() const {
    while (true) {
      const std::string temporary = next_name();
      const File file(temporary, O_WRONLY | O_CREAT | O_EXCL);
      if (!file.is_open() && errno == EEXIST) continue;
      task_.check(file.is_open());
      lock(file);
      // Another writer has taken the file for abandoned if it looked before the lock.
      if (::access(temporary.c_str(), F_OK) != 0 && errno == ENOENT) continue;
      return finish(temporary, [&] { fill(file); });
    }
  }

  std::string next_name() const {
    return folder_ + temporary_name(static_cast<uint32_t>(::getpid()));
  }

  // On a file system without locks, `remove_unlocked_files` gets none either.
  static void lock(const File& file) {
    uninterrupted([&] { return ::flock(file.handle(), LOCK_EX); });
  }

  void fill(const File& file) const {
    // Not every file system has permissions, so failing to carry them over is no error.
    if (old_ != nullptr) ::fchmod(file.handle(), old_->st_mode & 0777);
    write_all(file, bytes_, task_);
    task_.check(uninterrupted([&] { return ::fsync(file.handle()); }) == 0 || errno == EINVAL);
    task_.check(file.flush());
  }

  template <class Prepare>
  void finish(const std::string& temporary, Prepare prepare) const {
    try {
      prepare();
      task_.check(std::rename(temporary.c_str(), target_.c_str()) == 0);
    } catch (...) {
      ::unlink(temporary.c_str());
      throw;
    }
  }

  const FileTask& task_;
  std::span<const std::byte> bytes_;
  const struct stat* old_;
  std::string target_ = follow_links(task_);
  std::string folder_ = folder_of(target_);
};

}  // namespace

ByteSource open_source(std::string_view path, const Limits& limits) {
  const FileTask task("read", path, limits);
  return source_of(std::make_shared<const File>(task.path, O_RDONLY), task);
}

SharedBytes map_file(std::string_view path, const Limits& limits) {
  const FileTask task("read", path, limits);
  const auto file = std::make_shared<const File>(task.path, O_RDONLY);
  const size_t size = readable_size(*file, task);
  // Empty files and pipes cannot be mapped, nor can any file on some file systems.
  void* start =
      size == 0 ? MAP_FAILED : ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->handle(), 0);
  if (start == MAP_FAILED) return read_more(source_of(file, task));
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { ::munmap(mapping, size); })};
}

void write_file_atomically(std::string_view path, std::span<const std::byte> bytes) {
  const FileTask task("write", path);
  struct stat status {};
  const bool exists = ::stat(task.path.c_str(), &status) == 0;
  if (!exists || S_ISREG(status.st_mode)) {
    Replacement(task, bytes, exists ? &status : nullptr).run();
    return;
  }
  if (S_ISDIR(status.st_mode)) task.refuse("it is a folder");
  const File file(task.path, O_WRONLY);
  task.check(file.is_open());
  write_all(file, bytes, task);
  task.check(file.flush());
}

void remove_abandoned_files(std::string_view path) {
  remove_unlocked_files(folder_of(follow_links(FileTask("write", path))));
}

}  // namespace hunch

#endif
