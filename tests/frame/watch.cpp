// Stands between this program and the C library, to see what a frame asks of it.
#include "fixtures.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define HUNCH_SANITIZED
#endif
#endif
#if defined(__GLIBC__) && !defined(HUNCH_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

namespace {

std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> failing = -1;
thread_local int64_t locks = 0;

bool granted() { return allocations++ != failing; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): glibc's names
#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t bytes) noexcept { return granted() ? __libc_malloc(bytes) : nullptr; }
void* calloc(size_t count, size_t bytes) noexcept {
  return granted() ? __libc_calloc(count, bytes) : nullptr;
}
void* realloc(void* memory, size_t bytes) noexcept {
  return granted() ? __libc_realloc(memory, bytes) : nullptr;
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return granted() ? __libc_memalign(alignment, bytes) : nullptr;
}
int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  return (*memory = aligned_alloc(alignment, bytes)) ? 0 : ENOMEM;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto next =
      reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++locks;
  return next(mutex);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

namespace hunch::test {

bool can_watch_libc() { return true; }

LibcCalls watch_libc(const std::function<void()>& body, int64_t failing_allocation) {
  allocations = locks = 0;
  failing = failing_allocation;
  body();
  failing = -1;
  return {allocations, locks};
}

std::optional<bool> runs_without_system_calls(const std::function<void()>& body) {
  constexpr int not_set_up = 77;
  const pid_t child = fork();
  if (child == 0) {
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
    const sock_fprog filter{static_cast<unsigned short>(std::size(rules)), rules};
    signal(SIGSYS, [](int) { _exit(1); });
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
      _exit(not_set_up);
    }
    _exit(guarded(body) ? 0 : 1);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return std::nullopt;
  if (WIFEXITED(status) && WEXITSTATUS(status) == not_set_up) return std::nullopt;
  return status == 0;
}

}  // namespace hunch::test

#else

namespace hunch::test {

bool can_watch_libc() { return false; }

LibcCalls watch_libc(const std::function<void()>& body, int64_t) {
  body();
  return {};
}

std::optional<bool> runs_without_system_calls(const std::function<void()>&) { return std::nullopt; }

}  // namespace hunch::test

#endif
