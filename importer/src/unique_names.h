// Tells apart what a source file calls by one name.
#pragma once

#include <map>

#include "internal.h"

namespace hunch {

class UniqueNames {
 public:
  /// `wanted`, or if that is taken, the first of "wanted_2", "wanted_3" and so on that is free.
  std::string claim(std::string_view wanted) {
    const auto [entry, is_new] = taken_.try_emplace(std::string(wanted), 1);
    if (is_new) return entry->first;
    while (true) {
      std::string name = text("{}_{}", wanted, ++entry->second);
      if (taken_.try_emplace(name, 1).second) return name;
    }
  }

 private:
  std::map<std::string, int> taken_;  // with the last suffix that was tried on each
};

}  // namespace hunch
