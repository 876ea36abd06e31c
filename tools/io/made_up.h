// Shapes and values for an input that the user has given none.
#pragma once

#include <map>

#include "hunch/tensor_descriptor.h"

namespace hunch::io {

using NamedExtents = std::map<std::string, int64_t>;

/// A dynamic dimension takes the extent that its name has in `named`, or else 1, or 256 for the
/// sides of an image. Throws if not even the rank is declared.
Shape guess_shape(const TensorDescriptor& input, const NamedExtents& named);

/// Floats are positive, which suits a logarithm or a root, and bytes are pixels. Wider integers are
/// mostly indices, lengths, masks or divisors, and 1 is the value that most of these accept.
double made_up_value(DataType type, uint64_t bits);

}  // namespace hunch::io
