/* What these tests need of the operating system and its C library. */
#include <stdlib.h>

#include "support.h"

enum { thread_count = 3 };

#ifdef _WIN32
#include <windows.h>

static DWORD WINAPI call(void* body) {
  (*(void (**)(void))body)();
  return 0;
}

void run_on_several_threads(void (*body)(void)) {
  HANDLE threads[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    threads[i] = CreateThread(NULL, 0, call, (void*)&body, 0, NULL);
    CHECK(threads[i] != NULL);
  }
  CHECK(WaitForMultipleObjects(thread_count, threads, TRUE, INFINITE) != WAIT_FAILED);
  for (int i = 0; i < thread_count; ++i) CloseHandle(threads[i]);
}
#else
#include <pthread.h>

static void* call(void* body) {
  (*(void (**)(void))body)();
  return NULL;
}

void run_on_several_threads(void (*body)(void)) {
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    CHECK(pthread_create(&threads[i], NULL, call, (void*)&body) == 0);
  }
  for (int i = 0; i < thread_count; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
}
#endif

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__clang__)
static long allocations = 0;

long heap_allocations(void) { return __atomic_load_n(&allocations, __ATOMIC_RELAXED); }

/* NOLINTBEGIN(readability-identifier-naming) */
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
/* NOLINTEND(readability-identifier-naming) */

/* The two that operator new calls. */
void* malloc(size_t bytes) {
  __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
  return __libc_malloc(bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) {
  __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
  return __libc_memalign(alignment, bytes);
}
#else
long heap_allocations(void) { return 0; }
#endif
