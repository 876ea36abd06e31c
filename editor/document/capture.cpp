#include "editor/document/capture.h"

#include <algorithm>

#include "internal.h"

namespace hunch::editor {
namespace {

using Tensors = std::span<const OutputSlot* const>;
using Outcome = Captured::Outcome;

constexpr size_t batch_bytes = size_t{256} << 20U;
/// Finding each failure takes several runs. With this many, the cause is not one layer's.
constexpr int max_failures = 32;
/// The other branch of an If gives an empty tensor of this type in place of a captured one.
constexpr DataType absent_type = DataType::uint16;

/// A name that no file gives a tensor, since it is not UTF-8.
std::string capture_name(size_t index) { return text("\xff{}", index); }

std::vector<OutputSlot*> reach(const Outline& outline, const Model& graph, Model& copy,
                               Tensors tensors);

/// Replaces `holder` in `copy` by a layer whose last outputs are `tensors`, from its subgraphs.
Layer& widen(const Outline& outline, const Layer& holder, Model& copy, Tensors tensors) {
  Layer& old = *copy.find_layer(holder.id());
  std::vector<OutputSlot*> sources(static_cast<size_t>(old.input_count()));
  for (int i = 0; OutputSlot * &source : sources) source = old.input(i++).source();
  std::vector<Attribute> attributes(holder.attributes().begin(), holder.attributes().end());
  int output_count = 0;
  for (auto& [name, value] : attributes) {
    if (const auto* graph = std::get_if<Subgraph>(&value)) {
      Model inner = (*graph)->clone();
      OutputSlot& absent = inner.add_constant({}, unwrap(Tensor::zeros(absent_type, {0})));
      for (size_t i = 0; OutputSlot * slot : reach(outline, **graph, inner, tensors)) {
        unwrap(inner.add_output(capture_name(i++), slot ? *slot : absent));
      }
      // A Loop's body gives its condition too.
      output_count = static_cast<int>(inner.outputs().size()) - (holder.type() == "Loop" ? 1 : 0);
      value = std::make_shared<const Model>(std::move(inner));
    } else if (auto* list = std::get_if<std::vector<int64_t>>(&value);
               list && name.starts_with("scan_output_")) {
      list->resize(list->size() + tensors.size());
    }
  }
  Layer& wide = *unwrap(copy.add_layer(old.type(), old.name(), sources, output_count));
  for (auto& [name, value] : attributes) wide.set_attribute(name, std::move(value));
  unwrap(copy.replace(old, wide));
  return wide;
}

/// Where each of `tensors` can be read in `copy`, a clone of `graph`; null if it is not within.
std::vector<OutputSlot*> reach(const Outline& outline, const Model& graph, Model& copy,
                               Tensors tensors) {
  std::vector<const Layer*> within(tensors.size());
  std::map<uint32_t, std::vector<const OutputSlot*>> nested;  // by holder
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Layer*& layer = within[i] = &tensors[i]->layer();
    while (layer && outline.place_of(*layer)->graph != &graph) {
      layer = outline.place_of(*layer)->holder;
    }
    if (layer && layer != &tensors[i]->layer()) nested[layer->id()].push_back(tensors[i]);
  }
  std::map<uint32_t, std::pair<Layer*, int>> widened;  // with the next of its new outputs
  for (const auto& [id, inner] : nested) {
    Layer& wide = widen(outline, *graph.find_layer(id), copy, inner);
    widened[id] = {&wide, wide.output_count() - static_cast<int>(inner.size())};
  }
  std::vector<OutputSlot*> slots(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!within[i]) continue;
    const auto wide = widened.find(within[i]->id());
    Layer& layer = wide == widened.end() ? *copy.find_layer(within[i]->id()) : *wide->second.first;
    slots[i] = &layer.output(within[i] == &tensors[i]->layer() ? tensors[i]->index()
                                                               : wide->second.second++);
  }
  return slots;
}

/// The layers after `tensors` are removed, since they may be the ones that cannot run.
Model model_that_ends_at(const Outline& outline, Tensors tensors) {
  Model model = outline.model().clone();
  for (const Port& port : outline.outputs) unwrap(model.remove(*model.find_layer(port.layer_id)));
  for (size_t i = 0; OutputSlot * slot : reach(outline, outline.model(), model, tensors)) {
    unwrap(model.add_output(capture_name(i++), *slot));
  }
  const std::vector<const Layer*> sorted = unwrap(model.sorted_layers());
  for (auto at = sorted.rbegin(); at != sorted.rend(); ++at) {
    const Layer& layer = **at;
    bool needed = !does_work(layer);
    for (int i = 0; i < layer.output_count(); ++i) needed |= !layer.output(i).readers().empty();
    if (!needed) unwrap(model.remove(*model.find_layer(layer.id())));
  }
  return model;
}

