// What there is to fuzz: each reader, with planning and a run behind it, and graphs.
#pragma once

#include "mutate.h"

namespace hunch::fuzz {

struct FuzzTarget {
  std::string_view name;
  /// Throws a Failure, as the functions of exercise.h do.
  void (*run)(std::span<const std::byte> input);
  void (*mutate)(std::string& input, Dice& dice);
  /// Whether changes that ignore the format are worth trying too.
  bool is_binary = true;
};

std::span<const FuzzTarget> fuzz_targets();

/// What is wrong with how Hunch treats `input`. Empty if it runs, or is properly refused.
std::string find_defect(const FuzzTarget& target, std::span<const std::byte> input);

}  // namespace hunch::fuzz
