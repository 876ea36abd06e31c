#include "editor/document/survey.h"

#include "internal.h"

namespace hunch::editor {
namespace {

constexpr size_t most_kept_bytes = size_t{256} << 20U;

std::string cause_of_nan(const Survey& survey, const Layer& layer) {
  if (layer.type() == "Input") return "It is in the input itself.";
  std::string cause = "What it reads is finite, so the layer makes it.";
  for (int i = 0; i < layer.input_count(); ++i) {
    const OutputSlot* source = layer.input(i).source();
    if (!source) continue;
    const Tensor* weight = source->layer().constant();
    const Sighting* seen = survey.find(*source);
    const io::Statistics read = weight ? io::measure(*weight)
                                : seen ? seen->statistics
                                       : io::Statistics();
    if (read.nans > 0) return text("Its weight '{}' holds NaN.", title_of(*source));
    if (read.infinities > 0) cause = text("It reads an infinity from '{}'.", title_of(*source));
  }
  return cause;
}

std::string verdict_on_nans(const Survey& survey) {
  if (survey.first_nan) {
    const Layer& layer = survey.first_nan->layer();
    return text("The first NaN is in '{}'. {}", title_of(layer), cause_of_nan(survey, layer));
  }
  if (survey.first_infinity) {
    return text("No tensor holds a NaN. The first infinity is in '{}'.",
                title_of(survey.first_infinity->layer()));
  }
  return survey.first_failure ? "No tensor holds a NaN, as far as the model runs."
                              : "No tensor holds a NaN or an infinity.";
}

}  // namespace

const Sighting* Survey::find(const OutputSlot& tensor) const {
  const auto found = tensors.find(&tensor);
  return found == tensors.end() ? nullptr : &found->second;
}

Survey take_survey(const Subject& subject, EditorJob& job) {
  Survey survey;
  size_t kept_bytes = 0;
  const auto note = [&](const OutputSlot* tensor, Captured captured) {
    job.check();
    Sighting& seen = survey.tensors[tensor] = {std::move(captured)};
    const auto first = [&](const OutputSlot*& earliest, bool applies) {
      if (applies && !earliest) earliest = tensor;
    };
    first(survey.first_failure, seen.captured.outcome == Captured::Outcome::failed);
    if (seen.captured.outcome != Captured::Outcome::computed) return;
    Tensor& value = seen.captured.tensor;
    seen.form = {value.data_type(), value.shape(), nullptr};
    seen.statistics = io::measure(value);
    first(survey.first_nan, seen.statistics.nans > 0);
    first(survey.first_infinity, seen.statistics.infinities > 0);
    if ((kept_bytes += value.bytes().size()) > most_kept_bytes) value = {};
  };
  const Outline& outline = *subject.outline;
  for (size_t i = 0; i < subject.inputs.size(); ++i) {
    note(&outline.layer_of(outline.inputs[i]).output(), {.tensor = subject.inputs[i]});
  }
  in_batches(subject, outline.computed_tensors(), job, [&](auto batch) {
    for (size_t i = 0; Captured & result : capture(subject, batch, job)) {
      note(batch[i++], std::move(result));
    }
  });
  survey.nan_verdict = verdict_on_nans(survey);
  return survey;
}

}  // namespace hunch::editor
