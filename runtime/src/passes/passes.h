// The optimiser's passes, one to a file. Each returns whether it changed the graph, which has
// passed `check_layers`; the types, shapes and values of its constants are still unchecked.
#pragma once

#include "passes/rewriter.h"

namespace hunch {

bool remove_dead_layers(Rewriter& rewriter);
bool merge_duplicates(Rewriter& rewriter);

// These are offered each layer that is not preserved, after its sources. They may change or remove
// it and layers upstream of it.
bool remove_identity(Rewriter& rewriter, Layer& layer);
bool resolve_cast_like(Rewriter& rewriter, Layer& layer);
bool fold_constants(Rewriter& rewriter, Layer& layer);
bool fold_scale_and_bias(Rewriter& rewriter, Layer& layer);
bool fold_pad(Rewriter& rewriter, Layer& layer);
bool merge_reshapes(Rewriter& rewriter, Layer& layer);
bool merge_transposes(Rewriter& rewriter, Layer& layer);
bool fuse_layer_norm(Rewriter& rewriter, Layer& layer);
bool fuse_rms_norm(Rewriter& rewriter, Layer& layer);
bool fold_into_norm(Rewriter& rewriter, Layer& layer);
bool fuse_gelu(Rewriter& rewriter, Layer& layer);
bool fuse_swish(Rewriter& rewriter, Layer& layer);
bool fuse_hard_swish(Rewriter& rewriter, Layer& layer);
bool fuse_channel_shuffle(Rewriter& rewriter, Layer& layer);
bool fuse_attention(Rewriter& rewriter, Layer& layer);
bool sink_invariants(Rewriter& rewriter, Layer& layer);

}  // namespace hunch
