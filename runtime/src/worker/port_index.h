// Finds one of a program's inputs or outputs without walking through the others.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "hunch/model.h"

namespace hunch {

/// Borrows the ports' names.
class PortIndex {
 public:
  explicit PortIndex(std::span<const Port> ports) {
    for (size_t i = 0; i < ports.size(); ++i) {
      ids_.emplace_back(ports[i].id, i);
      names_.emplace_back(ports[i].name, i);
      if (!ports[i].tensor.empty()) tensors_.emplace_back(ports[i].tensor, i);
    }
    std::ranges::sort(ids_);
    std::ranges::sort(names_);
    std::ranges::sort(tensors_);
  }

  std::optional<size_t> find(const Binding& binding) const {
    if (binding.by_id) return find(ids_, binding.id);
    const std::optional<size_t> named = find(names_, binding.name);
    return named ? named : find(tensors_, binding.name);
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

  Positions<BindingId> ids_;
  Positions<std::string_view> names_;
  Positions<std::string_view> tensors_;
};

}  // namespace hunch
