// The fast Fourier transform, as one batch of small matrix products for each factor of its length,
// so that it runs on every back end's tuned kernels and can pause anywhere.
#include <bit>
#include <numbers>

#include "layers/common.h"

namespace hunch {
namespace {

using std::numbers::pi;

/// Factors of `length`, each small enough for a matrix. None if it has a large prime factor.
std::vector<int64_t> radices_of(int64_t length) {
  if (length <= 32) return {length};
  // A stage's matrices hold up to 4 * radix * length numbers, so long transforms take more stages.
  const int64_t preferred = length <= 1024 ? 16 : 8;
  std::vector<int64_t> radices = {1};
  for (const int64_t factor : {31, 29, 23, 19, 17, 13, 11, 7, 5, 3, 2}) {
    for (; length % factor == 0; length /= factor) {
      if (radices.back() > 1 && radices.back() * factor > preferred) radices.push_back(1);
      radices.back() *= factor;
    }
  }
  if (length > 1) radices.clear();
  return radices;
}

/// `factor` times exp(i * angle), as real matrices that multiply a row of `parts` numbers, a real
/// or a complex one, from the right. Adds the axes [parts, 2].
Value rotations(const Value& angle, Dim parts, DataType type, double factor = 1) {
  Builder& builder = *angle.builder;
  const Value quarter_turns = insert_axis(real_iota(builder, parts), 1) - real_iota(builder, 2);
  const Value spaced = insert_axis(insert_axis(angle, angle.rank()), angle.rank());
  return cast(map(Op::cos, spaced + quarter_turns * (pi / 2)) * factor, type);
}

Value fit_length(const Value& signal, Dim length) {
  if (same(signal.dim(1), length)) return signal;
  const Dim kept = min(signal.dim(1), length);
  Value front = slice(signal, 1, 0, kept);
  if (same(kept, length)) return front;
  // The zeros grow as the signal shrinks, so they get no step of their own.
  Value fitted = signal.builder->allocate(signal.type, {signal.dim(0), length, signal.dim(2)});
  copy_into(like(signal, 0), fitted);
  overwrite(front, slice(fitted, 1, 0, kept));
  return fitted;
}

/// Stockham's ordering. After stages whose radices multiply to `done`, the state
/// [done (as two axes), rows, length / done, parts] holds the transforms of all subsequences that
/// take every (length / done)th sample.
Value mixed_radix(const Value& signal, const std::vector<int64_t>& radices, double sign) {
  Builder& builder = *signal.builder;
  const Dim rows = signal.dim(0);
  Value state = insert_axis(insert_axis(signal, 0), 0);
  int64_t done = 1;
  for (const int64_t radix : radices) {
    const Dim rest = state.dim(3) / radix;
    const Dim parts = state.dim(4);
    const Dims shape = {done, radix, radix};
    const Value bins =
        transpose(split_axis(real_iota(builder, done * radix), 0, {radix, done}), {1, 0});
    const Value angle = spread(real_iota(builder, radix), 1, shape) * insert_axis(bins, 1) *
                        (sign * 2 * pi / static_cast<double>(done * radix));
    const Value matrices = reshape(move_axis(rotations(angle, parts, signal.type), 3, 2),
                                   {done, parts * radix, 2 * radix});
    const Value groups = reshape(move_axis(split_axis(state, 3, {radix, rest}), 3, 4),
                                 {done, rows * rest, parts * radix});
    state = move_axis(reshape(matmul(groups, matrices), {done, rows, rest, radix, 2}), 3, 0);
    done *= radix;
  }
  return reshape(move_axis(state, 2, 0), {rows, done, 2});
}

/// `values` [rows, n, parts] times the `matrices` [n, parts, 2] of complex numbers.
Value multiply(const Value& values, const Value& matrices) {
  const auto term = [&](int part) { return slice(values, 2, part, 1) * pick(matrices, 1, part); };
  return matrices.dim(1) == 1 ? term(0) : term(0) + term(1);
}

/// Bluestein's algorithm: any length, as a convolution with a chirp at a power of two. That also
/// serves every shorter length, so a plan can be rebound.
Value chirp_transform(const Value& signal, Dim length, double sign) {
  Builder& builder = *signal.builder;
  const DataType type = signal.type;
  const auto size =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length.planned() - 1)));
  const std::vector<int64_t> radices = radices_of(size);
  const Value index = real_iota(builder, size);
  const Value distance = map(Op::min, index, static_cast<double>(size) - index);
  const Value period = cast(builder.size(2 * length), DataType::float64);
  const Value angle = map(Op::fmod, distance * distance, period) * (sign * 2 * pi / period);
  const Value chirp = slice(angle, 0, 0, length);

  const Value filter = mixed_radix(move_axis(rotations(-angle, 1, type), 1, 0), radices, -1);
  const Value real = pick(slice(filter, 2, 0, 1), 0, 0);
  const Value imaginary = pick(slice(filter, 2, 1, 1), 0, 0);
  const Value response = reshape(concat({real, imaginary, -imaginary, real}, 1), {size, 2, 2});

  const Value padded = fit_length(multiply(signal, rotations(chirp, signal.dim(2), type)), size);
  const Value filtered =
      mixed_radix(multiply(mixed_radix(padded, radices, -1), response), radices, 1);
  return multiply(slice(filtered, 1, 0, length),
                  rotations(chirp, 2, type, 1 / static_cast<double>(size)));
}

}  // namespace

Value fourier_transform(const Value& signal, Dim length, bool inverse) {
  require(length > 0, "the transform's length should be positive, but is {}", length.planned());
  if (length > max_fourier_length) {
    fail(ErrorCode::limit_exceeded, "the transform's length should be at most {}, but is {}",
         max_fourier_length, length.planned());
  }
  const Value fitted = fit_length(signal, length);
  const double sign = inverse ? 1 : -1;
  const std::vector<int64_t> radices =
      length.is_static() ? radices_of(length.planned()) : std::vector<int64_t>();
  return radices.empty() ? chirp_transform(fitted, length, sign)
                         : mixed_radix(fitted, radices, sign);
}

Value real_iota(Builder& builder, Dim count) {
  return cast(iota(builder, count), DataType::float64);
}

}  // namespace hunch
