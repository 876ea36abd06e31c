#include <algorithm>

#include "base/failure.h"
#include "graph/notes.h"
#include "reload/ports.h"

namespace hunch {
namespace {

using Differences = std::vector<std::string>;

bool takes_same_tensors(const TensorDescriptor& a, const TensorDescriptor& b) {
  const auto same_extent = [](const Dimension& x, const Dimension& y) {
    return x.is_dynamic() ? y.is_dynamic() : x.extent == y.extent;
  };
  // The game may be giving or reading floats, which only a quantised port converts.
  return (b.is_quantized() || !a.is_quantized()) && a.data_type() == b.data_type() &&
         a.has_shape() == b.has_shape() && std::ranges::equal(a.shape(), b.shape(), same_extent);
}

void compare_lists(const std::vector<Port>& old, const std::vector<Port>& next, const char* kind,
                   Differences& differences) {
  for (const Port& port : old) {
    const auto twin = std::ranges::find(next, port.name, &Port::name);
    if (twin == next.end()) {
      differences.push_back(text("{} '{}' is gone", kind, port.name));
    } else if (!takes_same_tensors(port.descriptor, twin->descriptor)) {
      differences.push_back(text("{} '{}' was {}, and is now {}", kind, port.name,
                                 to_string(port.descriptor), to_string(twin->descriptor)));
    }
  }
  for (const Port& port : next) {
    if (std::ranges::count(old, port.name, &Port::name) > 0) continue;
    differences.push_back(text("{} '{}' ({}) is new", kind, port.name, to_string(port.descriptor)));
  }
}

// The game holds ids, and indices into the lists of ports.
void compare_places(const std::vector<Port>& old, const std::vector<Port>& next, const char* kind,
                    Differences& differences) {
  for (size_t i = 0; i < old.size(); ++i) {
    if (old[i].name == next[i].name && old[i].id == next[i].id) continue;
    differences.push_back(text("{} {} was '{}' with id {}, and is now '{}' with id {}", kind, i,
                               old[i].name, static_cast<int>(old[i].id), next[i].name,
                               static_cast<int>(next[i].id)));
  }
}

std::string describe_state(const Model& model) {
  const std::vector<Port> inputs = model.inputs();
  const std::vector<Port> outputs = model.outputs();
  const std::string links = join(model.feed_backs(), ", ", [&](const FeedBack& link) {
    return text("'{}' into '{}'", outputs[find_port(outputs, link.output, "output")].name,
                inputs[find_port(inputs, link.input, "input")].name);
  });
  return links.empty() ? "nothing" : links;
}

}  // namespace

void require_same_ports(const Model& old, const Model& next) {
  Differences differences;
  for (const auto compare : {compare_lists, compare_places}) {
    if (!differences.empty()) break;
    compare(old.inputs(), next.inputs(), "input", differences);
    compare(old.outputs(), next.outputs(), "output", differences);
  }
  if (describe_state(old) != describe_state(next)) {
    differences.push_back(
        text("it fed back {}, and now {}", describe_state(old), describe_state(next)));
  }
  if (differences.empty()) return;
  fail(ErrorCode::invalid_model, "its inputs or outputs differ: {}", join(differences, "; "));
}

}  // namespace hunch
