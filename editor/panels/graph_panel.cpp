#include "editor/panels/graph_panel.h"

#include <algorithm>

#include "internal.h"

namespace hunch::editor {
namespace {

void add_timings(const Outline& outline, const Timings& timings, GraphDecorations& decorations) {
  for (const StepTiming& timing : timings.steps) {
    for (const Layer* layer : timing.layers) {
      LayerDecoration& look = decorations.layers[outline.top_of(*layer).id()];
      // What is fused behind a layer costs next to nothing.
      if (layer == timing.layers[0]) look.seconds = look.seconds.value_or(0) + timing.median;
      if (timing.layers.size() > 1 && !outline.place_of(*layer)->holder) {
        look.fused_into = outline.top_of(*timing.layers[0]).id();
      }
      // A layer with any step on the CPU has fallen back to it.
      if (look.backend.empty() || timing.step.backend == Backend::cpu) {
        look.backend = to_string(timing.step.backend);
      }
      if (look.note.empty() && !outline.place_of(*layer)->holder)
        look.note = "Kernel: " + timing.step.kernel;
    }
  }
}

void add_sightings(const Layer& layer, const Survey& survey, LayerDecoration& look) {
  size_t bytes = 0;
  for (int i = 0; i < layer.output_count(); ++i) {
    const Sighting* seen = survey.find(layer.output(i));
    const bool computed = seen && seen->captured.outcome == Captured::Outcome::computed;
    look.shapes.push_back(computed ? join(seen->form.shape, "×") : "");
    if (computed) bytes += seen->form.size_bytes();
  }
  for (int i = 0; i < layer.input_count(); ++i) {
    const OutputSlot* source = layer.input(i).source();
    if (source && source->layer().constant()) bytes += source->layer().constant()->bytes().size();
  }
  if (does_work(layer)) look.bytes = static_cast<double>(bytes);
}

}  // namespace

GraphDecorations decorate(const Document& document) {
  const Outline& outline = *document.outline();
  GraphDecorations decorations;
  const auto look_of = [&](const Layer& layer) -> LayerDecoration& {
    return decorations.layers[outline.top_of(layer).id()];
  };
  const auto mark = [&](const Layer& layer, LayerMark kind, const std::string& note) {
    look_of(layer).mark = kind;
    look_of(layer).note = note;
  };
  if (document.timings()) add_timings(outline, *document.timings(), decorations);
  if (const Survey* survey = document.survey()) {
    for (const Layer* layer : outline.model().layers()) {
      if (!layer->constant()) add_sightings(*layer, *survey, look_of(*layer));
    }
    if (survey->first_nan) mark(survey->first_nan->layer(), LayerMark::failed, survey->nan_verdict);
    if (const OutputSlot* failure = survey->first_failure;
        failure && !document.run_error().empty()) {
      mark(failure->layer(), LayerMark::failed, survey->find(*failure)->captured.why);
    }
  }
  if (const Comparison* comparison = document.comparison()) {
    for (const Difference& row : comparison->rows) {
      std::optional<double>& error = look_of(row.tensor->layer()).error;
      error = std::max(error.value_or(0), row.relative);
    }
  }
  for (const Layer* layer : outline.layers()) {
    if (layer->type() != "StandIn" || document.has_custom_layers()) continue;
    mark(*layer, LayerMark::unsupported, text("Hunch has no operator {}.", operator_of(*layer)));
  }
  if (const Layer* next = document.next_step()) decorations.next_layer = outline.top_of(*next).id();
  return decorations;
}

void GraphPanel::draw(Document& document) {
  if (outline_ != document.outline()) {
    const bool reload = outline_ && document.is_reload();
    outline_ = document.outline();
    reload ? view.reload_model(outline_->model()) : view.set_model(outline_->model());
    selection_ = {};
  }
  if (std::exchange(revision_, document.revision()) != document.revision()) {
    view.set_decorations(decorate(document));
  }
  if (selection_ != document.selection()) {
    selection_ = document.selection();
    view.select(selection_.layer ? std::optional(outline_->top_of(*selection_.layer).id())
                                 : std::nullopt);
  }
  if (!view.draw()) return;
  const GraphSelection& picked = view.selection();
  if (picked.shown) {
    document.select_any(picked.shown, picked.output);
  } else {
    document.select({picked.layer_id ? outline_->model().find_layer(*picked.layer_id) : nullptr,
                     picked.output});
  }
  selection_ = document.selection();
}

}  // namespace hunch::editor
