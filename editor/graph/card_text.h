// What a card says about its layer.
#pragma once

#include "editor/graph/scene.h"
#include "internal.h"

namespace hunch::editor::graph {

/// Makes a card with its text and category, but no links to other cards or models. `sources` finds
/// the layers that it absorbed, by name.
Card describe_layer(const Layer& layer,
                    const std::unordered_map<std::string_view, const Layer*>& sources);
Vec2 card_size(const Card& card, const FontWidths& font);
Category category_of(const Layer& layer);
const char* category_name(Category category);

/// Whether the layer is a constant that its readers show, with no card of its own.
bool is_folded(const Layer& layer);
/// "batch×3×224×224", or nothing if not even the rank is known.
std::string shape_label(const TensorDescriptor& descriptor);
/// The name that a layer's type gives to one of its inputs, such as "W".
std::string input_name(const Layer& layer, int index);
/// `raw` made safe to show, and cut to about `most` bytes.
inline std::string clipped(std::string_view raw, size_t most = 120) { return printable(raw, most); }

}  // namespace hunch::editor::graph
