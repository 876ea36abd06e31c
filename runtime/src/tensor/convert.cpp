#include "tensor/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/failure.h"

namespace hunch {
namespace {

/// Values pass through a buffer of this many, so that each type needs one loop in and one out.
constexpr size_t chunk = 256;

/// Tells the scale and zero point of each element of a tensor.
class Scales {
 public:
  explicit Scales(SingleScale single) : single_(single) {}
  Scales(const Quantization& quantization, DataType type, const Shape& shape) {
    if (quantization.scales.empty() || is_floating_point(type) || type == DataType::boolean) return;
    quantization_ = &quantization;
    const size_t count = std::max(quantization.scales.size(), quantization.zero_points.size());
    if (count == 1) return;
    int axis = quantization.axis.value_or(max_rank);
    if (axis < 0) axis += shape.rank();
    const auto fits = [&](size_t size) { return size <= 1 || size == count; };
    if (axis < 0 || axis >= shape.rank() || static_cast<size_t>(shape[axis]) != count ||
        !fits(quantization.scales.size()) || !fits(quantization.zero_points.size())) {
      fail(ErrorCode::invalid_argument, "{} scales and {} zero points do not fit a tensor of {}",
           quantization.scales.size(), quantization.zero_points.size(), to_string(shape));
    }
    run_ = 1;
    while (++axis < shape.rank()) run_ *= static_cast<size_t>(shape[axis]);
  }

  /// How many elements from `index` on have its scale.
  size_t run_from(size_t index) const { return run_ - index % run_; }
  SingleScale at(size_t index) const {
    if (!quantization_) return single_;
    const auto& [scales, zero_points, axis] = *quantization_;
    const size_t line = index / run_;
    return {scales[line % scales.size()],
            zero_points.empty() ? 0 : zero_points[line % zero_points.size()]};
  }

 private:
  SingleScale single_;
  const Quantization* quantization_ = nullptr;
  size_t run_ = SIZE_MAX;
};

template <class T>
constexpr bool is_half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
void load(const std::byte* from, SingleScale single, std::span<float> values) {
  for (float& value : values) {
    std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> element;
    std::memcpy(&element, from, sizeof element);
    from += sizeof element;
    if constexpr (is_half<T>) {
      value = to_float(element);
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<float>(element);
    } else {
      value = static_cast<float>(static_cast<double>(element) -
                                 static_cast<double>(single.zero_point)) *
              single.scale;
    }
  }
}

/// As QuantizeLinear does.
template <class T>
T quantize(float value, SingleScale single) {
  using Range = std::numeric_limits<T>;
  const double steps = value / single.scale;
  // Adding this leaves no bits for a fraction, so it rounds. The baseline has no instruction that
  // does.
  constexpr double rounder = 0x1.8p52;
  const double rounded = sizeof(T) < 8 ? steps + rounder - rounder : std::nearbyint(steps);
  const double code = (std::isnan(steps) ? 0 : rounded) + static_cast<double>(single.zero_point);
  if (code >= static_cast<double>(Range::max())) return Range::max();
  return static_cast<T>(std::max(code, static_cast<double>(Range::min())));
}

template <class T>
void store(std::span<const float> values, SingleScale single, std::byte* to) {
  for (const float value : values) {
    T element;
    if constexpr (std::is_same_v<T, Float16>) {
      element = to_float16(value);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      element = to_bfloat16(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      element = value != 0;
    } else if constexpr (std::is_floating_point_v<T>) {
      element = value;
    } else {
      element = quantize<T>(value, single);
    }
    std::memcpy(to, &element, sizeof element);
    to += sizeof element;
  }
}

struct Codec {
  DataType type;
  void (*load)(const std::byte*, SingleScale, std::span<float>);
  void (*store)(std::span<const float>, SingleScale, std::byte*);
};

template <class... T>
constexpr std::array<Codec, sizeof...(T)> codecs_of{Codec{data_type_of<T>(), load<T>, store<T>}...};

const Codec& codec_of(DataType type) {
  for (const Codec& codec : codecs_of<float, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t,
                                      int64_t, uint64_t, bool, double, Float16, BFloat16>) {
    if (codec.type == type) return codec;
  }
  fail(ErrorCode::invalid_argument, "a tensor needs a data type, and {} names none",
       static_cast<int>(type));
}

void convert_in_chunks(const TensorView& source, const Scales& from, DataType type,
                       const Scales& to, void* target) {
  const Codec& reader = codec_of(source.type);
  const Codec& writer = codec_of(type);
  const auto count = static_cast<size_t>(source.shape.count());
  const auto* const in = static_cast<const std::byte*>(source.data);
  const size_t source_size = size_of(source.type);
  const size_t target_size = size_of(type);
  std::array<float, chunk> buffer;
  for (size_t done = 0; done < count;) {
    const std::span values(buffer.data(),
                           std::min({chunk, count - done, from.run_from(done), to.run_from(done)}));
    reader.load(in + done * source_size, from.at(done), values);
    writer.store(values, to.at(done), static_cast<std::byte*>(target) + done * target_size);
    done += values.size();
  }
}

void convert_into(const TensorView& source, const Quantization& source_quantization, DataType type,
                  const Quantization& quantization, std::span<std::byte> memory) {
  if (!source.shape.valid() || (!source.data && source.size_bytes() > 0)) {
    fail(ErrorCode::invalid_argument, "a tensor of {} has {}", to_string(source.shape),
         source.shape.valid() ? "null data" : "no valid shape");
  }
  codec_of(source.type);
  codec_of(type);
  if (TensorView(type, source.shape, nullptr).size_bytes() > memory.size()) {
    fail(ErrorCode::invalid_argument, "{} has {} elements, but there is room for {}",
         to_string(source.shape), source.shape.count(), memory.size() / size_of(type));
  }
  convert_elements(source, source_quantization, type, quantization, memory.data());
}

}  // namespace

void convert_elements(const TensorView& source, const Quantization& source_quantization,
                      DataType type, const Quantization& quantization, void* target) {
  if (source.shape.count() <= 0) return;
  if (source.type == type && (is_floating_point(type) || source_quantization == quantization)) {
    std::memmove(target, source.data, source.size_bytes());
    return;
  }
  convert_in_chunks(source, Scales(source_quantization, source.type, source.shape), type,
                    Scales(quantization, type, source.shape), target);
}

Tensor same_values(const TensorView& source, const Quantization& from, DataType type,
                   const Quantization& to) {
  Tensor result = unwrap(Tensor::zeros(type, source.shape));
  convert_elements(source, from, type, to, result.mutable_bytes().data());
  return result;
}

Tensor rescaled(const TensorView& source, const Quantization& from, const Quantization& to) {
  return same_values(source, from, source.type, to);
}

void rescale_elements(const TensorView& source, SingleScale from, SingleScale to, void* target) {
  if (from == to) return convert_elements(source, {}, source.type, {}, target);
  convert_in_chunks(source, Scales(from), source.type, Scales(to), target);
}

Status to_floats(const TensorView& tensor, const Quantization& quantization,
                 std::span<float> values) {
  return guarded([&] {
    convert_into(tensor, quantization, DataType::float32, {}, std::as_writable_bytes(values));
  });
}

Status from_floats(const TensorView& floats, const Quantization& quantization, DataType type,
                   std::span<std::byte> memory) {
  return guarded([&] {
    if (!is_floating_point(floats.type)) {
      fail(ErrorCode::invalid_argument, "the values should be floats, but are {}",
           to_string(floats.type));
    }
    convert_into(floats, {}, type, quantization, memory);
  });
}

}  // namespace hunch
