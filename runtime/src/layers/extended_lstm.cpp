// The LSTM of TensorFlow Lite and Arm NN, in floating point and quantised. The recurrent primitive
// has no normalisation, projection or rounding, so for those time is unrolled into vectorised
// steps.
#include <array>
#include <cmath>

#include "layers/families.h"
#include "layers/integer_lstm.h"
#include "layers/operands.h"

namespace hunch {
namespace {

constexpr int64_t max_time_steps = 4096;

/// The real numbers that a quantised tensor can hold. With no type, any.
struct Grid {
  DataType type = DataType::undefined;
  double scale = 1;
  double zero_point = 0;

  Value to_real(const Value& stored, const char* name) const {
    if (!stored || type == DataType::undefined) return stored;
    require(stored.type == type, "{} should be {}, but is {}", name, to_string(type),
            to_string(stored.type));
    return (cast(stored, DataType::float32) - zero_point) * scale;
  }

  Value to_stored(const Value& real) const {
    if (type == DataType::undefined) return real;
    return cast(map(Op::round, real / scale) + zero_point, type);
  }

  /// As to_real(to_stored(real)), in operations that have vector kernels.
  Value snap(const Value& real) const {
    if (type == DataType::undefined) return real;
    const Value steps = map(Op::max, map(Op::round, real / scale), lowest() - zero_point);
    return map(Op::min, steps, highest() - zero_point) * scale;
  }

  double lowest() const {
    return type == DataType::uint8 ? 0 : type == DataType::int8 ? INT8_MIN : INT16_MIN;
  }
  double highest() const { return type == DataType::uint8 ? UINT8_MAX : -lowest() - 1; }
};

/// The operands that may be quantised, as real numbers.
struct LstmOperands {
  Value x, w, r, h, c, projection;
  Grid h_grid, c_grid, hidden_grid;
};

class Lstm {
 public:
  Lstm(const Lowering& l, const LstmOperands& in)
      : l_(l), in_(in), coupled_(l.flag("coupled_gates")), gates_(coupled_ ? 3 : 4) {
    require_rank(in.x, 3, "X");
    require_rank(in.w, 2, "W");
    size_ = in.w.dim(0) / gates_;
    require(size_ > 0 && in.w.dim(0) % gates_ == 0, "W should have rows for {} gates, but has {}",
            gates_, in.w.dim(0).planned());
    if (in.projection) require_rank(in.projection, 2, "projection");
    width_ = in.projection ? in.projection.dim(0) : size_;
    require(in.projection || !l.has_input(projection_bias_at),
            "has projection_bias, but no projection");
    checked(in.w, {size_ * gates_, in.x.dim(2)}, "W");
    checked(in.r, {size_ * gates_, width_}, "R");
    checked(in.projection, {width_, size_}, "projection");
    checked(l.input(projection_bias_at), {width_}, "projection_bias");
    bias_ = checked(l.input(bias_at), {size_ * gates_}, "B");
    norm_ = checked(l.input(norm_at), {size_ * gates_}, "norm_scale");
    peepholes_ = checked(l.input(peepholes_at), {size_ * (gates_ - 1)}, "P");
  }

  /// Returns Y, and the last h and c, as they are stored.
  std::array<Value, 3> run() const {
    const int64_t layout = l_.integer("layout");
    require(layout == 0 || layout == 1, "attribute 'layout' should be 0 or 1, but is {}", layout);
    const int time_axis = static_cast<int>(layout);
    const Dim batch = in_.x.dim(1 - time_axis);
    const auto state = [&](const Value& initial, Dim extent, const char* name) {
      return initial ? checked(initial, {batch, extent}, name)
                     : broadcast_to(like(in_.x, 0), {batch, extent});
    };
    Value h = state(in_.h, width_, "initial_h");
    Value c = state(in_.c, size_, "initial_c");
    if (is_plain()) return run_whole(time_axis, h, c);
    if (in_.c_grid.type != DataType::undefined && l_.has("gate_scales"))
      return run_in_integers(time_axis, h, c);

    // A normalised gate gets its bias afterwards.
    const Value inputs = matmul(in_.x, transpose(in_.w, {1, 0}), norm_ ? Value() : bias_);
    const Value y = unroll(inputs, time_axis, h, [&](const Value& terms) {
      advance(matmul(h, transpose(in_.r, {1, 0})) + terms, h, c);
    });
    return {in_.h_grid.to_stored(y), in_.h_grid.to_stored(h), in_.c_grid.to_stored(c)};
  }

