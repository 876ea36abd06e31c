// The layer that stands in for a type which the application registers.
#include "hunch/custom_layer.h"
#include "layers/families.h"
#include "plan/custom_step.h"

namespace hunch {

LayerRows custom_layers() {
  return {
      {"StandIn",
       "inputs?...",
       "outputs...",
       {required_attribute(stand_in_type, AttributeKind::string),
        string_attribute(stand_in_domain, ""),
        optional_attribute(stand_in_version, AttributeKind::integer)},
       lower_custom},
  };
}

}  // namespace hunch
