// Shapes and values for an input that the user has given none.
#pragma once

#include <map>
#include <random>

#include "hunch/model.h"

namespace hunch::io {

/// The extents of dynamic dimensions, by `dimension_key`.
using NamedExtents = std::map<std::string, int64_t>;

/// A dimension's name, or else its input's name and its axis.
std::string dimension_key(const Port& input, int axis);
/// Records the extents of a value that `input` accepts.
void note_extents(const Port& input, const Shape& shape, NamedExtents& named);

/// A dynamic dimension takes its extent in `named`, or else 1, or 256 for the sides of an image.
/// Throws if not even the rank is declared.
Shape guess_shape(const Port& input, const NamedExtents& named);
/// The input's element type, or float32 if it declares none.
DataType guess_type(const Port& input);

/// Floats are positive, which suits a logarithm or a root, and bytes are pixels. Wider integers are
/// mostly indices, lengths, masks or divisors, and 1 is the value that most of these accept.
double made_up_value(DataType type, uint64_t bits);
Tensor made_up_tensor(DataType type, const Shape& shape, std::mt19937_64& random);

}  // namespace hunch::io
