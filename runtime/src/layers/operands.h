// Checked access to a layer's inputs, and view helpers that several families share. `name` is the
// operand's, for messages.
#pragma once

#include "layers/lowering.h"

namespace hunch {

/// The element types that an operand may have.
enum class Types { any, numbers, reals, integers, booleans, bytes };

void require_types(DataType type, Types types, std::string_view name);
void require_same_type(const Value& value, const Value& other, std::string_view name);
void require_rank(const Value& value, int rank, std::string_view name);
void require_min_rank(const Value& value, int rank, std::string_view name);
void require_shape(const Value& value, const Dims& shape, std::string_view name);

/// These give an absent Value for an optional input that was left out.
Value typed_input(const Lowering& l, int index, Types types, std::string_view name = "the input");
/// An input of exactly `shape`, and of the type of `peer`.
Value shaped_input(const Lowering& l, int index, const Value& peer, const Dims& shape,
                   std::string_view name);
/// An input of one element, as rank 0.
Value scalar_input(const Lowering& l, int index, Types types, std::string_view name);

/// The elements of an input that lists at most `most` integers; none if it was left out.
Dims dims_input(const Lowering& l, int index, std::string_view name, int64_t most = max_rank);
/// The same, and none may be negative.
Dims extents_input(const Lowering& l, int index, std::string_view name, int64_t most = max_rank);
/// The same as `dims_input`, pinned: for axes and steps.
std::vector<int64_t> integers_input(const Lowering& l, int index, std::string_view name);

/// The extents of axes [begin, end).
Dims extents_of(const Value& value, int begin, int end);
/// `value` under `shape`, with its first axis at `axis` and repeated along the axes that it lacks.
Value spread(const Value& value, int axis, const Dims& shape);
/// Consecutive parts of `axis`. Throws unless `lengths` add up to its extent.
std::vector<Value> split_into(const Value& value, int axis, const Dims& lengths);

/// ONNX's Gather: `axis` of `data` is replaced by the axes of `indices`.
Value take(const Value& data, int axis, const Value& indices);
/// Booleans `index op position`, for the int64 `indices` and each position along a new `axis`.
Value compare_with_positions(Op op, const Value& indices, int axis, Dim extent);

}  // namespace hunch
