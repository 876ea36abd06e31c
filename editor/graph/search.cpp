#include "editor/graph/search.h"

#include <tuple>

namespace hunch::editor::graph {
namespace {

enum class Likeness { whole, part, none };

Likeness likeness(std::string_view text, std::string_view query) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; };
  if (std::ranges::search(text, query, {}, lower, lower).empty()) return Likeness::none;
  return text.size() == query.size() ? Likeness::whole : Likeness::part;
}

Likeness likeness(const Layer& layer, std::string_view query) {
  Likeness best = likeness(layer.name(), query);
  for (int i = 0; i < layer.output_count(); ++i) {
    best = std::min(best, likeness(layer.output(i).name(), query));
  }
  for (const std::string& name : layer.absorbed()) best = std::min(best, likeness(name, query));
  return best;
}

}  // namespace

std::vector<Spot> search_scene(const Scene& scene, std::string_view query) {
  std::vector<std::pair<Likeness, Spot>> found;
  for (int index = 0; index < std::ssize(scene.cards); ++index) {
    const Card& card = scene.cards[index];
    std::pair best(std::min({likeness(*card.layer, query), likeness(card.layer->type(), query),
                             likeness(card.title, query)}),
                   Spot{index});
    for (int row = 0; row < std::ssize(card.rows); ++row) {
      if (card.rows[row].constant == nullptr) continue;
      const Likeness weight = likeness(*card.rows[row].constant, query);
      if (weight < best.first) best = {weight, {index, row}};
    }
    if (best.first != Likeness::none) found.push_back(best);
  }
  std::ranges::sort(found, {}, [&](const auto& match) {
    const Vec2 corner = scene.layout.nodes[match.second.card].min;
    return std::tuple(match.first, corner.y, corner.x);
  });
  std::vector<Spot> spots;
  spots.reserve(found.size());
  for (const auto& match : found) spots.push_back(match.second);
  return spots;
}

}  // namespace hunch::editor::graph
