// A model under construction. ONNX's subgraphs read tensors of the graphs around them; ours are
// closed, so a frame turns such reads into inputs.
#pragma once

#include <map>

#include "hunch/model.h"
#include "unique_names.h"

namespace hunch::onnx {

class Frame;

/// A tensor, and the model that it is in. Without a slot, it is an input that a call left out.
struct FrameTensor {
  Frame* frame = nullptr;
  OutputSlot* slot = nullptr;
};

/// What the subgraphs of one layer read from the layer's own model: the layer's trailing inputs.
struct Captures {
  std::vector<OutputSlot*> slots;
  std::map<const OutputSlot*, size_t> positions;
};

class Frame {
 public:
  /// The main graph.
  Frame() = default;
  /// A subgraph of a layer in `parent`.
  Frame(Frame& parent, Captures& captures) : parent_(&parent), captures_(&captures) {}

  Model& model() { return model_; }
  bool is_main() const { return parent_ == nullptr; }

  /// These two add a suffix to a name that is taken. Declared inputs come before any `reach`.
  OutputSlot& add_input(std::string_view name, TensorDescriptor descriptor);
  void add_output(std::string_view name, OutputSlot& source, TensorDescriptor declared);

  /// The slot of this model that stands for `value`, which is of this frame or one around it.
  OutputSlot* reach(const FrameTensor& value);

  /// Gives the model an input for every capture, those that only its sibling reads too.
  void add_capture_inputs();

 private:
  Model model_;
  Frame* parent_ = nullptr;
  Captures* captures_ = nullptr;
  std::vector<OutputSlot*> capture_inputs_;
  std::map<const OutputSlot*, OutputSlot*> copied_constants_;
  UniqueNames input_names_;
  UniqueNames output_names_;
};

}  // namespace hunch::onnx
