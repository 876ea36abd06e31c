// A Document's selection, and what it knows of tensors' elements.
#include "editor/document/document.h"
#include "internal.h"

namespace hunch::editor {
namespace {

Tensor capture_one(const Subject& subject, const OutputSlot* tensor, EditorJob& job) {
  if (!tensor) fail(ErrorCode::invalid_argument, "The other model has no tensor of this name.");
  if (const Tensor* weight = tensor->layer().constant()) return *weight;
  const Captured result = capture(subject, {&tensor, 1}, job)[0];
  if (result.outcome != Captured::Outcome::computed) {
    fail(ErrorCode::invalid_state, "{}", result.why);
  }
  return result.tensor;
}

}  // namespace

void Document::select(const Selection& selection) {
  if (selection == selection_) return;
  selection_ = selection;
  revealed_element_ = -1;
  if (std::exchange(stepping_, false)) ++revision_;
}

void Document::select_any(const std::shared_ptr<const Layer>& layer, int output) {
  const Outline& outline = *subject_.outline;
  if (outline.place_of(*layer)) return select({layer.get(), output});
  // A fused layer gives its tensor the name of the last one that it stands for.
  const OutputSlot* tensor =
      output < layer->output_count() ? outline.match(layer->output(output)) : nullptr;
  select(tensor ? Selection{&tensor->layer(), tensor->index(), layer}
                : Selection{outline.match(*layer), output, layer});
}

void Document::reveal(const OutputSlot& tensor, int64_t element) {
  select(tensor);
  revealed_element_ = element;
  ++reveals_;
}

const OutputSlot* Document::selected_tensor() const {
  const Layer* optimized = selection_.optimized.get();
  if (optimized && optimized->constant()) return &optimized->output();
  if (selection_.layer) return tensor_of(*selection_.layer, selection_.output);
  if (optimized || !subject_.outline || subject_.outline->outputs.empty()) return nullptr;
  return tensor_of(subject_.outline->layer_of(subject_.outline->outputs[0]));
}

const Tensor* Document::known_value(const OutputSlot& tensor) const {
  if (const Tensor* weight = tensor.layer().constant()) return weight;
  const Outline& outline = *subject_.outline;
  for (size_t i = 0; i < subject_.inputs.size(); ++i) {
    if (&outline.layer_of(outline.inputs[i]) == &tensor.layer()) return &subject_.inputs[i];
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (tensor_of(outline.layer_of(outline.outputs[i])) == &tensor) return &outputs_[i];
  }
  const Sighting* seen = survey_ && survey_stamp_ == stamp_ ? survey_->find(tensor) : nullptr;
  const bool kept = seen && seen->captured.tensor.data_type() != DataType::undefined;
  return kept ? &seen->captured.tensor : nullptr;
}

const Viewed& Document::viewed() {
  const OutputSlot* slot = selected_tensor();
  const bool compared = comparison_ && slot && subject_.outline->place_of(slot->layer());
  const Side wanted = compared ? side : Side::own;
  if (slot != viewed_.slot || wanted != viewed_.side) {
    runs_.cancel(job_view);
    sums_.cancel(job_view);
    viewed_ = {slot, wanted};
    viewed_owner_ = selection_.optimized;  // so that no other tensor can come to have its address
    view_stamp_ = 0;
  }
  const bool settled = viewed_.value && wanted == Side::own && slot->layer().constant();
  if (slot && !settled && view_stamp_ != stamp_ && !runs_.pending(job_view) &&
      !sums_.pending(job_view)) {
    start_view();
  }
  return viewed_;
}

void Document::start_view() {
  const OutputSlot* slot = viewed_.slot;
  const Side which = viewed_.side;
  const Tensor* known = known_value(*slot);
  const bool takes_a_run = !known || which != Side::own;
  if (takes_a_run && runs_.pending(job_run)) return;  // which may well supply it
  view_stamp_ = stamp_;
  if (takes_a_run && !can_run()) {
    viewed_ = {slot, which, nullptr, "It takes a run, and not all inputs are at hand."};
    return;
  }
  const auto work = [this, slot, which, subject = subject_, comparison = comparison_,
                     given = known ? std::optional(*known)
                                   : std::nullopt](EditorJob& job) -> Jobs::Finish {
    const auto own = [&] { return given ? *given : capture_one(subject, slot, job); };
    Tensor tensor = which == Side::rival ? Tensor() : own();
    if (which != Side::own) {
      const OutputSlot* match = comparison->match(*subject.outline, *slot);
      Tensor other = capture_one(comparison->rival, match, job);
      if (which == Side::difference) to_common_units(*slot, tensor, *match, other);
      tensor = which == Side::rival ? other : io::subtract(tensor, other);
    }
    return [this, value = std::make_shared<const io::MeasuredTensor>(tensor)] {
      viewed_.value = value;
      viewed_.why_not.clear();
      view_is_stale_ = false;
    };
  };
  (takes_a_run ? runs_ : sums_)
      .post(job_view, "Reading a tensor", work, [this](const Error& error) {
        viewed_.value = nullptr;
        viewed_.why_not = error.message;
      });
}

void Document::start_survey() {
  runs_.post(
      job_survey, "Looking at every tensor",
      [this, subject = subject_, stamp = stamp_](EditorJob& job) -> Jobs::Finish {
        return [this, stamp, survey = std::make_shared<const Survey>(take_survey(subject, job))] {
          survey_ = survey;
          survey_stamp_ = stamp;
          ++revision_;
          if (std::exchange(seeking_nan_, false)) reveal_first_nan();
        };
      },
      reporter());
}

void Document::find_first_nan() {
  if (!can_run()) return;
  continuous_ = false;
  if (survey_ && survey_stamp_ == stamp_ && !runs_.pending(job_repeat)) return reveal_first_nan();
  seeking_nan_ = true;
  // Each of these ends in a survey.
  if (!runs_.pending(job_run) && !runs_.pending(job_repeat) && !runs_.pending(job_survey)) {
    start_survey();
  }
}

void Document::reveal_first_nan() {
  const OutputSlot* tensor = survey_->first_nan ? survey_->first_nan : survey_->first_infinity;
  notice = {survey_->nan_verdict, tensor ? Notice::Tone::bad : Notice::Tone::good};
  if (!tensor) return;
  const io::Statistics& found = survey_->find(*tensor)->statistics;
  side = Side::own;
  reveal(*tensor, survey_->first_nan ? found.first_nan : found.first_infinity);
}

void Document::compare_with(Rival rival) {
  rival_ = std::move(rival);
  start_comparison();
}

void Document::start_comparison() {
  if (!rival_ || !can_run()) return;
  comparison_error_.clear();
  runs_.post(
      job_compare, "Comparing",
      [this, subject = subject_, rival = *rival_](EditorJob& job) -> Jobs::Finish {
        return [this, result = std::make_shared<const Comparison>(compare(subject, rival, job))] {
          comparison_ = result;
          view_stamp_ = 0;
          ++revision_;
        };
      },
      [this](const Error& error) {
        comparison_ = {};
        comparison_error_ = text("{}: {}", rival_->label, error.message);
        ++revision_;
      });
}

}  // namespace hunch::editor
