#include "hunch/model.h"

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>

#include "base/failure.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "layers/check_layer.h"

namespace hunch {

struct Model::Impl {
  using Bindings = std::map<uint32_t, BindingId>;  // by layer id

  std::string name;
  ModelNotes notes;
  // Ids only grow, so these maps are in the order of adding.
  std::map<uint32_t, std::unique_ptr<Layer>> layers;
  Bindings inputs;
  Bindings outputs;
  NextIds next;

  // A model that is new or was moved from has no Impl, and is empty.
  static Impl& of(Model& model) {
    if (!model.impl_) model.impl_ = std::make_unique<Impl>();
    return *model.impl_;
  }
  static const Impl& of(const Model& model) {
    static const Impl empty;
    return model.impl_ ? *model.impl_ : empty;
  }

  Layer* find(uint32_t id) const {
    const auto found = layers.find(id);
    return found == layers.end() ? nullptr : found->second.get();
  }

  Layer* find(std::string_view layer_name) const {
    for (const auto& [id, layer] : layers) {
      if (layer->name() == layer_name) return layer.get();
    }
    return nullptr;
  }

  template <class Pointer>
  std::vector<Pointer> list() const {
    std::vector<Pointer> all;
    all.reserve(layers.size());
    for (const auto& [id, layer] : layers) all.push_back(layer.get());
    return all;
  }

  std::vector<Port> ports(const Bindings& bindings) const {
    std::vector<Port> all;
    all.reserve(bindings.size());
    for (const auto& [id, binding] : bindings) {
      const Layer& layer = *layers.at(id);
      all.push_back(
          {layer.name(), binding,
           &bindings == &inputs ? layer.output().descriptor() : layer.input(0).descriptor(), id});
      if (const auto found = notes.ports.find(binding); found != notes.ports.end()) {
        all.back().labels = found->second.labels;
        all.back().texture = found->second.texture;
      }
    }
    return all;
  }

  void check_owns(const Layer& layer) const {
    if (layer.owner_ != this) {
      fail(ErrorCode::invalid_argument, "{} belongs to another model", describe(layer));
    }
  }

  void check_name_is_free(const Bindings& bindings, const std::string& port_name) const {
    for (const auto& [id, binding] : bindings) {
      if (layers.at(id)->name() != port_name) continue;
      fail(ErrorCode::invalid_argument, "the model already has an {} named '{}'",
           &bindings == &inputs ? "input" : "output", port_name);
    }
  }

  Layer& place(uint32_t id, std::string type, std::string layer_name, int input_count,
               int output_count, BindingId binding) {
    const int end_inputs = type == "Output" ? 1 : 0;
    if (input_count < 0 || output_count < 0 ||
        (is_graph_end(type) && (input_count != end_inputs || output_count != 1 - end_inputs))) {
      fail(ErrorCode::invalid_argument, "{} '{}' cannot have {} inputs and {} outputs", type,
           layer_name, input_count, output_count);
    }
    // Nodes are made first and moved in, so that running out of memory changes nothing.
    Bindings port;
    if (type == "Input" || type == "Output") port.emplace(id, binding);
    std::unique_ptr<Layer> made(
        new Layer(this, id, std::move(type), std::move(layer_name), input_count, output_count));
    Layer& layer = *layers.emplace_hint(layers.end(), id, std::move(made))->second;
    (end_inputs == 1 ? outputs : inputs).merge(port);
    return layer;
  }

  Layer& add(std::string type, std::string layer_name, const std::vector<OutputSlot*>& sources,
             int output_count) {
    for (const OutputSlot* source : sources) {
      if (source != nullptr) check_owns(source->layer());
    }
    Layer& layer = place(next.layer, std::move(type), std::move(layer_name),
                         static_cast<int>(sources.size()), output_count, BindingId{next.binding});
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] == nullptr) continue;
      const Status connected = sources[i]->connect(layer.input(static_cast<int>(i)));
      if (!connected) erase(layer);
      unwrap(connected);
    }
    ++next.layer;
    notes.optimizer = 0;
    return layer;
  }

  void erase(Layer& layer) {
    for (int i = layer.input_count() - 1; i >= 0; --i) layer.input(i).disconnect();
    for (int i = 0; i < layer.output_count(); ++i) {
      OutputSlot& slot = layer.output(i);
      while (!slot.readers().empty()) slot.readers().back()->disconnect();
    }
    const uint32_t id = layer.id();
    for (Bindings* bindings : {&inputs, &outputs}) {
      if (const auto port = bindings->extract(id)) notes.forget(port.mapped());
    }
    layers.erase(id);
  }
};

