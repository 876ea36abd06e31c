// The frame around a saved state, and its fields. docs/internals/saved-state.md has the format.
#pragma once

#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "graph/notes.h"

namespace hunch {

enum class StateKind : uint16_t { worker = 1, batcher = 2 };

/// A tensor of a saved state. The reader's caller points `data` at the elements.
struct SavedTensor : TensorView {
  std::string_view name;
  /// What its integers meant when it was saved. With a scale of 0, that is not known.
  float scale = 0;
  int64_t zero_point = 0;

  /// Finds the input that it belongs to, and adds that to `taken`, which must have room. It is
  /// `expected` or else another state, since importing a model again may reorder its inputs.
  template <class IsState>
  size_t take_input(std::span<const Port> inputs, size_t expected, const IsState& is_state,
                    std::vector<size_t>& taken) const {
    size_t index = expected;
    if (inputs[expected].name != name) index = try_find_port(inputs, name).value_or(expected);
    if (!is_state(index)) index = expected;
    if (!inputs[index].matches(name)) {
      fail(ErrorCode::invalid_argument, "the saved state should have input '{}', but has '{}'",
           inputs[expected].name, name);
    }
    if (std::ranges::count(taken, index) > 0) {
      fail(ErrorCode::invalid_argument, "the saved state has input '{}' twice", inputs[index].name);
    }
    return taken.emplace_back(index);
  }
  /// Writes the elements so that they have their old meaning in `port`, which has their type.
  void copy_to(const Port& port, void* target) const;
};

/// Neither class allocates, except to throw.
class StateWriter {
 public:
  /// Only counts.
  StateWriter() : StateWriter(nullptr, StateKind::worker, 0) {}
  /// Throws if `buffer` is smaller than `size`, which a counting writer gave.
  StateWriter(std::span<std::byte> buffer, StateKind kind, size_t size);

  void bytes(std::span<const std::byte> value) {
    if (out_ && !value.empty()) std::memcpy(out_ + size_, value.data(), value.size());
    size_ += value.size();
  }
  template <class T>
  void number(T value) {
    bytes(std::as_bytes(std::span(&value, 1)));
  }
  void header(const Port& port, DataType type, const Shape& shape);
  /// Adds the checksum, and returns the size of the whole.
  size_t finish();

 private:
  StateWriter(std::byte* out, StateKind kind, size_t size);

  std::byte* out_;
  size_t size_ = 0;
};

/// Throws `bad_format` for damage, and `invalid_argument` for a state of something else.
class StateReader {
 public:
  /// Checks the frame and the checksum.
  StateReader(std::span<const std::byte> buffer, StateKind kind);

  std::span<const std::byte> bytes(size_t count);
  template <class T>
  T number() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }
  void expect_tensors(size_t count);
  /// The name, type and valid shape of the next tensor, with no data.
  SavedTensor header();
  void expect_end() const;
  [[noreturn]] static void damaged(const char* cause);

 private:
  std::span<const std::byte> rest_;
};

}  // namespace hunch
