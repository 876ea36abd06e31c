#include "editor/graph/scene.h"

#include <cmath>

#include "editor/graph/card_text.h"
#include "internal.h"

namespace hunch::editor::graph {
namespace {

// Makes the optimised model if it is needed, and returns the graph at the end of the path.
const Model& resolve_subject(Scene& scene) {
  SceneRequest& subject = scene.subject;
  if (subject.optimized && subject.optimized_model == nullptr) {
    Model copy = subject.source->clone();
    if (const Status status = optimize(copy)) {
      subject.optimized_model = std::make_shared<const Model>(std::move(copy));
    } else {
      subject.optimized = false;
      scene.problem = "This model cannot be optimised: " + printable(status.error().message);
    }
  }
  const Model* model = (subject.optimized ? subject.optimized_model : subject.source).get();
  for (size_t i = 0; i < subject.path.size(); ++i) {
    PathStep& step = subject.path[i];
    const Layer* holder = model->find_layer(step.layer_id);
    const auto* graph = holder != nullptr ? holder->attribute<Subgraph>(step.attribute) : nullptr;
    if (graph == nullptr || *graph == nullptr) {
      subject.path.resize(i);
      break;
    }
    step.label = clipped(holder->type(), 24) + " " + clipped(step.attribute, 24);
    model = graph->get();
  }
  return *model;
}

// Traces the layers and tensors of an optimised model back to those of its source.
class SourceIndex {
 public:
  explicit SourceIndex(const Model& source) : source_(source) {
    for (const Layer* layer : source.layers()) {
      // A port may share its name with a layer, and is never absorbed.
      const bool is_port = layer->type() == "Input" || layer->type() == "Output";
      if (!layer->name().empty() && !is_port) layers.emplace(layer->name(), layer);
      for (int i = 0; i < layer->output_count(); ++i) {
        const std::string& name = layer->output(i).name();
        if (!name.empty()) tensors_.emplace(name, SourceTensor{layer->id(), i});
      }
    }
  }

  std::vector<uint32_t> ids_of(const Layer& layer) const {
    std::vector<uint32_t> ids;
    const auto add = [&](const std::string& name) {
      if (const auto found = layers.find(name); found != layers.end())
        ids.push_back(found->second->id());
    };
    if (source_.find_layer(layer.id()) != nullptr) {
      ids.push_back(layer.id());
    } else {
      add(layer.name());
    }
    for (const std::string& name : layer.absorbed()) add(name);
    return ids;
  }

