#include "onnx/frame.h"

#include "internal.h"

namespace hunch::onnx {

OutputSlot& Frame::add_input(std::string_view name, TensorDescriptor descriptor) {
  return ModelAccess::add_input(model_, input_names_.claim(name), std::move(descriptor));
}

void Frame::add_output(std::string_view name, OutputSlot& source, TensorDescriptor declared) {
  ModelAccess::add_output(model_, output_names_.claim(name), source, std::move(declared));
}

OutputSlot* Frame::reach(const FrameTensor& value) {
  if (!value.slot || value.frame == this) return value.slot;
  if (const Tensor* constant = value.slot->layer().constant()) {
    OutputSlot*& copy = copied_constants_[value.slot];
    if (!copy) {
      copy = &model_.add_constant(value.slot->layer().name(), *constant);
      copy->set_name(value.slot->name());
    }
    return copy;
  }
  OutputSlot* outer = parent_->reach(value);
  const auto [entry, is_new] = captures_->positions.try_emplace(outer, captures_->slots.size());
  if (is_new) captures_->slots.push_back(outer);
  add_capture_inputs();
  return capture_inputs_[entry->second];
}

void Frame::add_capture_inputs() {
  for (size_t i = capture_inputs_.size(); i < captures_->slots.size(); ++i) {
    // The outer descriptor is only a hint, and on an input it would be binding.
    capture_inputs_.push_back(&add_input(captures_->slots[i]->name(), TensorDescriptor()));
  }
}

}  // namespace hunch::onnx
