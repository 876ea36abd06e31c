#include "editor/graph/navigator.h"

#include "editor/graph/search.h"
#include "internal.h"

namespace hunch::editor::graph {
namespace {

// The card of `scene` for the same layer. Names outlast a new export, and ids outlast optimising.
std::optional<int> same_card(const Scene& old, int card, const Scene& scene) {
  const Card& before = old.cards[card];
  for (int i = 0; !before.layer->name().empty() && i < std::ssize(scene.cards); ++i) {
    const Layer& layer = *scene.cards[i].layer;
    if (layer.name() == before.layer->name() && layer.type() == before.layer->type()) return i;
  }
  for (const uint32_t id : before.source_ids) {
    if (const auto spot = scene.spots.find(id); spot != scene.spots.end()) return spot->second.card;
  }
  return std::nullopt;
}

// The card for which `cost` is least. A negative cost rules a card out.
template <class Cost>
std::optional<int> cheapest_card(const Scene& scene, Cost cost) {
  std::optional<int> best;
  float least = 0;
  for (int card = 0; card < std::ssize(scene.cards); ++card) {
    const float value = cost(card, scene.layout.nodes[card]);
    if (value < 0 || (best && value >= least)) continue;
    best = card;
    least = value;
  }
  return best;
}

std::optional<int> nearest_card(const Scene& scene, Vec2 point) {
  return cheapest_card(scene, [&](int, const Box& box) {
    return std::hypot(box.center().x - point.x, box.center().y - point.y);
  });
}

}  // namespace

void Navigator::set_model(const Model& model, bool keep_view) {
  wanted_.source = std::make_shared<const Model>(model.clone());
  wanted_.optimized_model = nullptr;
  outdated_ = true;
  if (keep_view) return;
  wanted_.path.clear();
  scene_ = nullptr;
  problem_.clear();
  selection_ = {};
  selected_.reset();
  find_matches();
}

void Navigator::show_optimized(bool on) {
  if (wanted_.optimized == on) return;
  wanted_.optimized = on;
  outdated_ = wanted_.source != nullptr;
}

void Navigator::enter(int card, const Attribute& subgraph) {
  wanted_.path = scene_->subject.path;
  wanted_.path.push_back({scene_->cards[card].layer->id(), subgraph.name});
  outdated_ = true;
}

void Navigator::leave_to(size_t depth) {
  if (depth >= wanted_.path.size()) return;
  wanted_.path.resize(depth);
  outdated_ = true;
}

bool Navigator::update() {
  bool changed = false;
  if (job_.valid() && job_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    Result<std::unique_ptr<const Scene>> made = job_.get();
    if (!outdated_) {
      changed = true;
      problem_ = made ? (*made)->problem : "The graph cannot be laid out: " + made.error().message;
      install(made ? *std::move(made) : nullptr);
    }
  }
  if (outdated_ && !job_.valid()) {
    outdated_ = false;
    // A deferred job would never be ready.
    job_ = std::async(std::launch::async, [request = wanted_] {
      return guarded([&] { return std::make_unique<const Scene>(make_scene(request)); });
    });
  }
  if (must_reveal_ && !working()) {
    must_reveal_ = false;
    if (selected_) reveal(*selected_);
  }
  return changed;
}

void Navigator::install(std::unique_ptr<const Scene> scene) {
  const std::unique_ptr<const Scene> old = std::exchange(scene_, std::move(scene));
  const std::optional<Spot> was_selected = selected_;
  find_selection(old.get());
  find_matches();
  if (scene_ == nullptr) return;
  wanted_ = scene_->subject;

  const size_t depth = wanted_.path.size();
  if (old != nullptr && old->subject.path == wanted_.path) return keep_place(*old, was_selected);
  if (old == nullptr) outer_views_.clear();
  const bool went_out = depth < outer_views_.size();
  const Viewpoint outer = went_out ? outer_views_[depth] : Viewpoint();
  outer_views_.resize(depth, camera.goal());
  camera.content = scene_->layout.bounds;
  camera.jump(went_out ? outer : opening_view());
}

// Keeps the selected layer, or the one in the middle, where it is on screen.
void Navigator::keep_place(const Scene& old, std::optional<Spot> was_selected) {
  Viewpoint view = camera.goal();
  const bool on_show =
      was_selected && camera.visible().overlaps(old.layout.nodes[was_selected->card]);
  const std::optional<int> anchor = on_show ? was_selected->card : nearest_card(old, view.center);
  if (const std::optional<int> twin = anchor ? same_card(old, *anchor, *scene_) : std::nullopt) {
    view.center = view.center + (scene_->box_of({*twin}).center() - old.box_of({*anchor}).center());
  }
  camera.content = scene_->layout.bounds;
  camera.jump(view);
}

// All of the graph if that can be read, and otherwise its top.
Viewpoint Navigator::opening_view() const {
  const Viewpoint fitted = camera.fitted();
  if (fitted.zoom >= 0.75f) return fitted;
  const Box& all = scene_->layout.bounds;
  const Vec2 half = (camera.screen.max - camera.screen.min) * (0.5f / camera.unit);
  const Box band{all.min, {all.max.x, all.min.y + 1.5f * half.y}};
  std::optional<Box> top;
  for (const Box& box : scene_->layout.nodes) {
    if (band.overlaps(box)) top = top.value_or(box).joined(box);
  }
  const float zoom = std::clamp((2 * half.x - 32) / top.value_or(all).width(), 0.75f, 1.0f);
  return {{top.value_or(all).center().x, all.min.y + (half.y - 44) / zoom}, zoom};
}

void Navigator::find_selection(const Scene* old) {
  const std::optional<Spot> before = std::exchange(selected_, std::nullopt);
  if (scene_ == nullptr) return;
  if (scene_->subject.path.empty()) {
    const auto spot =
        selection_.layer_id ? scene_->spots.find(*selection_.layer_id) : scene_->spots.end();
    if (spot != scene_->spots.end()) selected_ = spot->second;
  } else if (old != nullptr && before && old->subject.path == scene_->subject.path) {
    if (const std::optional<int> card = same_card(*old, before->card, *scene_))
      selected_ = Spot{*card};
  }
  // What the selection shows must not be a layer of a graph that is gone.
  if (old != nullptr && (selection_.shown != nullptr || (selected_ && scene_->subject.optimized))) {
    selection_.shown = selected_ ? shown_at(*selected_) : nullptr;
    picked_ = true;
  }
}

std::shared_ptr<const Layer> Navigator::shown_at(Spot spot) const {
  const SceneRequest& subject = scene_->subject;
  if (!subject.optimized && subject.path.empty()) return nullptr;
  return {subject.optimized ? subject.optimized_model : subject.source, &scene_->layer_at(spot)};
}

void Navigator::select(std::optional<uint32_t> source_id) {
  if (source_id == selection_.layer_id) return;
  selection_ = {source_id};
  if (source_id) leave_to(0);
  find_selection(nullptr);
  must_reveal_ = true;
}

void Navigator::pick(std::optional<Spot> spot, int output) {
  if (spot && &scene_->layer_at(*spot) == scene_->cards[spot->card].layer) spot->row = -1;
  selected_ = spot;
  selection_ = {};
  picked_ = true;
  if (!spot) return;
  selection_ = {scene_->source_id_at(*spot), 0, shown_at(*spot)};
  // The source layer has the same outputs only if nothing was fused into it.
  const std::vector<std::optional<SourceTensor>>& tensors = scene_->cards[spot->card].tensors;
  if (output < std::ssize(tensors) && tensors[output] &&
      tensors[output]->layer_id == selection_.layer_id) {
    selection_.output = tensors[output]->output;
  }
}

void Navigator::walk(int dx, int dy) {
  if (scene_ == nullptr) return;
  std::optional<int> next;
  if (selected_) {
    const Card& card = scene_->cards[selected_->card];
    const Box& from = scene_->layout.nodes[selected_->card];
    std::vector<bool> linked(scene_->cards.size());
    for (const int wire : dy < 0 ? card.incoming : card.outgoing) {
      linked[dy < 0 ? scene_->wires[wire].from : scene_->wires[wire].to] = true;
    }
    next = cheapest_card(*scene_, [&](int other, const Box& box) {
      const Vec2 away{box.center().x - from.center().x, box.min.y - from.min.y};
      if (dx != 0) return away.y == 0 && away.x != 0 ? away.x * static_cast<float>(dx) : -1;
      return linked[other] ? std::abs(away.x) + 4 * std::abs(away.y) : -1;
    });
  } else {
    next = nearest_card(*scene_, camera.view().center);
  }
  if (!next) return;
  pick(Spot{*next});
  reveal({*next});
}

void Navigator::reveal(Spot spot) { camera.reveal(scene_->layout.nodes[spot.card]); }

void Navigator::search(std::string_view query) {
  query_ = query;
  stepping_ = false;
  find_matches();
  if (!matches_.empty()) reveal(matches_[0]);
}

void Navigator::find_matches() {
  matches_.clear();
  found_.clear();
  if (scene_ == nullptr || query_.empty()) return;
  matches_ = search_scene(*scene_, query_);
  found_.resize(scene_->cards.size());
  for (const Spot spot : matches_) found_[spot.card] = true;
}

std::optional<size_t> Navigator::current_match() const {
  const auto match = std::ranges::find_if(matches_, [&](Spot spot) { return spot == selected_; });
  return match != matches_.end() ? std::optional<size_t>(match - matches_.begin()) : std::nullopt;
}

void Navigator::step_match(bool forwards) {
  if (matches_.empty()) return;
  const size_t count = matches_.size();
  const std::optional<size_t> current = stepping_ ? current_match() : std::nullopt;
  const size_t next =
      current ? (*current + (forwards ? 1 : count - 1)) % count : (forwards ? 0 : count - 1);
  stepping_ = true;
  pick(matches_[next]);
  reveal(matches_[next]);
}

}  // namespace hunch::editor::graph
