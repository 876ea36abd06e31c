// A verified TensorFlow Lite file, and checked access to what its indices refer to.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "import_budget.h"
#include "internal.h"
#include "tflite_generated.h"

namespace hunch::tflite {

using Integers = std::vector<int64_t>;

/// None for an absent vector. The verifier does not check that elements are aligned.
template <class To = int64_t, class From>
std::vector<To> numbers_of(const flatbuffers::Vector<From>* stored) {
  std::vector<To> numbers(stored ? stored->size() : 0);
  for (size_t i = 0; i < numbers.size(); ++i) {
    From number;
    std::memcpy(&number, stored->Data() + i * sizeof number, sizeof number);
    numbers[i] = number;
  }
  return numbers;
}

template <class T>
int64_t count_of(const flatbuffers::Vector<T>* stored) {
  return stored ? stored->size() : 0;
}

std::string_view text_of(const flatbuffers::String* stored);

/// Throws unless `index` is below `count`. `kind` is what is counted: "tensor".
void check_index(int64_t index, int64_t count, std::string_view kind);

template <class T>
const T& item_of(const flatbuffers::Vector<flatbuffers::Offset<T>>* items, int64_t index,
                 std::string_view kind) {
  check_index(index, count_of(items), kind);
  return *items->Get(static_cast<flatbuffers::uoffset_t>(index));
}

/// A table with every field at its default.
const void* empty_table();

struct OperatorName {
  std::string name;  // "CONV_2D"
  bool custom = false;

  auto operator<=>(const OperatorName& other) const = default;
};

class File {
 public:
  /// Keeps pointing into `bytes`. Throws if they are damaged.
  File(std::span<const std::byte> bytes, const Limits& limits);

  std::span<const std::byte> bytes() const { return bytes_; }
  const schema::Root& root() const { return *root_; }
  const schema::Subgraph& subgraph(int64_t index) const;
  const schema::OperatorCode& code_of(const schema::Operator& source) const;
  OperatorName name_of(const schema::Operator& source);
  std::span<const std::byte> buffer(int64_t index) const;
  /// Empty unless the tensor is a constant.
  std::span<const std::byte> data_of(const schema::Tensor& tensor) const;
  std::span<const std::byte> custom_options_of(const schema::Operator& source) const;

  ImportBudget& budget() { return budget_; }
  /// Counts memory, or work as if it were that.
  void spend(uint64_t bytes) { budget_.spend(bytes); }
  /// `numbers_of`, paid for.
  template <class To = int64_t, class From>
  std::vector<To> read(const flatbuffers::Vector<From>* stored) {
    spend(static_cast<uint64_t>(count_of(stored)) * sizeof(To));
    return numbers_of<To>(stored);
  }

 private:
  std::span<const std::byte> inside_or_at(const flatbuffers::Vector<uint8_t>* inside,
                                          uint64_t offset, uint64_t size) const;

  std::vector<std::byte> aligned_copy_;
  std::span<const std::byte> bytes_;
  const schema::Root* root_ = nullptr;
  ImportBudget budget_;
};

}  // namespace hunch::tflite
