// Finds one of a program's inputs or outputs without walking through the others.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "graph/notes.h"

namespace hunch {

/// Borrows the ports.
class PortIndex {
 public:
  /// `kind` is "input" or "output".
  PortIndex(std::span<const Port> ports, const char* kind) : ports_(ports), kind_(kind) {
    for (size_t i = 0; i < ports.size(); ++i) {
      ids_.emplace_back(ports[i].id, i);
      names_.emplace_back(ports[i].name, i);
      if (!ports[i].tensor.empty()) tensors_.emplace_back(ports[i].tensor, i);
    }
    std::ranges::sort(ids_);
    std::ranges::sort(names_);
    std::ranges::sort(tensors_);
  }

  std::optional<size_t> look_for(const Binding& binding) const {
    if (binding.by_id) return find(ids_, binding.id);
    const std::optional<size_t> found = find(names_, binding.name);
    return found ? found : find(tensors_, binding.name);
  }
  /// Throws if there is no such port.
  size_t find(const Binding& binding) const {
    const std::optional<size_t> found = look_for(binding);
    return found ? *found : find_port(ports_, binding, kind_);  // which throws
  }

 private:
  template <class Key>
  using Positions = std::vector<std::pair<Key, size_t>>;

  template <class Key>
  static std::optional<size_t> find(const Positions<Key>& positions, Key key) {
    const auto found = std::ranges::lower_bound(positions, key, {}, &std::pair<Key, size_t>::first);
    if (found == positions.end() || found->first != key) return std::nullopt;
    return found->second;
  }

  std::span<const Port> ports_;
  const char* kind_;
  Positions<BindingId> ids_;
  Positions<std::string_view> names_;
  Positions<std::string_view> tensors_;
};

}  // namespace hunch
