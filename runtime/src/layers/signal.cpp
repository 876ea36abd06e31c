// Fourier transforms, and the tables that go with them.
#include <numbers>

#include "ir/sketch.h"
#include "layers/common.h"
#include "layers/families.h"

namespace hunch {
namespace {

Value signal_input(const Lowering& l, const char* name) {
  Value signal = typed_input(l, 0, Types::reals, name);
  require_min_rank(signal, 2, name);
  require(signal.dim(-1) == 1 || signal.dim(-1) == 2,
          "{} should have a last extent of 1 (real) or 2 (complex), but is {}", name,
          to_string(signal));
  return signal;
}

Dim count_input(const Lowering& l, int index, const char* name) {
  const Dim count = l.builder().dim(scalar_input(l, index, Types::integers, name));
  require(count >= 0, "{} should not be negative, but is {}", name, count.planned());
  return count;
}

/// The real signal whose spectrum starts with `bins`. Each bin also stands for its mirror image,
/// but for the two that are their own.
Value from_half_spectrum(const Value& bins, Dim length) {
  const Value kept = slice(bins, 1, 0, min(bins.dim(1), length / 2 + 1));
  const Value index = insert_axis(real_iota(*bins.builder, kept.dim(1)), 1);
  const Value alone =
      map(Op::equal, index * (index * 2.0 - cast(bins.builder->size(length), index.type)), 0.0);
  const Value weighted = kept * select(alone, like(bins, 1), like(bins, 2));
  return slice(fourier_transform(weighted, length, true), 2, 0, 1);
}

/// `size` as a scalar of `value`'s type, which for 16-bit floats does not round it.
Value cast_size(Dim size, const Value& value) {
  Value number = cast(value.builder->size(size), compute_type(value.type));
  number.type = value.type;
  return number;
}

void lower_dft(Lowering& l) {
  const Value input = signal_input(l, "the input");
  const int last = input.rank() - 1;
  const int64_t given =
      l.has_input(2) ? l.builder().integer(scalar_input(l, 2, Types::integers, "axis")) : -2;
  const int axis = normalize_axis(given, input.rank());
  require(axis != last, "axis {} holds the parts of complex numbers, not a signal", given);
  const bool inverse = l.flag("inverse");
  const bool onesided = l.flag("onesided");
  require(!onesided || input.dim(-1) == (inverse ? 2 : 1), "a one-sided {} input",
          inverse ? "inverse needs complex" : "transform needs real");
  const Dim samples = input.dim(axis);
  const Dim usual = inverse && onesided ? (samples - 1) * 2 : samples;
  const Dim length = l.has_input(1) ? count_input(l, 1, "dft_length") : usual;

  const Value moved = move_axis(input, axis, last - 1);
  Dims shape = extents_of(moved, 0, last - 1);
  const Value rows = reshape(moved, {product(shape), samples, input.dim(-1)});
  Value y = inverse && onesided ? from_half_spectrum(rows, length)
                                : fourier_transform(rows, length, inverse);
  if (inverse) y = y / cast_size(length, y);
  if (onesided && !inverse) y = slice(y, 1, 0, length / 2 + 1);
  shape.insert(shape.end(), {y.dim(1), y.dim(2)});
  l.set_output(move_axis(reshape(y, shape), last - 1, axis));
}

void lower_stft(Lowering& l) {
  const Value signal = signal_input(l, "signal");
  require_rank(signal, 3, "signal");
  const bool onesided = l.flag("onesided");
  require(!onesided || signal.dim(2) == 1, "a one-sided transform needs real input");
  const Dim step = count_input(l, 1, "frame_step");
  require(step > 0, "frame_step should be positive");
  const Dim usual = l.has_input(2) ? l.input(2).count() : signal.dim(1);
  const int64_t length = (l.has_input(3) ? count_input(l, 3, "frame_length") : usual).pin();
  require(signal.dim(1) >= length, "the signal has {} samples, fewer than a frame's {}",
          signal.dim(1).planned(), length);

  // The frames are a view whose rows overlap.
  const Dim count = (signal.dim(1) - length) / step + 1;
  Value frames = insert_axis(slice(signal, 1, 0, length), 1, count);
  // A longer step than this gives one frame, and could overflow the stride.
  frames.strides[1] = signal.stride(1) * (step > INT32_MAX ? min(step, signal.dim(1)) : step);
  if (const Value window = shaped_input(l, 2, signal, {length}, "window")) {
    frames = frames * insert_axis(window, 1);
  }
  const Value rows = reshape(frames, {signal.dim(0) * count, length, signal.dim(2)});
  const Value y = split_axis(fourier_transform(rows, length, false), 0, {signal.dim(0), count});
  l.set_output(onesided ? slice(y, 2, 0, length / 2 + 1) : y);
}

void set_table(Lowering& l, const Value& table) {
  const DataType type = l.data_type("output_datatype");
  require_types(type, Types::numbers, "attribute 'output_datatype'");
  l.set_output(cast(table, type));
}

/// a0 - a1 * cos(angle) + a2 * cos(2 * angle), over one turn.
void lower_window(Lowering& l, double a0, double a1, double a2) {
  Builder& builder = l.builder();
  const Dim size = count_input(l, 0, "size");
  const Value period = builder.size(max(l.flag("periodic") ? size : size - 1, 1));
  const Value angle =
      real_iota(builder, size) * (2 * std::numbers::pi) / cast(period, DataType::float64);
  set_table(l, a0 - map(Op::cos, angle) * a1 + map(Op::cos, angle * 2.0) * a2);
}

void lower_mel_weight_matrix(Lowering& l) {
  Builder& builder = l.builder();
  const auto number = [&](int index, Types types, const char* name) {
    return cast(scalar_input(l, index, types, name), DataType::float64);
  };
  const Dim bands = count_input(l, 0, "num_mel_bins");
  const Dim bins = count_input(l, 1, "dft_length") / 2 + 1;
  // Mels, up to a constant factor.
  const Value low = map(Op::log, number(3, Types::reals, "lower_edge_hertz") / 700.0 + 1.0);
  const Value high = map(Op::log, number(4, Types::reals, "upper_edge_hertz") / 700.0 + 1.0);
  const Value step = (high - low) / (number(0, Types::integers, "num_mel_bins") + 2.0);
  const Value hertz = (map(Op::exp, real_iota(builder, bands + 2) * step + low) - 1.0) * 700.0;
  const Value edges = map(Op::floor, (number(1, Types::integers, "dft_length") + 1.0) * hertz /
                                         number(2, Types::integers, "sample_rate"));

  const Value bin = insert_axis(real_iota(builder, bins), 1);
  const Value center = slice(edges, 0, 1, bands);
  const Value foot =
      select(map(Op::less, bin, center), slice(edges, 0, 0, bands), slice(edges, 0, 2, bands));
  const Value slope = map(Op::max, 1.0 - map(Op::abs, (bin - center) / (foot - center)), 0.0);
  set_table(l, select(map(Op::equal, bin, center), like(bin, 1), slope));
}

LayerRow window_row(const char* name, void (*lower)(Lowering&)) {
  return {name,
          "size",
          "output",
          {integer_attribute("output_datatype", 1), integer_attribute("periodic", 1)},
          lower};
}

}  // namespace

LayerRows signal_layers() {
  return {
      {"DFT",
       "input dft_length? axis?",
       "output",
       {integer_attribute("inverse", 0), integer_attribute("onesided", 0)},
       lower_dft},
      {"STFT",
       "signal frame_step window? frame_length?",
       "output",
       {integer_attribute("onesided", 1)},
       lower_stft},
      window_row("BlackmanWindow", [](Lowering& l) { lower_window(l, 0.42, 0.5, 0.08); }),
      window_row("HammingWindow", [](Lowering& l) { lower_window(l, 25.0 / 46, 21.0 / 46, 0); }),
      window_row("HannWindow", [](Lowering& l) { lower_window(l, 0.5, 0.5, 0); }),
      {"MelWeightMatrix",
       "num_mel_bins dft_length sample_rate lower_edge_hertz upper_edge_hertz",
       "output",
       {integer_attribute("output_datatype", 1)},
       lower_mel_weight_matrix},
  };
}

}  // namespace hunch
