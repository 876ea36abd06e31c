#include "hunch/model.h"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

#include "base/failure.h"
#include "graph/describe.h"
#include "graph/layer_table.h"
#include "graph/model_access.h"
#include "graph/notes.h"

namespace hunch {

struct Model::Impl {
  using Bindings = std::map<uint32_t, BindingId>;  // by layer id

  std::string name;
  ModelNotes notes;
  // Ids only grow, so these three are in the order of adding.
  LayerTable layers;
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

  Layer* find(std::string_view layer_name) const {
    for (size_t place = 0; place < layers.places(); ++place) {
      Layer* layer = layers.at(place);
      if (layer != nullptr && layer->name() == layer_name) return layer;
    }
    return nullptr;
  }

  std::vector<Port> ports(const Bindings& bindings) const {
    std::vector<Port> all;
    all.reserve(bindings.size());
    for (const auto& [id, binding] : bindings) {
      const Layer& layer = *layers.find(id);
      all.push_back(
          {layer.name(), binding,
           &bindings == &inputs ? layer.output().descriptor() : layer.input(0).descriptor(), id});
      if (const auto found = notes.ports.find(binding); found != notes.ports.end()) {
        all.back().labels = found->second.labels;
        all.back().texture = found->second.texture;
        all.back().tensor = found->second.tensor;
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
      if (layers.find(id)->name() != port_name) continue;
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
    Layer& layer = layers.append(std::move(made));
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

// A layer that waits may only be downstream of a cycle; walking upstream long enough ends on one.
const Layer& find_layer_on_cycle(const LayerTable& layers, const std::vector<size_t>& waiting) {
  size_t place = 0;
  while (waiting[place] == 0) ++place;
  std::vector<bool> seen(waiting.size());
  while (!seen[place]) {
    seen[place] = true;
    const Layer& layer = *layers.at(place);
    for (int i = 0; i < layer.input_count(); ++i) {
      const OutputSlot* source = layer.input(i).source();
      if (source == nullptr || waiting[layers.place_of(source->layer().id())] == 0) continue;
      place = layers.place_of(source->layer().id());
      break;
    }
  }
  return *layers.at(place);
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
  const std::vector<Layer*> originals = from.layers.list();
  for (const Layer* layer : originals) {
    Layer& twin = to.place(layer->id(), layer->type_, layer->name_, layer->input_count(),
                           layer->output_count(), {});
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
  for (const Layer* layer : originals) {
    Layer& twin = *to.layers.find(layer->id());
    for (int i = 0; i < layer->output_count(); ++i) {
      OutputSlot& slot = twin.output(i);
      slot.set_name(layer->output(i).name());
      slot.set_descriptor(layer->output(i).descriptor());
      for (const InputSlot* reader : layer->output(i).readers()) {
        unwrap(slot.connect(to.layers.find(reader->layer().id())->input(reader->index())));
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
    return &ModelAccess::add_input(*this, std::move(name), std::move(descriptor));
  });
}

Result<BindingId> Model::add_output(std::string name, OutputSlot& source) {
  return guarded([&] {
    Impl& impl = Impl::of(*this);
    impl.check_name_is_free(impl.outputs, name);
    return ModelAccess::add_output(*this, std::move(name), source);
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
    require_argument(type != "Input" && type != "Output", "{} '{}' must be added with {}", type,
                     name, type == "Input" ? "add_input" : "add_output");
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

std::vector<Layer*> Model::layers() { return Impl::of(std::as_const(*this)).layers.list<Layer*>(); }
std::vector<const Layer*> Model::layers() const {
  return Impl::of(*this).layers.list<const Layer*>();
}

Result<std::vector<const Layer*>> Model::sorted_layers() const {
  return guarded([&] {
    const LayerTable& all = Impl::of(*this).layers;
    std::vector<size_t> waiting(all.places());  // for sources that are not yet sorted
    size_t count = 0;
    for (size_t place = 0; place < all.places(); ++place) {
      if (all.at(place) == nullptr) continue;
      waiting[place] = source_count(*all.at(place));
      ++count;
    }
    // The ready layer with the lowest id is next: one that the sweep had to pass, or else its own.
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> passed;
    std::vector<const Layer*> sorted;
    sorted.reserve(count);
    for (size_t sweep = 0; sweep < all.places(); ++sweep) {
      if (all.at(sweep) != nullptr && waiting[sweep] == 0) passed.push(sweep);
      while (!passed.empty()) {
        const Layer* layer = sorted.emplace_back(all.at(passed.top()));
        passed.pop();
        for (int i = 0; i < layer->output_count(); ++i) {
          for (const InputSlot* reader : layer->output(i).readers()) {
            const size_t place = all.place_of(reader->layer().id());
            if (--waiting[place] == 0 && place < sweep) passed.push(place);
          }
        }
      }
    }
    if (sorted.size() != count) {
      fail(ErrorCode::invalid_model, "the graph has a cycle through {}",
           describe(find_layer_on_cycle(all, waiting)));
    }
    return sorted;
  });
}

Layer* Model::find_layer(uint32_t id) { return Impl::of(std::as_const(*this)).layers.find(id); }
const Layer* Model::find_layer(uint32_t id) const { return Impl::of(*this).layers.find(id); }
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

OutputSlot& ModelAccess::add_input(Model& model, std::string name, TensorDescriptor descriptor) {
  Model::Impl& impl = Model::Impl::of(model);
  OutputSlot& slot = impl.add("Input", name, {}, 1).output();
  ++impl.next.binding;
  slot.set_name(std::move(name));
  slot.set_descriptor(std::move(descriptor));
  return slot;
}

BindingId ModelAccess::add_output(Model& model, std::string name, OutputSlot& source,
                                  TensorDescriptor declared) {
  Model::Impl& impl = Model::Impl::of(model);
  Layer& layer = impl.add("Output", std::move(name), {&source}, 0);
  static const TensorDescriptor blank;
  if (declared != blank) layer.input(0).override_descriptor(std::move(declared));
  return BindingId{impl.next.binding++};
}

NextIds ModelAccess::next_ids(const Model& model) { return Model::Impl::of(model).next; }
void ModelAccess::set_next_ids(Model& model, NextIds ids) { Model::Impl::of(model).next = ids; }

Layer& ModelAccess::restore_layer(Model& model, uint32_t id, std::string type, std::string name,
                                  int inputs, int outputs, BindingId binding) {
  return Model::Impl::of(model).place(id, std::move(type), std::move(name), inputs, outputs,
                                      binding);
}

}  // namespace hunch