  std::optional<SourceTensor> tensor_of(const OutputSlot& slot) const {
    const Layer* twin = source_.find_layer(slot.layer().id());
    if (twin != nullptr && slot.index() < twin->output_count() &&
        twin->output(slot.index()).name() == slot.name()) {
      return SourceTensor{twin->id(), slot.index()};
    }
    const auto found = tensors_.find(slot.name());
    return found != tensors_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::unordered_map<std::string_view, const Layer*> layers;

 private:
  const Model& source_;
  std::unordered_map<std::string_view, SourceTensor> tensors_;
};

void link_to_source(Scene& scene, const SourceIndex& source) {
  for (int index = 0; index < std::ssize(scene.cards); ++index) {
    Card& card = scene.cards[index];
    const Layer& layer = *card.layer;
    card.source_ids = source.ids_of(layer);
    for (const uint32_t id : card.source_ids) scene.spots[id] = {index};
    for (int i = 0; i < layer.output_count(); ++i)
      card.tensors[i] = source.tensor_of(layer.output(i));
    for (int i = 0; i < std::ssize(card.rows); ++i) {
      CardRow& row = card.rows[i];
      if (row.constant == nullptr) continue;
      const std::vector<uint32_t> ids = source.ids_of(*row.constant);
      for (const uint32_t id : ids) scene.spots.emplace(id, Spot{index, i});
      if (const auto tensor = source.tensor_of(row.constant->output()))
        row.source_id = tensor->layer_id;
    }
    // These are the weights for which the card has no room.
    for (int i = 0; i < layer.input_count(); ++i) {
      const OutputSlot* slot = layer.input(i).source();
      if (slot == nullptr || slot->layer().constant() == nullptr) continue;
      if (const auto tensor = source.tensor_of(*slot))
        scene.spots.emplace(tensor->layer_id, Spot{index});
    }
  }
}

// A wire is minor if it leads into a Shape layer, or from layers that read nothing but shapes.
void mark_shape_arithmetic(Scene& scene) {
  std::vector<size_t> waiting;
  std::vector<int> ready;
  for (const Card& card : scene.cards) {
    const bool measures = element_use(card.layer->type()) == ElementUse::ignores;
    if (measures) ready.push_back(static_cast<int>(waiting.size()));
    waiting.push_back(measures ? 0 : card.incoming.size());
    for (const int wire : card.incoming) scene.wires[wire].minor = measures;
  }
  while (!ready.empty()) {
    const Card& card = scene.cards[ready.back()];
    ready.pop_back();
    for (const int wire : card.outgoing) {
      const int reader = scene.wires[wire].to;
      scene.wires[wire].minor = true;
      if (waiting[reader] == 0) continue;
      if (--waiting[reader] == 0) ready.push_back(reader);
    }
  }
}

void add_wires(Scene& scene) {
  std::unordered_map<const Layer*, int> cards;
  for (int index = 0; const Card& card : scene.cards) cards[card.layer] = index++;
  for (int to = 0; to < std::ssize(scene.cards); ++to) {
    const Layer& layer = *scene.cards[to].layer;
    for (int i = 0; i < layer.input_count(); ++i) {
      const OutputSlot* source = layer.input(i).source();
      const auto from = source != nullptr ? cards.find(&source->layer()) : cards.end();
      if (from == cards.end()) continue;
      scene.cards[from->second].outgoing.push_back(static_cast<int>(scene.wires.size()));
      scene.cards[to].incoming.push_back(static_cast<int>(scene.wires.size()));
      scene.wires.push_back({from->second, source->index(), to});
      scene.wire_inputs.push_back(i);
    }
  }
  mark_shape_arithmetic(scene);
}

float distance_to_line(Vec2 point, Vec2 a, Vec2 b) {
  const Vec2 along = b - a;
  const float squared = along.x * along.x + along.y * along.y;
  const float t =
      squared > 0 ? ((point.x - a.x) * along.x + (point.y - a.y) * along.y) / squared : 0;
  const Vec2 away = point - (a + along * std::clamp(t, 0.0f, 1.0f));
  return std::hypot(away.x, away.y);
}

}  // namespace

float FontWidths::of(std::string_view text, float size) const {
  float width = 0;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    // Any other character is taken to be as wide as a wide letter.
    width += byte < widths.size() ? widths[byte] : (byte >= 0xc0 ? widths['N'] : 0);
  }
  return width * size;
}

Box Scene::box_of(Spot spot) const {
  const Box& card = layout.nodes[spot.card];
  if (spot.row < 0) return {card.min, {card.max.x, card.min.y + heading_height}};
  const float top =
      card.min.y + heading_height + rows_margin + static_cast<float>(spot.row) * row_height;
  return {{card.min.x, top}, {card.max.x, top + row_height}};
}

const Layer& Scene::layer_at(Spot spot) const {
  const Card& card = cards[spot.card];
  const Layer* constant = spot.row >= 0 ? card.rows[spot.row].constant : nullptr;
  return constant != nullptr ? *constant : *card.layer;
}

std::optional<uint32_t> Scene::source_id_at(Spot spot) const {
  if (!subject.path.empty()) return subject.path[0].layer_id;
  const Card& card = cards[spot.card];
  if (spot.row >= 0 && card.rows[spot.row].source_id) return card.rows[spot.row].source_id;
  return card.source_ids.empty() ? std::nullopt : std::optional(card.source_ids[0]);
}

std::optional<Spot> Scene::spot_at(Vec2 point) const {
  for (int card = 0; card < std::ssize(cards); ++card) {
    if (!layout.nodes[card].contains(point)) continue;
    for (int row = 0; row < std::ssize(cards[card].rows); ++row) {
      if (box_of({card, row}).contains(point)) return Spot{card, row};
    }
    return Spot{card};
  }
  return std::nullopt;
}

std::optional<int> Scene::wire_at(Vec2 point, float reach) const {
  constexpr int pieces = 12;
  std::optional<int> nearest;
  for (int wire = 0; wire < std::ssize(wires); ++wire) {
    const Route& route = layout.routes[wire];
    if (!route.bounds.grown(reach).contains(point)) continue;
    for (int i = route.own_from; i + 1 < route.count; ++i) {
      const Vec2 from = route.points[i];
      const Vec2 to = route.points[i + 1];
      if (!Box{from, from}.joined({to, to}).grown(reach).contains(point)) continue;
      for (int piece = 0; piece < pieces; ++piece) {
        const float distance =
            distance_to_line(point, on_bend(from, to, static_cast<float>(piece) / pieces),
                             on_bend(from, to, static_cast<float>(piece + 1) / pieces));
        if (distance >= reach) continue;
        reach = distance;
        nearest = wire;
      }
    }
  }
  return nearest;
}

Scene make_scene(SceneRequest request) {
  Scene scene{std::move(request)};
  const Model& model = resolve_subject(scene);
  const SourceIndex source(*scene.subject.source);
  std::vector<Vec2> sizes;
  for (const Layer* layer : model.layers()) {
    if (is_folded(*layer)) continue;
    Card& card = scene.cards.emplace_back(describe_layer(*layer, source.layers));
    card.tensors.resize(layer->output_count());
    sizes.push_back(card_size(card, scene.subject.font));
  }
  if (scene.subject.path.empty()) link_to_source(scene, source);
  add_wires(scene);
  scene.layout = lay_out(sizes, scene.wires);
  return scene;
}

}  // namespace hunch::editor::graph
