#include "hunch/data_type.h"

#include <array>

#include "kernels/half.h"

namespace hunch {
namespace {

struct TypeRow {
  const char* name = "undefined";
  uint8_t size = 0;
  bool floating = false;
};

// Indexed by DataType. The gaps are ONNX's string and complex types.
constexpr std::array<TypeRow, 17> type_rows{{
    {},
    {"float32", 4, true},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {},
    {"bool", 1},
    {"float16", 2, true},
    {"float64", 8, true},
    {"uint32", 4},
    {"uint64", 8},
    {},
    {},
    {"bfloat16", 2, true},
}};

const TypeRow& row_of(DataType type) {
  const auto index = static_cast<size_t>(type);
  return type_rows[index < type_rows.size() ? index : 0];
}

}  // namespace

float to_float(Float16 value) { return kernels::half_to_float(value.bits); }
float to_float(BFloat16 value) { return kernels::bfloat_to_float(value.bits); }
Float16 to_float16(float value) { return {kernels::float_to_half(value)}; }
BFloat16 to_bfloat16(float value) { return {kernels::float_to_bfloat(value)}; }

size_t size_of(DataType type) { return row_of(type).size; }
bool is_floating_point(DataType type) { return row_of(type).floating; }
const char* to_string(DataType type) { return row_of(type).name; }

}  // namespace hunch