 private:
  /// Calls `step` with each time step of `inputs`, and returns what `h` was after each.
  template <class Step>
  Value unroll(const Value& inputs, int time_axis, const Value& h, const Step& step) const {
    const int64_t steps = in_.x.dim(time_axis).pin();
    if (steps > max_time_steps) {
      fail(ErrorCode::limit_exceeded, "X has {} time steps; the limit is {}", steps,
           max_time_steps);
    }
    Value y = l_.builder().allocate(h.type, {in_.x.dim(0), in_.x.dim(1), width_});
    for (int64_t done = 0; done < steps; ++done) {
      const int64_t time = l_.flag("reverse") ? steps - 1 - done : done;
      step(pick(inputs, time_axis, time));
      copy_into(h, pick(y, time_axis, time));
    }
    return y;
  }

  std::array<Value, 3> run_in_integers(int time_axis, const Value& real_h,
                                       const Value& real_c) const {
    for (const char* name : {"cell_clip", "projection_clip"}) limit_of(name);
    const IntegerLstmCell cell(l_);
    Value h = l_.has_input(h_at) ? l_.input(h_at) : in_.h_grid.to_stored(real_h);
    Value c = l_.has_input(c_at) ? l_.input(c_at) : in_.c_grid.to_stored(real_c);
    const Value y = unroll(cell.input_terms(), time_axis, h,
                           [&](const Value& terms) { cell.advance(terms, h, c); });
    return {y, h, c};
  }

  /// Whether the recurrent primitive has a vector kernel for this cell.
  bool is_plain() const {
    return !coupled_ && !norm_ && !peepholes_ && !in_.projection &&
           in_.c_grid.type == DataType::undefined && l_.string("activation") == "tanh";
  }

  std::array<Value, 3> run_whole(int time_axis, const Value& h, const Value& c) const {
    // The primitive takes the gates as i, o, f, c.
    const auto reordered = [&](const Value& all) {
      return concat({part(all, 0), part(all, 3), part(all, 1), part(all, 2)}, all.rank() - 1);
    };
    const Value inputs =
        matmul(in_.x, reordered(transpose(in_.w, {1, 0})), bias_ ? reordered(bias_) : bias_);
    const Value y = l_.builder().allocate(in_.x.type, {in_.x.dim(0), in_.x.dim(1), width_});
    const auto [last_h, last_c] =
        recurrent_into({.cell = kernels::CellKind::lstm,
                        .reverse = l_.flag("reverse"),
                        .activations = {{kernels::GateFunction::sigmoid}},
                        .cell_clip = limit_of("cell_clip")},
                       {move_axis(inputs, time_axis, 0), reordered(transpose(in_.r, {1, 0})), h, c},
                       move_axis(y, time_axis, 0));
    return {y, last_h, last_c};
  }

  Value checked(const Value& value, const Dims& shape, const char* name) const {
    if (!value) return value;
    require_same_type(value, in_.x, name);
    require_shape(value, shape, name);
    return value;
  }

  Value part(const Value& all, int gate) const {
    return slice(all, all.rank() - 1, size_ * gate, size_);
  }

  /// What the activation of `gate` is given. The cell's own gate has no peephole.
  Value gate_input(const Value& sums, int gate, const Value& c) const {
    Value sum = part(sums, gate);
    if (peepholes_ && c) sum = sum + c * part(peepholes_, std::min(gate, gates_ - 2));
    if (!norm_) return sum;
    sum = normalize(sum, 1, l_.real("epsilon")) * part(norm_, gate);
    return bias_ ? sum + part(bias_, gate) : sum;
  }

  Value activate(const Value& x) const {
    const int function = l_.choice("activation", {"tanh", "sigmoid", "relu", "relu6", "none"});
    if (function < 2) return map(function == 0 ? Op::tanh : Op::sigmoid, x);
    if (function == 4) return x;
    const Value positive = map(Op::max, x, 0.0);
    return function == 2 ? positive : map(Op::min, positive, 6.0);
  }

  float limit_of(const char* name) const {
    const float limit = l_.real(name);
    require(limit >= 0, "attribute '{}' should not be negative, but is {}", name, limit);
    return limit;
  }

  Value clipped(const Value& x, const char* name) const {
    const double limit = limit_of(name);
    return limit == 0 ? x : map(Op::min, map(Op::max, x, -limit), limit);
  }

  void advance(const Value& sums, Value& h, Value& c) const {
    const Value forget = map(Op::sigmoid, gate_input(sums, gates_ - 3, c));
    const Value input = coupled_ ? 1.0 - forget : map(Op::sigmoid, gate_input(sums, 0, c));
    const Value candidate = activate(gate_input(sums, gates_ - 2, {}));
    c = in_.c_grid.snap(clipped(forget * c + input * candidate, "cell_clip"));
    h = map(Op::sigmoid, gate_input(sums, gates_ - 1, c)) * activate(c);
    if (in_.projection) {
      h = matmul(in_.hidden_grid.snap(h), transpose(in_.projection, {1, 0}),
                 l_.input(projection_bias_at));
      h = clipped(h, "projection_clip");
    }
    h = in_.h_grid.snap(h);
  }

