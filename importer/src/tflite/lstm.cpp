// The three LSTM operators.
#include "tflite/operators.h"
#include "tflite/weights.h"

namespace hunch::tflite {
namespace {

/// Where one direction's inputs are. Gates come in the order i, f, c, o, and only c has no
/// peephole.
struct LstmPlaces {
  int x = 0;
  int w = 1;
  int h = 18;
  std::optional<int> norm = 20;

  int r() const { return w + 4; }
  int peepholes() const { return w + 8; }
  int bias() const { return w + 11; }
  int projection() const { return w + 15; }
  int projection_bias() const { return w + 16; }
  int c() const { return h + 1; }
};

const char* activation_name(schema::Activation activation) {
  if (activation == schema::Activation::relu_n1_to_1 || activation > schema::Activation::tanh ||
      activation < schema::Activation::none) {
    fail(ErrorCode::unsupported, "the activation {} is not supported",
         static_cast<int>(activation));
  }
  return schema::EnumNameActivation(activation);
}

class LstmDirection {
 public:
  LstmDirection(Operation& op, const LstmPlaces& at)
      : op_(op), at_(at), x_(op.operand(at.x)), first_gate_(op.has(at.w) ? 0 : 1) {}

  /// `x` is the input as a sequence. Updates the state, and gives Y.
  template <class Options>
  Term run(const Term& x, const Options& options, bool batch_first, bool reverse = false) {
    // The interpreter's integer cell always uses tanh, whatever the options say.
    const char* activation = is_real() ? activation_name(options.activation()) : "tanh";
    attributes_ = {
        {"coupled_gates", first_gate_},     {"activation", activation},
        {"cell_clip", options.cell_clip()}, {"projection_clip", options.projection_clip()},
        {"layout", batch_first ? 1 : 0},    {"reverse", reverse ? 1 : 0}};
    return add_layer(x);
  }

 private:
  Term add_layer(const Term& x) {
    const Terms inputs = is_real() ? real_inputs(x) : quantized_inputs(x);
    const Terms outputs = op_.graph().add(is_real() ? "ExtendedLSTM" : "QuantizedLSTM", inputs,
                                          attributes_, {x.type, x.type, inputs[5].type});
    store_state(at_.h, outputs[1]);
    store_state(at_.c(), outputs[2]);
    return outputs[0];
  }

  bool is_real() const { return is_floating_point(x_.type); }
  bool has_norm() const { return at_.norm && op_.has(*at_.norm + 1); }
  FileTensor weights(int index) const { return weights_of(op_, index, x_.type); }

  /// `part(gate)` of each gate, joined.
  template <class Part>
  Term by_gate(const Part& part, int gates = 4) const {
    Terms parts;
    for (int gate = first_gate_; gate < gates; ++gate) parts.push_back(part(gate));
    return concat(parts, 0);
  }

  Term real_gates(int first, int gates = 4) const {
    return by_gate([&](int gate) { return weights(first + gate).real(); }, gates);
  }

  Term peepholes() const {
    return op_.has(at_.peepholes() + 1) ? real_gates(at_.peepholes(), 3) : Term();
  }
  Term norm_scales() const { return has_norm() ? real_gates(*at_.norm) : Term(); }

  /// A row for each batch entry, whatever shape the file gives the variable.
  Term state(int index, const Term& rows_like, int64_t axis) const {
    Term value = op_.input(index);
    if (op_.rank(index) == 2) return value;
    const Term width = slice(shape_of(rows_like), 0, axis, axis + 1);
    return compute("Reshape", {value, concat({op_.graph().list({-1}), width}, 0)});
  }
  void store_state(int index, const Term& rows) {
    op_.update(index, op_.rank(index) == 2
                          ? rows
                          : compute("Reshape", {rows, shape_of(op_.input(index))}));
  }
  Term initial_h() const { return state(at_.h, op_.operand(at_.r() + 1).stored, 1); }
  Term initial_c() const { return state(at_.c(), op_.operand(at_.r() + 1).stored, 0); }

  Terms real_inputs(const Term& x) const {
    const bool projects = op_.has(at_.projection());
    return {x,
            real_gates(at_.w),
            real_gates(at_.r()),
            real_gates(at_.bias()),
            initial_h(),
            initial_c(),
            peepholes(),
            norm_scales(),
            projects ? weights(at_.projection()).real() : Term(),
            projects && op_.has(at_.projection_bias()) ? op_.real(at_.projection_bias()) : Term()};
  }

  Term row_scales(int index) const {
    const FileTensor matrix = weights(index);
    if (matrix.zero_point() != 0) fail(ErrorCode::unsupported, "weights should be symmetric");
    const Term scales = op_.graph().reals(
        matrix.quantization.axis == 0 ? matrix.quantization.scales : std::vector{matrix.scale()});
    if (!matrix.stored.is_constant()) fail(ErrorCode::unsupported, "weights should be constant");
    return compute("Expand", {scales, slice(shape_of(matrix.stored), 0, 0, 1)});
  }

  Term quantized_bias(int gate) const {
    const int index = at_.bias() + gate;
    if (!has_norm()) return present(bias_of(op_, index, x_, weights(at_.w + gate)));
    // The interpreter keeps a normalised gate with ten bits after the point.
    const FileTensor normalized({}, {{1.0F / 1024}, {0}});
    return present(bias_of(op_, index, normalized, weights(*at_.norm + gate)));
  }