namespace {

bool reads(const Layer& reader, const Layer& source) {
  for (int i = 0; i < reader.input_count(); ++i) {
    const OutputSlot* slot = reader.input(i).source();
    if (slot != nullptr && &slot->layer() == &source) return true;
  }
  return false;
}

size_t source_count(const Layer& layer) {
  size_t count = 0;
  for (int i = 0; i < layer.input_count(); ++i) count += layer.input(i).source() != nullptr ? 1 : 0;
  return count;
}

using Waiting = std::unordered_map<const Layer*, size_t>;  // sources that are not yet sorted

// A layer that waits may only be downstream of a cycle; walking upstream long enough ends on one.
const Layer& find_layer_on_cycle(const std::vector<const Layer*>& layers, Waiting waiting) {
  const Layer* layer =
      *std::ranges::find_if(layers, [&](const Layer* each) { return waiting[each] > 0; });
  std::unordered_map<const Layer*, bool> seen;
  while (!std::exchange(seen[layer], true)) {
    for (int i = 0; i < layer->input_count(); ++i) {
      const OutputSlot* source = layer->input(i).source();
      if (source == nullptr || waiting[&source->layer()] == 0) continue;
      layer = &source->layer();
      break;
    }
  }
  return *layer;
}

}  // namespace

Model::Model() = default;
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

Model Model::clone() const {
  const Impl& from = Impl::of(*this);
  Model copy;
  Impl& to = Impl::of(copy);
  to.name = from.name;
  to.next = from.next;
  for (const auto& [id, layer] : from.layers) {
    Layer& twin =
        to.place(id, layer->type_, layer->name_, layer->input_count(), layer->output_count(), {});
    twin.flags_ = layer->flags_;
    twin.attributes_ = layer->attributes_;
    twin.absorbed_ = layer->absorbed_;
    for (int i = 0; i < layer->input_count(); ++i) {
      const InputSlot& slot = layer->input(i);
      if (slot.has_override()) twin.input(i).override_descriptor(slot.descriptor());
    }
  }
  to.inputs = from.inputs;
  to.outputs = from.outputs;
  for (const auto& [id, layer] : from.layers) {
    Layer& twin = *to.layers.at(id);
    for (int i = 0; i < layer->output_count(); ++i) {
      OutputSlot& slot = twin.output(i);
      slot.set_name(layer->output(i).name());
      slot.set_descriptor(layer->output(i).descriptor());
      for (const InputSlot* reader : layer->output(i).readers()) {
        unwrap(slot.connect(to.layers.at(reader->layer().id())->input(reader->index())));
      }
    }
  }
  to.notes = from.notes;
  return copy;
}

const std::string& Model::name() const { return Impl::of(*this).name; }
void Model::set_name(std::string name) { Impl::of(*this).name = std::move(name); }

Result<OutputSlot*> Model::add_input(std::string name, TensorDescriptor descriptor) {
  return guarded([&] {
    Impl& impl = Impl::of(*this);
    impl.check_name_is_free(impl.inputs, name);
    OutputSlot& slot = impl.add("Input", name, {}, 1).output();
    ++impl.next.binding;
    slot.set_name(std::move(name));
    slot.set_descriptor(std::move(descriptor));
    return &slot;
  });
}

Result<BindingId> Model::add_output(std::string name, OutputSlot& source) {
  return guarded([&] {
    Impl& impl = Impl::of(*this);
    impl.check_name_is_free(impl.outputs, name);
    impl.add("Output", std::move(name), {&source}, 0);
    return BindingId{impl.next.binding++};
  });
}

OutputSlot& Model::add_constant(std::string name, Tensor value) {
  Layer& layer = Impl::of(*this).add("Constant", name, {}, 1);
  layer.set_attribute("value", std::move(value));
  layer.output().set_name(std::move(name));
  return layer.output();
}

Result<Layer*> Model::add_layer(std::string type, std::string name,
                                const std::vector<OutputSlot*>& sources, int output_count) {
  return guarded([&] {
    if (type == "Input" || type == "Output") {
      fail(ErrorCode::invalid_argument, "{} '{}' must be added with {}", type, name,
           type == "Input" ? "add_input" : "add_output");
    }
    return &Impl::of(*this).add(std::move(type), std::move(name), sources, output_count);
  });
}

Status Model::insert(Layer& layer, InputSlot& reader) {
  return guarded([&] {
    Impl::of(*this).check_owns(layer);
    Impl::of(*this).check_owns(reader.layer());
    const auto refuse = [&](const char* reason) {
      fail(ErrorCode::invalid_argument, "cannot insert {} before input {} of {}: {}",
           describe(layer), reader.index(), describe(reader.layer()), reason);
    };
    OutputSlot* source = reader.source();
    if (source == nullptr) refuse("that input has no source");
    if (is_graph_end(layer.type()) || layer.output_count() == 0) {
      refuse("it needs an input and an output");
    }
    if (&reader.layer() == &layer || &source->layer() == &layer) refuse("it would read itself");
    if (layer.input_count() == 0) layer.set_input_count(1);
    if (layer.input(0).source() != nullptr) refuse("its first input already has a source");
    reader.disconnect();
    unwrap(source->connect(layer.input(0)));
    unwrap(layer.output().connect(reader));
  });
}

