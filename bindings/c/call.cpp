#include "bindings/c/call.h"

#include <algorithm>
#include <cstring>

namespace hunch::capi {
namespace {

static_assert(HUNCH_INVALID_ARGUMENT == static_cast<int>(ErrorCode::invalid_argument) &&
              HUNCH_INTERNAL == static_cast<int>(ErrorCode::internal));
static_assert(HUNCH_MAX_RANK == max_rank);

/// Plain bytes, since a thread's destructor would keep an engine from unloading the library.
thread_local char last_error[4096];

void keep_message(std::string_view function, std::string_view message) {
  char* end = std::ranges::copy(function, last_error).out;
  end = std::ranges::copy(std::string_view(": "), end).out;
  write_text({end, std::end(last_error)}, message);
}

void check_size(size_t size) {
  constexpr size_t largest = 4096;
  require_argument(
      size != 0 && size <= largest && size % sizeof(size_t) == 0,
      "{} is not the size of the struct; pass its sizeof, and fill options with their _init "
      "function",
      size);
}

}  // namespace

hunch_status report_current_error(const char* function) noexcept {
  const Error error = current_error();
  keep_message(function, error.message);
  return static_cast<hunch_status>(error.code);
}

void refuse_null(const char* name) { fail(ErrorCode::invalid_argument, "'{}' is null", name); }

void check_index(size_t index, size_t count) {
  require_argument(index < count, "index {} is out of range: there are {}", index, count);
}

void write_text(std::span<char> room, std::string_view text) {
  constexpr std::string_view cut_mark = "...";
  size_t kept = std::min(text.size(), room.size() - cut_mark.size() - 1);
  const auto continues_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (kept > 0 && kept < text.size() && continues_character(text[kept])) --kept;
  char* end = std::ranges::replace_copy(text.substr(0, kept), room.data(), '\0', '?').out;
  if (kept < text.size()) end = std::ranges::copy(cut_mark, end).out;
  *end = '\0';
}

void write_bytes(std::span<const std::byte> ours, const char* what, void* buffer, size_t capacity,
                 size_t* bytes) {
  result(bytes, "bytes") = ours.size();
  if (buffer == nullptr) return;
  require_argument(capacity >= ours.size(), "{} has {} bytes, but the buffer {}", what, ours.size(),
                   capacity);
  std::ranges::copy(ours, static_cast<std::byte*>(buffer));
}

void write_struct(void* theirs, size_t their_size, const void* ours, size_t our_size,
                  const char* name) {
  check_size(their_size);
  std::memset(required(theirs, name), 0, their_size);
  std::memcpy(theirs, ours, std::min(their_size, our_size));
}

void read_struct(const void* theirs, size_t their_size, void* ours, size_t our_size) {
  check_size(their_size);
  const size_t known = std::min(their_size, our_size);
  const auto unknown = bytes_at(theirs, their_size, "options").subspan(known);
  if (std::ranges::any_of(unknown, [](std::byte byte) { return byte != std::byte{}; })) {
    fail(ErrorCode::unsupported,
         "the options set a field that is newer than this library, Hunch {}", HUNCH_VERSION);
  }
  std::memcpy(ours, theirs, known);
}

Shape to_shape(const int64_t* extents, int32_t rank) {
  require_argument(rank >= 0 && rank <= max_rank, "a rank should be 0 to {}, but is {}", max_rank,
                   rank);
  return {array(extents, static_cast<size_t>(rank), "shape")};
}

TensorView to_view(const hunch_view* view, const char* name) {
  required(view, name);
  return {to_enum(view->type, DataType::bfloat16, "data type"), to_shape(view->shape, view->rank),
          view->data};
}

hunch_view from_view(const TensorView& view) {
  hunch_view converted{static_cast<int32_t>(view.type), view.shape.rank(), {}, view.data};
  std::ranges::copy(view.shape, converted.shape);
  return converted;
}

}  // namespace hunch::capi

const char* hunch_last_error(void) { return hunch::capi::last_error; }

const char* hunch_version(void) { return HUNCH_VERSION; }
