#include "editor/document/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "cli/io/elements.h"
#include "editor/document/statistics.h"

namespace hunch::editor {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// Calls `body(index, a, b, a - b)` for each element.
template <class Body>
void for_pairs(const TensorView& a, const TensorView& b, Body body) {
  std::array<double, 256> left;
  std::array<double, 256> right;
  const int64_t count = a.shape.count();
  for (int64_t index = 0; index < count;) {
    const auto size = static_cast<size_t>(std::min<int64_t>(std::ssize(left), count - index));
    read_elements(a, index, 1, {left.data(), size});
    read_elements(b, index, 1, {right.data(), size});
    for (size_t i = 0; i < size; ++i) {
      const bool same = left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]));
      body(index++, left[i], right[i], same ? 0 : left[i] - right[i]);
    }
  }
}

Subject subject_for(const Subject& own, const Rival& rival) {
  Subject other = own;
  other.settings.backend = rival.backend;
  if (!rival.make_model) return other;
  other.outline = std::make_shared<Outline>(rival.make_model(own.outline->model()));
  const std::vector<Port>& ports = own.outline->inputs;
  if (other.outline->inputs.size() != ports.size()) {
    fail(ErrorCode::invalid_argument, "it has {} inputs, and this model has {}",
         other.outline->inputs.size(), ports.size());
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto named = std::ranges::find(ports, other.outline->inputs[i].name, &Port::name);
    if (named != ports.end()) other.inputs[i] = own.inputs[named - ports.begin()];
  }
  return other;
}

/// Nothing if one is real and the other is not.
std::optional<Difference> compare_tensors(const OutputSlot& own, Tensor a, const OutputSlot& other,
                                          Tensor b) {
  if (a.data_type() != b.data_type()) {
    a = dequantized(a, own.descriptor());
    b = dequantized(b, other.descriptor());
    if (is_floating_point(a.data_type()) != is_floating_point(b.data_type())) return std::nullopt;
  }
  Difference row =
      a.shape() == b.shape()
          ? difference_between(a, b)
          : Difference{
                nullptr,   unbounded,
                unbounded, unbounded,
                -1,        text("{} against {}", to_string(a.shape()), to_string(b.shape()))};
  row.tensor = &own;
  return row;
}

}  // namespace

Difference difference_between(const TensorView& a, const TensorView& b) {
  Difference found;
  double magnitude = 0;
  double squares = 0;
  for_pairs(a, b, [&](int64_t index, double left, double right, double gap) {
    const double error = std::isnan(gap) ? unbounded : std::abs(gap);
    if (error > found.largest) {
      found.largest = error;
      found.worst_element = index;
    }
    squares += error * error;
    for (const double value : {left, right}) {
      if (std::isfinite(value)) magnitude = std::max(magnitude, std::abs(value));
    }
  });
  if (found.largest == 0) return found;
  found.relative = magnitude > 0 ? found.largest / magnitude : unbounded;
  found.root_mean_square = std::sqrt(squares / static_cast<double>(a.shape.count()));
  return found;
}

Tensor subtract(const TensorView& a, const TensorView& b) {
  if (a.shape != b.shape) {
    fail(ErrorCode::invalid_argument, "the shapes differ: {} and {}", to_string(a.shape),
         to_string(b.shape));
  }
  Tensor result = unwrap(Tensor::zeros(DataType::float32, a.shape));
  float* out = result.as_mutable<float>().data();
  for_pairs(a, b, [&](int64_t i, double, double, double gap) { out[i] = static_cast<float>(gap); });
  return result;
}

Tensor dequantized(const Tensor& tensor, const TensorDescriptor& declared) {
  const Quantization& how = declared.quantization();
  if (is_floating_point(tensor.data_type()) || how.scales.size() != 1) return tensor;
  const auto zero = static_cast<double>(how.zero_points.empty() ? 0 : how.zero_points[0]);
  Tensor real = unwrap(Tensor::zeros(DataType::float32, tensor.shape()));
  for (int64_t i = 0; float& value : real.as_mutable<float>()) {
    value = static_cast<float>((io::get_element(tensor, i++) - zero) * how.scales[0]);
  }
  return real;
}

const Difference* Comparison::first_beyond(double tolerance) const {
  const auto found =
      std::ranges::find_if(rows, [&](const Difference& row) { return row.relative > tolerance; });
  return found == rows.end() ? nullptr : &*found;
}

Comparison compare(const Subject& subject, const Rival& rival, Job& job) {
  Comparison result{rival.label, subject_for(subject, rival)};
  const Outline& other = *result.rival.outline;
  std::vector<const OutputSlot*> shared = subject.outline->computed_tensors();
  result.unmatched = std::erase_if(shared, [&](auto* tensor) { return !other.match(*tensor); });
  std::string failure;
  in_batches(subject, shared, job, [&](auto batch) {
    std::vector<const OutputSlot*> matches;
    for (const OutputSlot* tensor : batch) matches.push_back(other.match(*tensor));
    const std::vector<Captured> a = capture(subject, batch, job);
    const std::vector<Captured> b = capture(result.rival, matches, job);
    for (size_t i = 0; i < batch.size(); ++i) {
      job.check();
      using enum Captured::Outcome;
      if (a[i].outcome != computed) continue;
      if (b[i].outcome == failed && failure.empty()) failure = b[i].why;
      auto row = b[i].outcome == computed
                     ? compare_tensors(*batch[i], a[i].tensor, *matches[i], b[i].tensor)
                     : std::nullopt;
      if (row) result.rows.push_back(std::move(*row));
      result.unmatched += !row;
    }
  });
  if (!failure.empty()) fail(ErrorCode::invalid_argument, "{}", failure);
  if (result.rows.empty()) {
    fail(ErrorCode::invalid_argument, "the two runs have no tensor of the same name");
  }
  return result;
}

}  // namespace hunch::editor
