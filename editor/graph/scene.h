// A model as the graph shows it: a card for each layer, a wire for each connection, all laid out.
// Has no ImGui, and never changes once made, so it is made on another thread.
#pragma once

#include <array>
#include <unordered_map>

#include "editor/graph/layout/layout.h"
#include "hunch/model.h"

namespace hunch::editor::graph {

// The measures of a card, in the graph's units.
inline constexpr float heading_height = 28;
inline constexpr float row_height = 19;
inline constexpr float rows_margin = 4;  // above and below the rows
inline constexpr float card_padding = 9;
inline constexpr float title_size = 16;
inline constexpr float detail_size = 14;

/// Families of layer types that share a colour.
enum class Category : uint8_t {
  convolution,
  pooling,
  arithmetic,
  recurrent,
  activation,
  normalization,
  indexing,
  other,
  product,
  shape,
  port,
};

/// A line under a card's heading. All text in a scene is safe to show.
struct CardRow {
  enum class Kind { note, weight, subgraph, absorbed };

  Kind kind = Kind::note;
  std::string left;
  std::string right;
  const Layer* constant = nullptr;    // of a weight
  std::optional<uint32_t> source_id;  // of a weight
  const Attribute* subgraph = nullptr;
};

struct SourceTensor {
  uint32_t layer_id = 0;
  int output = 0;
};

struct Card {
  const Layer* layer = nullptr;
  Category category = Category::other;
  std::string title;
  std::string name;
  std::vector<CardRow> rows;
  /// The source model's layers whose work it does, its own first. None in a subgraph.
  std::vector<uint32_t> source_ids;
  /// For each output, the same tensor in the source model.
  std::vector<std::optional<SourceTensor>> tensors;
  std::vector<int> incoming;  // wires
  std::vector<int> outgoing;
};

/// A card, or one of its rows.
struct Spot {
  int card = 0;
  int row = -1;

  bool operator==(const Spot& other) const = default;
};

/// The way into a subgraph.
struct PathStep {
  uint32_t layer_id = 0;
  std::string attribute;
  std::string label;  // set by `make_scene`

  bool operator==(const PathStep& other) const {
    return layer_id == other.layer_id && attribute == other.attribute;
  }
};

/// The widths of ASCII characters in a font of size 1.
struct FontWidths {
  std::array<float, 128> widths{};

  float of(std::string_view text, float size) const;
};

struct SceneRequest {
  std::shared_ptr<const Model> source;
  bool optimized = false;
  /// If null when it is needed, it is made from `source`.
  std::shared_ptr<const Model> optimized_model;
  /// Followed as far as it still leads.
  std::vector<PathStep> path;
  FontWidths font;
};

struct Scene {
  /// What came of the request: `optimized` is false if that failed, and `problem` then says why.
  SceneRequest subject;
  std::string problem;

  std::vector<Card> cards;
  std::vector<LayoutEdge> wires;  // `minor` ones carry only arithmetic on shapes
  std::vector<int> wire_inputs;   // which input of its reader each wire is
  GraphLayout layout;             // a node for each card, and a route for each wire
  /// Where each layer of the source model went.
  std::unordered_map<uint32_t, Spot> spots;

  /// The box of a row, or of a card's heading.
  Box box_of(Spot spot) const;
  const Layer& layer_at(Spot spot) const;
  std::optional<uint32_t> source_id_at(Spot spot) const;
  std::optional<Spot> spot_at(Vec2 point) const;
  /// The wire that passes nearest to `point`, within `reach`.
  std::optional<int> wire_at(Vec2 point, float reach) const;
};

Scene make_scene(SceneRequest request);

}  // namespace hunch::editor::graph
