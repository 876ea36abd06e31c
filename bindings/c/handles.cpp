#include "bindings/c/handles.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace hunch::capi {
namespace {

// A handle has 8 bits of kind, 36 of generation and 20 of slot.
constexpr uint32_t slot_count = 1 << 20;
constexpr uint64_t last_generation = (uint64_t{1} << 36) - 1;
constexpr uint32_t chunk_size = 256;
constexpr uint32_t no_slot = slot_count;

constexpr auto invalid_handle = static_cast<ErrorCode>(HUNCH_INVALID_HANDLE);

struct Slot {
  std::atomic<hunch_handle> handle = 0;  // 0 while it is free
  Object* object = nullptr;
  uint64_t generation = 0;
  uint32_t next_free = no_slot;
};

/// Chunks never move and are never freed, so any number at all can be looked up safely.
constinit std::atomic<Slot*> chunks[slot_count / chunk_size] = {};
uint32_t slots_made = 0;
uint32_t first_free = no_slot;

/// Never destroyed either, since a finaliser may destroy a handle while the process exits.
std::mutex& table_mutex() {
  static auto* const mutex = new std::mutex;
  return *mutex;
}

uint32_t index_of(hunch_handle handle) { return static_cast<uint32_t>(handle % slot_count); }

Slot* slot_at(uint32_t index) {
  Slot* chunk = chunks[index / chunk_size].load(std::memory_order_acquire);
  return chunk != nullptr ? chunk + index % chunk_size : nullptr;
}

uint32_t take_slot() {
  if (first_free != no_slot) return std::exchange(first_free, slot_at(first_free)->next_free);
  if (slots_made == slot_count) {
    fail(ErrorCode::limit_exceeded, "there are {} handles already; destroy some", slot_count);
  }
  if (slots_made % chunk_size == 0) {
    chunks[slots_made / chunk_size].store(new Slot[chunk_size], std::memory_order_release);
  }
  return slots_made++;
}

/// Null for a number that names no kind.
const char* name_of(Kind kind) {
  constexpr const char* names[] = {nullptr,   "context",   "model",  "program",  "worker",
                                   "batcher", "scheduler", "tensor", "reloader", "loading"};
  return kind <= Kind::loading ? names[static_cast<size_t>(kind)] : nullptr;
}

[[noreturn]] void refuse(hunch_handle handle, bool alive, std::initializer_list<Kind> wanted) {
  const char* kind = name_of(kind_of(handle));
  const std::string found = handle == 0 ? "a null handle"
                            : alive     ? text("a {}", kind)
                            : kind      ? text("a {} that was destroyed", kind)
                                        : text("{:#x}, which is no handle", handle);
  fail(invalid_handle, "expected a {}, found {}",
       wanted.size() == 0 ? "handle" : join(wanted, " or ", name_of), found);
}

std::unique_ptr<Object> remove_object(hunch_handle handle) {
  const std::lock_guard lock(table_mutex());
  find(handle, {}).check_destroyable();
  Slot& slot = *slot_at(index_of(handle));
  slot.handle.store(0, std::memory_order_relaxed);
  if (slot.generation < last_generation)
    slot.next_free = std::exchange(first_free, index_of(handle));
  return std::unique_ptr<Object>(std::exchange(slot.object, nullptr));
}

}  // namespace

hunch_handle add_object(Kind kind, std::unique_ptr<Object> object) {
  const std::lock_guard lock(table_mutex());
  const uint32_t index = take_slot();
  Slot& slot = *slot_at(index);
  const hunch_handle handle =
      static_cast<uint64_t>(kind) << 56 | ++slot.generation * slot_count | index;
  slot.object = object.release();
  slot.handle.store(handle, std::memory_order_release);
  return handle;
}

Object& find(hunch_handle handle, std::initializer_list<Kind> wanted) {
  const Slot* slot = slot_at(index_of(handle));
  const bool alive =
      handle != 0 && slot != nullptr && slot->handle.load(std::memory_order_acquire) == handle;
  if (!alive || (wanted.size() > 0 && std::ranges::count(wanted, kind_of(handle)) == 0)) {
    refuse(handle, alive, wanted);
  }
  return *slot->object;
}

}  // namespace hunch::capi

hunch_status hunch_destroy(hunch_handle handle) {
  // The object dies outside the lock: it may wait for a task, or call back into the application.
  return hunch::capi::call(__func__, [&] { hunch::capi::remove_object(handle).reset(); });
}
