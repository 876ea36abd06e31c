#include "editor/document/comparison.h"

#include <algorithm>

#include "internal.h"
#include "tools/io/elements.h"
#include "tools/io/statistics.h"

namespace hunch::editor {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// The index in `others` of the port that stands for `ports[index]`: by either of its names, or
/// else by its place, unless another port's name has that.
std::optional<size_t> twin_port(std::span<const Port> ports, size_t index,
                                std::span<const Port> others) {
  const auto by_name = [&](const Port& port) {
    const std::optional<size_t> found = try_find_port(others, port.name);
    return found || port.tensor.empty() ? found : try_find_port(others, port.tensor);
  };
  if (const std::optional<size_t> found = by_name(ports[index])) return found;
  if (ports.size() != others.size() || std::ranges::count(ports, index, by_name) > 0) return {};
  return index;
}

Subject subject_for(const Subject& own, const Rival& rival) {
  Subject other = own;
  other.settings.backend = rival.backend;
  if (!rival.make_model) return other;
  other.outline = std::make_shared<Outline>(rival.make_model(own.outline->model()));
  const std::vector<Port>& ports = own.outline->inputs;
  const std::vector<Port>& others = other.outline->inputs;
  require_argument(others.size() == ports.size(), "it has {} inputs, and this model has {}",
                   others.size(), ports.size());
  for (size_t i = 0; i < others.size(); ++i) {
    const std::optional<size_t> twin = twin_port(others, i, ports);
    if (!twin) fail(ErrorCode::invalid_argument, "this model has no input '{}'", others[i].name);
    const TensorDescriptor& from = ports[*twin].descriptor;
    const TensorDescriptor& to = others[i].descriptor;
    const auto is_real = [](const TensorDescriptor& port) {
      return port.is_quantized() || is_floating_point(port.data_type());
    };
    const bool differs =
        from.data_type() != to.data_type() || from.quantization() != to.quantization();
    other.inputs[i] =
        differs && is_real(from) && is_real(to)
            ? same_values(own.inputs[*twin], from.quantization(), to.data_type(), to.quantization())
            : own.inputs[*twin];
  }
  return other;
}

/// An output declares its own quantisation, where its tensor may have none.
const Quantization& quantization_of(const OutputSlot& tensor) {
  for (const InputSlot* reader : tensor.readers()) {
    if (reader->descriptor().is_quantized()) return reader->descriptor().quantization();
  }
  return tensor.descriptor().quantization();
}

/// Nothing if one is real and the other is not.
std::optional<Difference> compare_tensors(const OutputSlot& own, Tensor a, const OutputSlot& other,
                                          Tensor b) {
  to_common_units(own, a, other, b);
  if (is_floating_point(a.data_type()) != is_floating_point(b.data_type())) return std::nullopt;
  if (a.shape() != b.shape()) {
    const std::string note = text("{} against {}", to_string(a.shape()), to_string(b.shape()));
    return Difference{&own, unbounded, unbounded, unbounded, -1, note};
  }
  Difference row = difference_between(a, b);
  row.tensor = &own;
  return row;
}

}  // namespace

Difference difference_between(const TensorView& a, const TensorView& b) {
  const io::Discrepancy gaps = io::measure_discrepancy(a, b);
  if (gaps.differing == 0) return {};
  if (gaps.unbounded > 0) return {nullptr, unbounded, unbounded, unbounded, gaps.worst_element};
  return {nullptr, gaps.largest, gaps.largest / std::max(gaps.magnitude_a, gaps.magnitude_b),
          gaps.root_mean_square, gaps.worst_element};
}

void to_common_units(const OutputSlot& own, Tensor& a, const OutputSlot& other, Tensor& b) {
  if (a.data_type() == b.data_type() && quantization_of(own) == quantization_of(other)) return;
  Tensor real_a = io::dequantized(a, quantization_of(own));
  Tensor real_b = io::dequantized(b, quantization_of(other));
  // Optimising may drop what one of two equal tensors declares.
  if (a.data_type() == b.data_type() && real_a.data_type() != real_b.data_type()) return;
  a = std::move(real_a);
  b = std::move(real_b);
}

const OutputSlot* Comparison::match(const Outline& own, const OutputSlot& tensor) const {
  const Outline& other = *rival.outline;
  const auto source_of = [](const Outline& outline, size_t output) {
    return tensor_of(outline.layer_of(outline.outputs[output]));
  };
  for (size_t i = 0; &own != &other && i < own.outputs.size(); ++i) {
    if (source_of(own, i) != &tensor) continue;
    const std::optional<size_t> twin = twin_port(own.outputs, i, other.outputs);
    if (twin && other.outputs[*twin].name == own.outputs[i].name) return source_of(other, *twin);
    if (twin && !other.match(tensor)) return source_of(other, *twin);
  }
  return other.match(tensor);
}

const Difference* Comparison::first_beyond(double tolerance) const {
  const auto found =
      std::ranges::find_if(rows, [&](const Difference& row) { return row.relative > tolerance; });
  return found == rows.end() ? nullptr : &*found;
}

Comparison compare(const Subject& subject, const Rival& rival, EditorJob& job) {
  Comparison result{rival.label, subject_for(subject, rival)};
  const auto match = [&](const OutputSlot* tensor) {
    return result.match(*subject.outline, *tensor);
  };
  std::vector<const OutputSlot*> shared = subject.outline->computed_tensors();
  result.unmatched = std::erase_if(shared, [&](auto* tensor) { return !match(tensor); });
  std::string failure;
  in_batches(subject, shared, job, [&](auto batch) {
    std::vector<const OutputSlot*> matches;
    for (const OutputSlot* tensor : batch) matches.push_back(match(tensor));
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
  require_argument(!result.rows.empty(), "the two runs have no tensor of the same name");
  return result;
}

}  // namespace hunch::editor