/// Halves a set of tensors that cannot be computed together, down to those that are at fault.
class Capturer {
 public:
  Capturer(const Subject& subject, EditorJob& job) : subject_(subject), job_(job) {}

  std::unordered_map<const OutputSlot*, Captured> results;

  void compute(Tensors all) {
    std::vector<const OutputSlot*> tensors;
    for (const OutputSlot* tensor : all) {
      if (failures_ >= max_failures) results.try_emplace(tensor, last_failure_);
      if (!results.contains(tensor)) tensors.push_back(tensor);
    }
    if (tensors.empty()) return;
    const Status status = guarded([&] { run(tensors); });
    job_.check();
    if (status) return;
    if (tensors.size() == 1) return blame(*tensors[0], status.error().message);
    compute(Tensors(tensors).first(tensors.size() / 2));
    compute(Tensors(tensors).subspan(tensors.size() / 2));
  }

 private:
  void run(Tensors tensors) {
    const Program program = unwrap(subject_.context.compile(
        model_that_ends_at(*subject_.outline, tensors), subject_.settings.backend));
    Worker worker = make_worker(subject_, program);
    const Status ran = guarded([&] { run_to_end(worker, job_); });
    if (tensors.size() == 1 && made_sequence(worker, 0)) {
      results[tensors[0]] = {
          Outcome::skipped, {}, "It is a sequence. Select a layer that reads it."};
      return;
    }
    unwrap(ran);
    for (size_t i = 0; i < tensors.size(); ++i) {
      const TensorView value = unwrap(worker.output(worker.outputs()[i].id));
      const bool nested = subject_.outline->place_of(tensors[i]->layer())->holder != nullptr;
      results[tensors[i]] =
          nested && value.type == absent_type && value.shape.count() == 0
              ? Captured{Outcome::skipped, {}, "With these inputs, its branch is not taken."}
              : Captured{.tensor = unwrap(Tensor::copy_of(value))};
    }
  }

  void blame(const OutputSlot& tensor, const std::string& message) {
    ++failures_;
    results[&tensor] = {Outcome::failed, {}, message};
    last_failure_ = {Outcome::blocked, {}, message};
    for (std::vector<const OutputSlot*> stack{&tensor}; !stack.empty();) {
      const OutputSlot* source = stack.back();
      stack.pop_back();
      for (const InputSlot* reader : source->readers()) {
        for (int i = 0; i < reader->layer().output_count(); ++i) {
          const OutputSlot* next = &reader->layer().output(i);
          if (results.try_emplace(next, last_failure_).second) stack.push_back(next);
        }
      }
    }
  }

  const Subject& subject_;
  EditorJob& job_;
  int failures_ = 0;
  Captured last_failure_;
};

size_t expected_bytes(const Subject& subject, const OutputSlot& tensor) {
  const std::optional<Shape> shape = tensor.descriptor().fixed_shape();
  const size_t declared =
      shape ? TensorView(tensor.descriptor().data_type(), *shape, nullptr).size_bytes() : 0;
  return std::min(declared > 0 ? declared : subject.typical_bytes, batch_bytes);
}

}  // namespace

std::vector<Captured> capture(const Subject& subject, Tensors tensors, EditorJob& job) {
  Capturer capturer(subject, job);
  capturer.compute(tensors);
  std::vector<Captured> results;
  results.reserve(tensors.size());
  for (const OutputSlot* tensor : tensors) results.push_back(capturer.results.at(tensor));
  return results;
}

void in_batches(const Subject& subject, Tensors tensors, EditorJob& job,
                const std::function<void(Tensors)>& body) {
  const auto share = [&](size_t done) {
    return static_cast<double>(done) / static_cast<double>(tensors.size());
  };
  for (size_t first = 0, end = 0; first < tensors.size(); first = end) {
    for (size_t bytes = 0; end < tensors.size() && bytes < batch_bytes; ++end) {
      bytes += expected_bytes(subject, *tensors[end]);
    }
    job.set_stage(share(first), share(end));
    body(tensors.subspan(first, end - first));
    job.report(1);
  }
}

}  // namespace hunch::editor
