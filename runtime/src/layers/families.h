// Every family of layer types, one to a source file. They are listed here by hand because static
// linking drops objects that register themselves.
#pragma once

#include "layers/lowering.h"

namespace hunch {

struct Family {
  const char* name;
  LayerRows (*rows)();
  ShapeRule shape = nullptr;  // for its rows that name none
};

LayerRows activation_layers();
LayerRows arithmetic_layers();
LayerRows attention_layers();
LayerRows control_layers();
LayerRows convolution_layers();
LayerRows custom_layers();
LayerRows detection_layers();
LayerRows einsum_layers();
LayerRows extended_lstm_layers();
LayerRows generator_layers();
LayerRows indexing_layers();
LayerRows normalization_layers();
LayerRows padding_layers();
LayerRows pooling_layers();
LayerRows product_layers();
LayerRows quantization_layers();
LayerRows random_layers();
LayerRows rearranging_layers();
LayerRows recurrent_layers();
LayerRows reduction_layers();
LayerRows resize_layers();
LayerRows sampling_layers();
LayerRows selection_layers();
LayerRows sequence_layers();
LayerRows shape_layers();
LayerRows signal_layers();

inline constexpr Family families[] = {
    {"activation", activation_layers, shape_of_first},
    {"arithmetic", arithmetic_layers, shape_of_all},
    {"attention", attention_layers},
    {"control", control_layers},
    {"convolution", convolution_layers},
    {"custom", custom_layers},
    {"detection", detection_layers},
    {"einsum", einsum_layers},
    {"extended LSTM", extended_lstm_layers},
    {"generator", generator_layers},
    {"indexing", indexing_layers},
    {"normalization", normalization_layers, shape_of_first},
    {"padding", padding_layers, rank_of_first},
    {"pooling", pooling_layers},
    {"product", product_layers},
    {"quantization", quantization_layers},
    {"random", random_layers},
    {"rearranging", rearranging_layers},
    {"recurrent", recurrent_layers},
    {"reduction", reduction_layers},
    {"resize", resize_layers, rank_of_first},
    {"sampling", sampling_layers},
    {"selection", selection_layers},
    {"sequence", sequence_layers},
    {"shape", shape_layers},
    {"signal", signal_layers},
};

}  // namespace hunch
