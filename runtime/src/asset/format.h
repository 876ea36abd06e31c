// What the reader and the writer of assets agree on. See docs/internals/asset-format.md.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "base/aligned_memory.h"
#include "hunch/model.h"
#include "platform/file.h"

namespace hunch {

static_assert(std::endian::native == std::endian::little, "weights are used as they are stored");

struct AssetFeature {
  std::string_view name;
  uint32_t version;
};

inline constexpr AssetFeature graph_feature{"graph", 1};
inline constexpr AssetFeature layers_feature{"layers", 1};
inline constexpr AssetFeature weights_feature{"weights", 1};
inline constexpr AssetFeature subgraphs_feature{"subgraphs", 1};
inline constexpr AssetFeature quantization_feature{"quantization", 1};
inline constexpr AssetFeature textures_feature{"textures", 1};
inline constexpr AssetFeature quantized_textures_feature{"textures", 2};
inline constexpr AssetFeature state_feature{"state", 1};
/// The latest version of each that this build reads.
inline constexpr std::array asset_features{graph_feature,        layers_feature,
                                           weights_feature,      subgraphs_feature,
                                           quantization_feature, quantized_textures_feature,
                                           state_feature};

inline constexpr size_t checksum_size = sizeof(uint64_t);
/// Only strings up to this length, and descriptors and attributes of a few such strings or numbers,
/// are stored once for many uses. That bounds how much larger a graph is in memory than in its
/// file, which the reader checks.
inline constexpr size_t max_shared_string = 32;
inline constexpr size_t max_shared_attributes = 6;  // in a list that layers share
inline constexpr uint64_t max_graph_growth = 80;

/// Biases and scales are many and short, and would be much padding at 64 bytes each.
constexpr size_t stored_alignment(size_t bytes) { return bytes < 1024 ? 16 : tensor_alignment; }

uint64_t asset_checksum(std::span<const std::byte> bytes);

/// Throws a Failure.
std::vector<std::byte> write_asset(const Model& model);

}  // namespace hunch
