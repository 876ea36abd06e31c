// Protobuf's wire format. protozero only asserts that a field has the type asked for; this checks.
#pragma once

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "internal.h"

namespace hunch::onnx {

static_assert(std::endian::native == std::endian::little, "ONNX's numbers are copied as they are");

/// The field that `for_each_field` has reached. Its value can be read once.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : reader_(reader) {}

  uint32_t number() const { return reader_.tag(); }
  bool was_read() const { return was_read_; }

  int64_t integer() {
    expect(protozero::pbf_wire_type::varint);
    return reader_.get_int64();
  }

  /// T is float or double.
  template <class T>
  T real() {
    if constexpr (std::is_same_v<T, float>) {
      expect(protozero::pbf_wire_type::fixed32);
      return reader_.get_float();
    } else {
      expect(protozero::pbf_wire_type::fixed64);
      return reader_.get_double();
    }
  }

  /// A string or a nested message.
  std::string_view bytes() {
    expect(protozero::pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }

  /// Calls `take` for each number of a repeated field, packed or not. T is int64_t, float or
  /// double.
  template <class T, class Take>
  void each(Take&& take) {
    const bool is_packed = reader_.wire_type() == protozero::pbf_wire_type::length_delimited;
    if constexpr (std::is_integral_v<T>) {
      if (!is_packed) return take(integer());
      const std::string_view packed = bytes();
      const char* end = packed.data() + packed.size();
      for (const char* at = packed.data(); at != end;) {
        take(static_cast<T>(protozero::decode_varint(&at, end)));
      }
    } else {
      if (!is_packed) return take(real<T>());
      const std::string_view packed = bytes();
      if (packed.size() % sizeof(T) != 0) throw protozero::end_of_buffer_exception();
      for (size_t at = 0; at < packed.size(); at += sizeof(T)) {
        T value;
        std::memcpy(&value, packed.data() + at, sizeof(T));
        take(value);
      }
    }
  }

 private:
  void expect(protozero::pbf_wire_type type) {
    if (reader_.wire_type() != type) {
      fail(ErrorCode::bad_format, "damaged: field {} has the wrong wire type", number());
    }
    was_read_ = true;
  }

  protozero::pbf_reader& reader_;
  bool was_read_ = false;
};

/// Calls `visit(Field&)` for each field of `message`, and skips those that it does not read.
template <class Visit>
void for_each_field(std::string_view message, Visit&& visit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      Field field(reader);
      visit(field);
      if (!field.was_read()) reader.skip();
    }
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorCode::bad_format, "truncated or damaged: a field runs past the end of the data");
  } catch (const protozero::exception&) {
    fail(ErrorCode::bad_format, "damaged: a field is not valid protobuf");
  }
}

}  // namespace hunch::onnx
