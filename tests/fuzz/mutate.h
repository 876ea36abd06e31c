// Changes that keep enough of a format's structure to get past the first checks of its reader.
#pragma once

#include <string>

#include "support/net.h"

namespace hunch::fuzz {

using test::Dice;

/// One of `items`, which must not be empty.
template <class Items>
auto& any_of(Dice& dice, Items& items) {
  return items[static_cast<size_t>(dice.between(0, std::ssize(items) - 1))];
}

/// Near `old`, small, or at the edge of an integer type.
int64_t awkward_integer(Dice& dice, int64_t old);

/// Changes one to eight aligned bytes at about `position`. Nothing moves, so offsets stay right.
void overwrite_number(std::string& bytes, size_t position, Dice& dice);
/// The same at any position.
void mutate_numbers(std::string& bytes, Dice& dice);
/// Changes, drops, repeats or moves one field of a protobuf message, and mends the lengths above
/// it.
void mutate_protobuf(std::string& bytes, Dice& dice);
/// Changes the attributes, shapes, types, values or layers of a line as in graph_text.h.
void mutate_graph(std::string& line, Dice& dice);

}  // namespace hunch::fuzz
