#include <algorithm>

#include "base/failure.h"
#include "edit/insert.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "passes/state.h"
#include "reload/ports.h"
#include "tensor/convert.h"

namespace hunch {
namespace {

/// Gives `readers` the values of `source` under another quantisation.
void rescale_for(Model& model, const Port& port, OutputSlot& source,
                 const std::vector<InputSlot*>& readers, const Quantization& from,
                 const Quantization& to) {
  OutputSlot& codes =
      add_rescaling(model, port.name, source, port.descriptor.data_type(), from, to);
  for (InputSlot* reader : readers) {
    const TensorDescriptor declared = reader->descriptor();
    reader->disconnect();
    unwrap(codes.connect(*reader));
    reader->override_descriptor(declared);
  }
}

}  // namespace

std::vector<KeptScale> changed_scales(const Model& model, std::vector<KeptScale> kept) {
  for (const std::vector<Port>& ports : {model.inputs(), model.outputs()}) {
    for (const Port& port : ports) {
      std::erase(kept, KeptScale{port.id, port.descriptor.quantization()});
    }
  }
  return kept;
}

Model with_kept_scales(const Model& model, std::span<const KeptScale> kept, const Limits& limits) {
  Model copy = model.clone();
  for (const std::vector<Port>& ports : {model.inputs(), model.outputs()}) {
    for (const Port& port : ports) {
      const auto found = std::ranges::find(kept, port.id, &KeptScale::port);
      if (found == kept.end()) continue;
      const Quantization& games = found->quantization;
      const Quantization& own = port.descriptor.quantization();
      const auto declared = TensorDescriptor(port.descriptor).set_quantization(games);
      Layer& end = *copy.find_layer(port.layer_id);
      if (end.output_count() > 0) {
        OutputSlot& slot = end.output();
        rescale_for(copy, port, slot, {slot.readers().begin(), slot.readers().end()}, games, own);
        slot.set_descriptor(declared);
        auto& links = ModelAccess::notes(copy).feed_backs;
        if (const auto link = links.find(port.id); link != links.end()) {
          link->second.initial = rescaled(initial_state(model, link->second, limits), own, games);
        }
      } else {
        InputSlot& slot = end.input(0);
        rescale_for(copy, port, *slot.source(), {&slot}, own, games);
        slot.override_descriptor(declared);
      }
    }
  }
  return copy;
}

}  // namespace hunch
