#include "worker/saved_state.h"

#include "asset/format.h"
#include "base/failure.h"
#include "tensor/convert.h"

namespace hunch {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

constexpr uint32_t magic = 0x54534e48;  // "HNST"
// A state has the lowest version that can hold it, so that older builds read all they can.
constexpr uint16_t plain_version = 1;
constexpr uint16_t scaled_version = 2;
constexpr uint8_t has_scale = 0x80;  // beside a tensor's rank
constexpr size_t frame_size = 16;    // magic, version, kind and size

const char* name_of(StateKind kind) { return kind == StateKind::worker ? "worker" : "batcher"; }

std::byte* room_for(std::span<std::byte> buffer, size_t size) {
  require_argument(buffer.size() >= size, "the state needs {} bytes, but the buffer has {}", size,
                   buffer.size());
  return buffer.data();
}

/// The port's one scale and zero point, if it has them.
std::optional<SingleScale> single_scale(const Port& port) {
  const auto& [scales, zero_points, axis] = port.descriptor.quantization();
  if (!port.descriptor.is_quantized() || scales.size() > 1 || zero_points.size() > 1) return {};
  return SingleScale{scales[0], zero_points.empty() ? 0 : zero_points[0]};
}

}  // namespace

void SavedTensor::copy_to(const Port& port, void* target) const {
  if (size_bytes() == 0) return;
  const std::optional<SingleScale> wanted = single_scale(port);
  if (scale == 0 || !wanted) {
    std::memcpy(target, data, size_bytes());
  } else {
    rescale_elements(*this, {scale, zero_point}, *wanted, target);
  }
}

StateWriter::StateWriter(std::span<std::byte> buffer, StateKind kind, size_t size)
    : StateWriter(room_for(buffer, size), kind, size) {}

StateWriter::StateWriter(std::byte* out, StateKind kind, size_t size) : out_(out) {
  number(magic);
  number(plain_version);
  number(kind);
  number<uint64_t>(size);
}

void StateWriter::header(const Port& port, DataType type, const Shape& shape) {
  const std::optional<SingleScale> single = single_scale(port);
  number(static_cast<uint32_t>(port.name.size()));
  bytes(std::as_bytes(std::span(port.name)));
  number(type);
  number(static_cast<uint8_t>(shape.rank() | (single ? has_scale : 0)));
  for (const int64_t extent : shape) number(extent);
  if (!single) return;
  if (out_) std::memcpy(out_ + sizeof magic, &scaled_version, sizeof scaled_version);
  number(single->scale);
  number(single->zero_point);
}

size_t StateWriter::finish() {
  number<uint64_t>(out_ ? asset_checksum({out_, size_}) : 0);
  return size_;
}

void StateReader::damaged(const char* cause) {
  fail(ErrorCode::bad_format, "the saved state is damaged: {}", cause);
}

StateReader::StateReader(std::span<const std::byte> buffer, StateKind kind) : rest_(buffer) {
  require_format(buffer.size() >= frame_size && number<uint32_t>() == magic,
                 "the buffer of {} bytes holds no saved state", buffer.size());
  const auto found_version = number<uint16_t>();
  const auto found_kind = number<StateKind>();
  const auto size = number<uint64_t>();
  if (size > buffer.size()) damaged("it is cut short");
  if (size < frame_size + checksum_size) damaged("its size is too small");
  const auto checked = buffer.first(static_cast<size_t>(size) - checksum_size);
  rest_ = buffer.subspan(checked.size());
  if (number<uint64_t>() != asset_checksum(checked)) damaged("its checksum is wrong");
  require_supported(found_version >= plain_version && found_version <= scaled_version,
                    "the saved state has version {}, but this build reads {} to {}", found_version,
                    plain_version, scaled_version);
  if (found_kind != kind) {
    fail(ErrorCode::invalid_argument, "the saved state is not a {}'s", name_of(kind));
  }
  rest_ = checked.subspan(frame_size);
}

std::span<const std::byte> StateReader::bytes(size_t count) {
  if (count > rest_.size()) damaged("it ends too early");
  const auto taken = rest_.first(count);
  rest_ = rest_.subspan(count);
  return taken;
}

void StateReader::expect_tensors(size_t count) {
  if (const auto found = number<uint32_t>(); found != count) {
    fail(ErrorCode::invalid_argument, "the saved state should have {} tensors, but has {}", count,
         found);
  }
}

SavedTensor StateReader::header() {
  const auto letters = bytes(number<uint32_t>());
  const std::string_view name(reinterpret_cast<const char*>(letters.data()), letters.size());
  const auto type = number<DataType>();
  const auto flagged_rank = number<uint8_t>();
  const size_t rank = flagged_rank & ~has_scale;
  if (size_of(type) == 0 || rank > size_t{max_rank})
    damaged("a tensor's type or rank is impossible");
  std::array<int64_t, max_rank> extents{};
  for (size_t axis = 0; axis < rank; ++axis) extents[axis] = number<int64_t>();
  const Shape shape = std::span<const int64_t>(extents.data(), rank);
  if (!shape.valid()) damaged("a tensor's shape is impossible");
  SavedTensor tensor{{type, shape, nullptr}, name};
  if (flagged_rank & has_scale) {
    tensor.scale = number<float>();
    tensor.zero_point = number<int64_t>();
  }
  return tensor;
}

void StateReader::expect_end() const {
  if (!rest_.empty()) damaged("there is more after its end");
}

}  // namespace hunch
