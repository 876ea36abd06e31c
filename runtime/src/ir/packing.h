// How a kernel's packed form holds a model's weights, which then need not be kept as stored.
#pragma once

#include <functional>

#include "ir/value.h"

namespace hunch {

/// The weights count as a matrix. An element lies at the sum of its row's and its column's place.
struct Packing {
  using Places = std::function<int64_t(int64_t index)>;

  struct Side {
    int64_t count = 1;
    std::vector<std::pair<int64_t, int64_t>> axes{};  // extents and strides, as stored
    Places packed{};
  };

  int source = -1;  // the buffer
  DataType stored_type = DataType::undefined;
  DataType packed_type = DataType::undefined;
  Side rows{};
  Side columns{};
  /// For each row of bytes, what was subtracted from it; or empty.
  std::vector<int> zeros{};

  void unpack(const std::byte* packed, std::byte* stored) const;
};

/// The last `column_axes` of `source` count the columns. Does nothing unless `source` shows each
/// element of a model's weights once.
void note_packing(const Value& source, int column_axes, const Value& packed, Packing::Places rows,
                  Packing::Places columns, std::vector<int> zeros = {});

}  // namespace hunch