  static Term present(const Term& bias) {
    if (!bias) fail(ErrorCode::invalid_model, "a gate has no bias");
    return bias;
  }

  /// The interpreter's gates have 12 bits after the point, but for those that it normalises.
  std::vector<float> gate_scales(const Integers& intermediates) const {
    std::vector<float> scales;
    for (int gate = first_gate_; gate < 4; ++gate) {
      const auto declared = [&] {
        return FileTensor({}, op_.scope().descriptor(intermediates[gate]).quantization()).scale();
      };
      scales.push_back(has_norm() ? declared() : 0x1p-12F);
    }
    return scales;
  }

  Terms quantized_inputs(const Term& x) {
    const Integers between = op_.file().read(op_.source().intermediates());
    if (size_of(x.type) != 1 || between.size() != 5) {
      fail(ErrorCode::unsupported,
           "a quantised LSTM should have 8-bit inputs and 5 intermediates, but has {} and {}",
           to_string(x.type), between.size());
    }
    const FileTensor h = op_.operand(at_.h);
    attributes_.insert(attributes_.end(), {{"x_scale", x_.scale()},
                                           {"x_zero_point", x_.zero_point()},
                                           {"h_scale", h.scale()},
                                           {"h_zero_point", h.zero_point()},
                                           {"c_scale", op_.operand(at_.c()).scale()},
                                           {"gate_scales", gate_scales(between)}});
    Term projection;
    Term projection_bias;
    Term projection_scales;
    if (op_.has(at_.projection())) {
      const FileTensor hidden({}, op_.scope().descriptor(between[4]).quantization());
      attributes_.insert(attributes_.end(), {{"hidden_scale", hidden.scale()},
                                             {"hidden_zero_point", hidden.zero_point()}});
      projection = op_.input(at_.projection());
      projection_bias = bias_of(op_, at_.projection_bias(), hidden, weights(at_.projection()));
      projection_scales = row_scales(at_.projection());
    }
    return {x,
            by_gate([&](int gate) { return op_.input(at_.w + gate); }),
            by_gate([&](int gate) { return op_.input(at_.r() + gate); }),
            by_gate([&](int gate) { return quantized_bias(gate); }),
            initial_h(),
            initial_c(),
            peepholes(),
            norm_scales(),
            projection,
            projection_bias,
            by_gate([&](int gate) { return row_scales(at_.w + gate); }),
            by_gate([&](int gate) { return row_scales(at_.r() + gate); }),
            projection_scales};
  }

  Operation& op_;
  LstmPlaces at_;
  FileTensor x_;
  int first_gate_;  // 1 if i is coupled to f
  Attributes attributes_;
};

/// TensorFlow's BasicLSTMCell: one matrix over x and h, for the gates i, c, f, o.
void convert_basic_lstm(Operation& op) {
  const FileTensor x = op.operand(0);
  const FileTensor weights = op.operand(2);
  const Term joined = concat({x.real(), op.real(1)}, -1);
  const Term bias = bias_of(op, 3, x, weights);
  const Term product = compute("MatMul", {joined, weights.permuted({1, 0}).real()});
  const Term sums = bias ? product + bias : product;
  const Terms gates = op.graph().add("Split", {sums}, {{"axis", -1}, {"num_outputs", 4}},
                                     std::vector(4, sums.type));
  const auto sigmoid = [&](int gate) { return compute("Sigmoid", {gates[gate]}); };
  const Term added = compute("Mul", {sigmoid(0), compute("Tanh", {gates[1]})});
  const Term c = added + compute("Mul", {sigmoid(2), op.real(4)});
  const Term h = compute("Mul", {sigmoid(3), compute("Tanh", {c})});
  op.set_outputs({h, c, joined, sums});
  op.update(1, h);
  op.update(4, c);
}

void convert_lstm(Operation& op) {
  const auto& options = op.options<schema::LSTMOptions>();
  if (options.basic_kernel()) return convert_basic_lstm(op);
  LstmDirection cell(op, {});
  if (op.rank(0) == 3) return op.set_output(cell.run(op.input(0), options, false));
  op.set_output(pick(cell.run(unsqueeze(op.input(0), {0}), options, false), 0, 0));
}

void convert_sequence_lstm(Operation& op) {
  const auto& options = op.options<schema::UnidirectionalSequenceLSTMOptions>();
  require_supported(!options.diagonal_recurrence(), "diagonal recurrent weights are not supported");
  op.set_output(LstmDirection(op, {}).run(op.input(0), options, !options.time_major()));
}

void convert_bidirectional_lstm(Operation& op) {
  const auto& options = op.options<schema::BidirectionalSequenceLSTMOptions>();
  const int backward_x = backward_input(op, 39, 41);
  const Term forward = LstmDirection(op, {.h = 35, .norm = std::nullopt})
                           .run(op.input(0), options, !options.time_major());
  const Term backward = LstmDirection(op, {.x = backward_x, .w = 18, .h = 37, .norm = std::nullopt})
                            .run(op.input(backward_x), options, !options.time_major(), true);
  set_directions(op, forward, backward, options.merge_outputs());
}

}  // namespace

OperatorRows lstm_operators() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM", convert_bidirectional_lstm},
      {"LSTM", convert_lstm},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", convert_sequence_lstm},
  };
}

}  // namespace hunch::tflite
