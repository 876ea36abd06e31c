#include <algorithm>
#include <cstring>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>

#include "hunch/layer_types.h"
#include "mutate.h"

namespace hunch::fuzz {
namespace {

struct Field {
  enum Wire : uint64_t { varint = 0, eight_bytes = 1, delimited = 2, four_bytes = 5 };

  uint64_t id = 0;
  uint64_t wire = varint;
  uint64_t number = 0;
  std::string bytes;
};

using Fields = std::vector<Field>;

/// Empty unless all of `message` has the form of one. Without a schema, a name may pass too.
Fields parse_fields(const std::string& message) {
  Fields fields;
  const char* end = message.data() + message.size();
  try {
    for (const char* next = message.data(); next != end;) {
      const uint64_t key = protozero::decode_varint(&next, end);
      Field field{key >> 3U, key & 7U};
      if (field.id == 0 || field.id > 30) return {};
      if (field.wire == Field::varint) {
        field.number = protozero::decode_varint(&next, end);
      } else {
        const uint64_t size = field.wire == Field::delimited ? protozero::decode_varint(&next, end)
                              : field.wire == Field::four_bytes  ? 4
                              : field.wire == Field::eight_bytes ? 8
                                                                 : UINT64_MAX;
        if (size > static_cast<uint64_t>(end - next)) return {};
        field.bytes.assign(next, size);
        next += size;
      }
      fields.push_back(std::move(field));
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

void append_varint(std::string& bytes, uint64_t number) {
  protozero::add_varint_to_buffer(&bytes, number);
}

std::string encode_fields(const Fields& fields) {
  std::string message;
  for (const Field& field : fields) {
    append_varint(message, field.id << 3U | field.wire);
    if (field.wire == Field::varint) append_varint(message, field.number);
    if (field.wire == Field::delimited) append_varint(message, field.bytes.size());
    message += field.bytes;
  }
  return message;
}

void mutate_value(Field& field, Dice& dice) {
  if (field.wire == Field::varint) {
    // Opsets, element types and kinds of attribute are all below 30.
    field.number = static_cast<uint64_t>(
        dice.one_in(2) ? dice.between(0, 29)
                       : awkward_integer(dice, static_cast<int64_t>(field.number)));
  } else if (const auto types = layer_types(); find_layer_type(field.bytes)) {
    field.bytes = any_of(dice, types)->name;
  } else if (field.wire != Field::delimited || !dice.one_in(3)) {
    mutate_numbers(field.bytes, dice);
  } else if (dice.one_in(2)) {
    field.bytes.resize(static_cast<size_t>(dice.between(0, std::ssize(field.bytes) * 2)));
  } else {
    append_varint(field.bytes, static_cast<uint64_t>(awkward_integer(dice, 1)));
  }
}

}  // namespace

int64_t awkward_integer(Dice& dice, int64_t old) {
  const auto near = [&](uint64_t middle) {
    return static_cast<int64_t>(middle + static_cast<uint64_t>(dice.between(-1, 1)));
  };
  switch (dice.between(0, 7)) {
    case 0:
    case 1:
      return near(static_cast<uint64_t>(old));
    case 2:
      return dice.between(0, 70);
    case 3:
      return near(uint64_t{1} << dice.pick({7, 8, 15, 16, 24, 30, 31, 32, 33, 40, 61, 62, 63}));
    case 4:
      return near(UINT64_MAX << dice.pick({1, 7, 15, 31, 32, 62, 63}));
    default:
      return dice.between(-2, 5);
  }
}

void overwrite_number(std::string& bytes, size_t position, Dice& dice) {
  const auto width = dice.pick<size_t>({1, 1, 2, 4, 4, 4, 8});
  position -= position % width;
  const size_t size = std::min(width, bytes.size() - position);
  int64_t number = 0;
  std::memcpy(&number, &bytes[position], size);
  // The floats are NaN, both infinities, the largest, the smallest and -1.
  number = dice.one_in(8)
               ? dice.pick<int64_t>({0x7FC00000, 0x7F800000, 0xFF800000, 0x7F7FFFFF, 1, 0xBF800000})
           : dice.one_in(6) ? number ^ int64_t { 1 } << dice.between(0, 7)
                            : awkward_integer(dice, number);
  std::memcpy(&bytes[position], &number, size);
}

void mutate_numbers(std::string& bytes, Dice& dice) {
  if (bytes.empty()) return;
  overwrite_number(bytes, static_cast<size_t>(dice.between(0, std::ssize(bytes) - 1)), dice);
}

void mutate_protobuf(std::string& bytes, Dice& dice) {
  Fields fields = parse_fields(bytes);
  if (fields.empty()) return mutate_numbers(bytes, dice);
  // A large field has more inside it to change.
  Field* field = &any_of(dice, fields);
  for (int i = 0; i < 3; ++i) {
    Field& other = any_of(dice, fields);
    if (other.bytes.size() > field->bytes.size() + 40) field = &other;
  }
  const auto place = fields.begin() + (field - fields.data());
  if (field->wire == Field::delimited && !dice.one_in(8) && !parse_fields(field->bytes).empty()) {
    mutate_protobuf(field->bytes, dice);
  } else if (dice.one_in(2)) {
    mutate_value(*field, dice);
  } else if (dice.one_in(3)) {
    fields.erase(place);
  } else if (dice.one_in(2)) {
    fields.insert(place, Field(*field));
  } else if (dice.one_in(3)) {
    field->id = static_cast<uint64_t>(dice.between(1, 25));
  } else {
    // This gives a node its own output to read, for one.
    const Field& other = any_of(dice, fields);
    *field = {field->id, other.wire, other.number, other.bytes};
  }
  bytes = encode_fields(fields);
}

}  // namespace hunch::fuzz
