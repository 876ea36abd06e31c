// A model's layers in the order of their ids, in one array, which a large graph walks far faster
// than a tree.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "hunch/layer.h"

namespace hunch {

class LayerTable {
 public:
  /// Layers are at places below this, with gaps. Removing one may move the others.
  size_t places() const { return entries_.size(); }
  /// Null at a gap.
  Layer* at(size_t place) const { return entries_[place].layer.get(); }
  /// Where the layer is, or would be.
  size_t place_of(uint32_t id) const {
    // Until layers are removed, ids are consecutive.
    const size_t guess = entries_.empty() ? 0 : id - entries_[0].id;
    if (guess < places() && entries_[guess].id == id) return guess;
    return static_cast<size_t>(std::ranges::lower_bound(entries_, id, {}, &Entry::id) -
                               entries_.begin());
  }

  Layer* find(uint32_t id) const {
    const size_t place = place_of(id);
    return place < places() && entries_[place].id == id ? at(place) : nullptr;
  }

  template <class Pointer = Layer*>
  std::vector<Pointer> list() const {
    std::vector<Pointer> all;
    all.reserve(places() - gaps_);
    for (const Entry& entry : entries_) {
      if (entry.layer) all.push_back(entry.layer.get());
    }
    return all;
  }

  /// Its id must be above all that are here.
  Layer& append(std::unique_ptr<Layer> layer) {
    const uint32_t id = layer->id();
    return *entries_.emplace_back(Entry{id, std::move(layer)}).layer;
  }

  /// Never allocates.
  void erase(uint32_t id) {
    entries_[place_of(id)].layer.reset();
    // A gap at the end would keep its id from being used again.
    for (++gaps_; !entries_.empty() && !entries_.back().layer; --gaps_) entries_.pop_back();
    if (gaps_ <= places() / 2) return;
    std::erase_if(entries_, [](const Entry& entry) { return !entry.layer; });
    gaps_ = 0;
  }

 private:
  struct Entry {
    uint32_t id;
    std::unique_ptr<Layer> layer;
  };

  std::vector<Entry> entries_;
  size_t gaps_ = 0;
};

}  // namespace hunch