  const Lowering& l_;
  const LstmOperands& in_;
  bool coupled_;
  int gates_;
  Dim size_;   // of c
  Dim width_;  // of h
  Value bias_, norm_, peepholes_;
};

void set_outputs(Lowering& l, const LstmOperands& in) {
  for (int i = 0; const Value& output : Lstm(l, in).run()) l.set_output(i++, output);
}

void lower_extended(Lowering& l) {
  set_outputs(l, {typed_input(l, x_at, Types::reals, "X"), l.input(w_at), l.input(r_at),
                  l.input(h_at), l.input(c_at), l.input(projection_at)});
}

/// Either attribute's name may be null.
Grid read_grid(const Lowering& l, DataType type, const char* scale, const char* zero_point) {
  Grid grid{type};
  if (scale != nullptr) {
    grid.scale = l.real(scale);
    require(std::isnormal(l.real(scale)) && grid.scale > 0,
            "attribute '{}' should be positive, but is {}", scale, grid.scale);
  }
  if (zero_point != nullptr) {
    grid.zero_point = static_cast<double>(l.integer(zero_point));
    require(grid.zero_point >= grid.lowest() && grid.zero_point <= grid.highest(),
            "attribute '{}' should fit {}, but is {}", zero_point, to_string(type),
            l.integer(zero_point));
  }
  return grid;
}

/// With one scale, or one for each row.
Value real_weights(const Lowering& l, int index, int scale_index, const char* name) {
  const Value stored = l.input(index);
  const Value scale = l.input(scale_index);
  if (!stored) return {};
  require_rank(stored, 2, name);
  require(scale && scale.type == DataType::float32 && scale.rank() <= 1 &&
              (scale.count() == 1 || scale.count() == stored.dim(0)),
          "{}_scale should be float32, with one element or {}, but is {}", name,
          stored.dim(0).planned(), scale ? to_string(scale) : "absent");
  require_types(stored.type, Types::bytes, name);
  const Grid grid = read_grid(l, stored.type, nullptr, "weight_zero_point");
  return grid.to_real(stored, name) * reshape(scale, {scale.count(), 1});
}

void lower_quantized(Lowering& l) {
  const DataType type = typed_input(l, x_at, Types::bytes, "X").type;
  LstmOperands in;
  in.h_grid = read_grid(l, type, "h_scale", "h_zero_point");
  in.c_grid = read_grid(l, DataType::int16, "c_scale", nullptr);
  if (l.has("hidden_scale"))
    in.hidden_grid = read_grid(l, type, "hidden_scale", "hidden_zero_point");
  in.x = read_grid(l, type, "x_scale", "x_zero_point").to_real(l.input(x_at), "X");
  in.h = in.h_grid.to_real(l.input(h_at), "initial_h");
  in.c = in.c_grid.to_real(l.input(c_at), "initial_c");
  in.w = real_weights(l, w_at, w_scale_at, "W");
  in.r = real_weights(l, r_at, r_scale_at, "R");
  in.projection = real_weights(l, projection_at, projection_scale_at, "projection");
  set_outputs(l, in);
}

}  // namespace

LayerRows extended_lstm_layers() {
  const std::vector<AttributeInfo> common = {
      integer_attribute("coupled_gates", 0), string_attribute("activation", "tanh"),
      real_attribute("cell_clip", 0),        real_attribute("projection_clip", 0),
      real_attribute("epsilon", 1e-8f),      integer_attribute("layout", 0),
      integer_attribute("reverse", 0)};
  std::vector<AttributeInfo> quantized = common;
  quantized.insert(
      quantized.end(),
      {required_attribute("x_scale", AttributeKind::real), integer_attribute("x_zero_point", 0),
       required_attribute("h_scale", AttributeKind::real), integer_attribute("h_zero_point", 0),
       required_attribute("c_scale", AttributeKind::real),
       optional_attribute("hidden_scale", AttributeKind::real),
       integer_attribute("hidden_zero_point", 0), integer_attribute("weight_zero_point", 0),
       optional_attribute("gate_scales", AttributeKind::reals)});
  return {
      {"ExtendedLSTM", "X W R B? initial_h? initial_c? P? norm_scale? projection? projection_bias?",
       "Y Y_h? Y_c?", common, lower_extended},
      {"QuantizedLSTM",
       "X W R B? initial_h? initial_c? P? norm_scale? projection? projection_bias? W_scale R_scale "
       "projection_scale?",
       "Y Y_h? Y_c?", quantized, lower_quantized},
  };
}

}  // namespace hunch
