// The table of handles: the library's only global state. Finding an object takes no lock.
#pragma once

#include <memory>

#include "bindings/c/call.h"

namespace hunch::capi {

enum class Kind : uint8_t {
  context = 1,
  model,
  program,
  worker,
  batcher,
  scheduler,
  tensor,
  reloader,
  loading
};

struct Object {
  virtual ~Object() = default;
  /// Throws if it cannot be destroyed now.
  virtual void check_destroyable() const {}

  /// What its context's hooks point to. As a member of the base, it is the last to go.
  std::shared_ptr<const void> hook_state;
};

/// Only meaningful once `find` has accepted the handle.
constexpr Kind kind_of(hunch_handle handle) { return static_cast<Kind>(handle >> 56); }

hunch_handle add_object(Kind kind, std::unique_ptr<Object> object);

/// Throws unless the handle is alive and of one of the `wanted` kinds. None means any.
Object& find(hunch_handle handle, std::initializer_list<Kind> wanted);

template <class T>
T& get(hunch_handle handle) {
  return static_cast<T&>(find(handle, {T::kind}));
}

/// Gives `value` a handle. `parent` is the context that it was made from, if any.
template <class T, class Value>
hunch_handle make_handle(Value&& value, const Object* parent = nullptr) {
  auto object = std::make_unique<T>(std::forward<Value>(value));
  if (parent != nullptr) object->hook_state = parent->hook_state;
  return add_object(T::kind, std::move(object));
}

}  // namespace hunch::capi