Status Model::replace(Layer& layer, Layer& replacement) {
  return guarded([&] {
    Impl& impl = Impl::of(*this);
    impl.check_owns(layer);
    impl.check_owns(replacement);
    const auto refuse = [&](const std::string& reason) {
      fail(ErrorCode::invalid_argument, "cannot replace {} with {}: {}", describe(layer),
           describe(replacement), reason);
    };
    if (&layer == &replacement) refuse("they are the same layer");
    if (reads(replacement, layer)) refuse("it would read itself");
    for (int i = replacement.output_count(); i < layer.output_count(); ++i) {
      if (!layer.output(i).readers().empty()) refuse(text("it has no output {}, which is read", i));
    }
    if (source_count(replacement) == 0 && !reads(layer, replacement)) {
      replacement.set_input_count(std::max(replacement.input_count(), layer.input_count()));
      for (int i = 0; i < std::min(layer.input_count(), replacement.input_count()); ++i) {
        OutputSlot* source = layer.input(i).source();
        if (source != nullptr) unwrap(source->connect(replacement.input(i)));
      }
    }
    for (int i = 0; i < std::min(layer.output_count(), replacement.output_count()); ++i) {
      unwrap(layer.output(i).move_readers_to(replacement.output(i)));
    }
    impl.erase(layer);
  });
}

Status Model::remove(Layer& layer) {
  return guarded([&] {
    Impl::of(*this).check_owns(layer);
    Impl::of(*this).erase(layer);
  });
}

std::vector<Layer*> Model::layers() { return Impl::of(std::as_const(*this)).list<Layer*>(); }
std::vector<const Layer*> Model::layers() const { return Impl::of(*this).list<const Layer*>(); }

Result<std::vector<const Layer*>> Model::sorted_layers() const {
  return guarded([&] {
    const std::vector<const Layer*> all = layers();
    const auto later = [](const Layer* a, const Layer* b) { return a->id() > b->id(); };
    std::priority_queue<const Layer*, std::vector<const Layer*>, decltype(later)> ready(later);
    Waiting waiting(all.size());
    for (const Layer* layer : all) {
      const size_t sources = source_count(*layer);
      if (sources == 0) {
        ready.push(layer);
      } else {
        waiting.emplace(layer, sources);
      }
    }
    std::vector<const Layer*> sorted;
    sorted.reserve(all.size());
    while (!ready.empty()) {
      const Layer* layer = sorted.emplace_back(ready.top());
      ready.pop();
      for (int i = 0; i < layer->output_count(); ++i) {
        for (const InputSlot* reader : layer->output(i).readers()) {
          if (--waiting[&reader->layer()] == 0) ready.push(&reader->layer());
        }
      }
    }
    if (sorted.size() != all.size()) {
      fail(ErrorCode::invalid_model, "the graph has a cycle through {}",
           describe(find_layer_on_cycle(all, std::move(waiting))));
    }
    return sorted;
  });
}

Layer* Model::find_layer(uint32_t id) { return Impl::of(std::as_const(*this)).find(id); }
const Layer* Model::find_layer(uint32_t id) const { return Impl::of(*this).find(id); }
Layer* Model::find_layer(std::string_view name) {
  return Impl::of(std::as_const(*this)).find(name);
}
const Layer* Model::find_layer(std::string_view name) const { return Impl::of(*this).find(name); }

std::vector<Port> Model::inputs() const { return Impl::of(*this).ports(Impl::of(*this).inputs); }
std::vector<Port> Model::outputs() const { return Impl::of(*this).ports(Impl::of(*this).outputs); }

ModelNotes& ModelAccess::notes(Model& model) { return Model::Impl::of(model).notes; }
const ModelNotes& ModelAccess::notes(const Model& model) { return Model::Impl::of(model).notes; }

void ModelAccess::note_edit(const Layer& layer) {
  static_cast<Model::Impl*>(const_cast<void*>(layer.owner_))->notes.optimizer = 0;
}

NextIds ModelAccess::next_ids(const Model& model) { return Model::Impl::of(model).next; }
void ModelAccess::set_next_ids(Model& model, NextIds ids) { Model::Impl::of(model).next = ids; }

Layer& ModelAccess::restore_layer(Model& model, uint32_t id, std::string type, std::string name,
                                  int inputs, int outputs, BindingId binding) {
  return Model::Impl::of(model).place(id, std::move(type), std::move(name), inputs, outputs,
                                      binding);
}

}  // namespace hunch
