// Spectra, complex numbers and noise.
#include "tflite/operation.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

void convert_rfft2d(Operation& op) {
  Graph& graph = op.graph();
  const Term lengths = op.list(1);
  const Term height = pick(lengths, 0, 0);
  Term y = compute("DFT", {unsqueeze(op.real(0), {-1}), pick(lengths, 0, 1), graph.scalar(-2)},
                   {{"onesided", 1}});
  // The converter writes every one-dimensional transform as an image of one row.
  const bool is_one_row = height.is_constant() && integers_of(height) == Integers{1};
  y = is_one_row ? slice(y, -3, 0, 1) : compute("DFT", {y, height, graph.scalar(-3)});
  op.set_operand(complex_operand(y));
}

Term part_of(Operation& op, bool imaginary) {
  op.choose_part(imaginary);
  Term part = op.input(0);
  op.choose_part(std::nullopt);  // what is made of a part is real
  return part;
}

void convert_complex_abs(Operation& op) {
  const Term real = part_of(op, false);
  const Term imaginary = part_of(op, true);
  const Term square = real * real;
  op.set_output(compute("Sqrt", {square + imaginary * imaginary}));
}

/// Two layers with different seeds give different samples.
Attributes seed_of(const Operation& op) {
  const auto& options = op.options<schema::RandomOptions>();
  if (options.seed() == 0 && options.seed2() == 0) return {};
  constexpr uint64_t exact_in_float = (uint64_t{1} << 24) - 3;
  const uint64_t mixed =
      static_cast<uint64_t>(options.seed()) * 65537 + static_cast<uint64_t>(options.seed2());
  return {{"seed", static_cast<float>(mixed % exact_in_float)}};
}

void draw_samples(Operation& op, const std::string& type) {
  const Term shape = op.list(0);
  Attributes attributes = seed_of(op);
  if (!shape.is_constant()) {
    const Term zeros = compute("Expand", {cast(like(shape, 0), DataType::float32), shape});
    return op.set_output(compute(type + "Like", {zeros}, attributes));
  }
  attributes.push_back({"shape", integers_of(shape)});
  op.set_output(op.graph().add(type, {}, attributes, {DataType::float32})[0]);
}

void convert_multinomial(Operation& op) {
  Attributes attributes = seed_of(op);
  attributes.push_back({"sample_size", op.integer(1)});
  attributes.push_back({"dtype", static_cast<int64_t>(op.output_descriptor().data_type())});
  op.set_output(compute("Multinomial", {op.real(0)}, attributes));
}

}  // namespace

OperatorRows signal_operators() {
  return {
      {"COMPLEX_ABS", convert_complex_abs},
      {"IMAG", [](Operation& op) { op.set_output(part_of(op, true)); }},
      {"MULTINOMIAL", convert_multinomial},
      {"RANDOM_STANDARD_NORMAL", [](Operation& op) { draw_samples(op, "RandomNormal"); }},
      {"RANDOM_UNIFORM", [](Operation& op) { draw_samples(op, "RandomUniform"); }},
      {"REAL", [](Operation& op) { op.set_output(part_of(op, false)); }},
      {"RFFT2D", convert_rfft2d},
  };
}

}  // namespace hunch::tflite
