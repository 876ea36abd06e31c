#include "passes/pattern.h"

#include <algorithm>
#include <cmath>

#include "base/failure.h"

namespace hunch {

/// A depth-first search. Patterns are small, and so is the number of ways to match one.
class Matcher {
 public:
  struct Goal {
    const Pattern* pattern;
    InputSlot* reader;  // null for the last layer
    OutputSlot* slot;
  };

  static std::optional<Match> solve(std::vector<Goal> goals, Match match) {
    if (goals.empty()) return is_closed(match) ? std::optional(std::move(match)) : std::nullopt;
    const Goal goal = goals.back();
    goals.pop_back();
    const Pattern& pattern = *goal.pattern;
    if (!bind(match, pattern.name, goal.slot)) return std::nullopt;
    if (pattern.kind == Pattern::Kind::layer) return solve_layer(goal, goals, std::move(match));
    if (pattern.kind == Pattern::Kind::either) {
      for (const Pattern& alternative : pattern.parts) {
        if (!may_fit(alternative, *goal.slot)) continue;
        goals.push_back({&alternative, goal.reader, goal.slot});
        if (std::optional<Match> found = solve(goals, match)) return found;
        goals.pop_back();
      }
      return std::nullopt;
    }
    if (pattern.kind == Pattern::Kind::tensor) {
      match.inputs_.push_back(goal.slot);
    } else if (!take_scalar(goal, match)) {
      return std::nullopt;
    }
    return solve(std::move(goals), std::move(match));
  }

  /// A quick test that spares most layers the search.
  static bool may_fit(const Pattern& pattern, const OutputSlot& slot) {
    if (pattern.kind == Pattern::Kind::either) {
      return std::ranges::any_of(pattern.parts,
                                 [&](const Pattern& part) { return may_fit(part, slot); });
    }
    return pattern.kind != Pattern::Kind::layer ||
           (slot.index() == 0 && slot.layer().type() == pattern.type &&
            !is_preserved(slot.layer()));
  }

 private:
  static bool bind(Match& match, std::string_view name, OutputSlot* slot) {
    if (name.empty()) return true;
    if (const OutputSlot* bound = match.slot(name)) return bound == slot;
    match.names_.emplace_back(name, slot);
    return true;
  }

  static bool take_scalar(const Goal& goal, Match& match) {
    if (goal.reader == nullptr) return false;
    const Layer& reader = goal.reader->layer();
    const Tensor* constant = constant_input(reader, goal.reader->index());
    if (constant == nullptr || constant->count() != 1) return false;
    const bool whole_exponent = reader.type() == "Pow" && goal.reader->index() == 1 &&
                                constant->data_type() == DataType::int64;
    if (!whole_exponent && constant->data_type() != DataType::float32) return false;
    const double value =
        whole_exponent ? static_cast<double>(constant->as<int64_t>()[0]) : constant->as<float>()[0];
    match.scalar_rank_ = std::max(match.scalar_rank_, constant->shape().rank());
    if (goal.pattern->kind == Pattern::Kind::scalar) return !whole_exponent;
    // An exponent that is nearly whole gives NaN for a negative base.
    return reader.type() == "Pow" ? value == goal.pattern->value
                                  : is_rounding_of(value, goal.pattern->value);
  }

  static std::optional<Match> solve_layer(const Goal& goal, const std::vector<Goal>& rest,
                                          Match match) {
    const Pattern& pattern = *goal.pattern;
    Layer& layer = goal.slot->layer();
    if (!may_fit(pattern, *goal.slot)) return std::nullopt;
    const auto count = static_cast<int>(pattern.parts.size());
    for (int i = 0; i < std::max(count, layer.input_count()); ++i) {
      if ((source_of(layer, i) != nullptr) != (i < count)) return std::nullopt;
    }
    if (std::ranges::count(match.layers_, &layer) == 0) match.layers_.push_back(&layer);
    const int orders = pattern.type == "Add" || pattern.type == "Mul" ? 2 : 1;
    for (int swap = 0; swap < orders; ++swap) {
      std::vector<Goal> goals = rest;
      for (int i = count; i-- > 0;) {
        InputSlot& input = layer.input(i ^ swap);
        goals.push_back({&pattern.parts[static_cast<size_t>(i)], &input, input.source()});
      }
      if (std::optional<Match> found = solve(std::move(goals), match)) return found;
    }
    return std::nullopt;
  }

  static bool is_closed(const Match& match) {
    const auto is_inside = [&](const auto* slot) {
      return std::ranges::count(match.layers_, &slot->layer()) > 0;
    };
    return std::ranges::none_of(match.inputs_, is_inside) &&
           std::ranges::all_of(match.layers_, [&](const Layer* layer) {
             return only_first_output_is_read(*layer) &&
                    (layer == match.layers_[0] ||
                     std::ranges::all_of(layer->output().readers(), is_inside));
           });
  }
};

Pattern Pattern::named(std::string_view new_name) const {
  Pattern copy = *this;
  copy.name = new_name;
  return copy;
}

Pattern tensor(std::string_view name) { return {.name = name}; }
Pattern scalar(std::string_view name) { return {.kind = Pattern::Kind::scalar, .name = name}; }
Pattern number(double value) { return {.kind = Pattern::Kind::number, .value = value}; }

Pattern apply(std::string_view type, std::vector<Pattern> inputs) {
  return {.kind = Pattern::Kind::layer, .type = type, .parts = std::move(inputs)};
}

Pattern either(std::vector<Pattern> alternatives) {
  return {.kind = Pattern::Kind::either, .parts = std::move(alternatives)};
}

Pattern product(const Pattern& a, const Pattern& b, const Pattern& c) {
  return either({(a * b) * c, (a * c) * b, (b * c) * a});
}

bool is_rounding_of(double found, double wanted) {
  // Exporters print seven digits, or compute a constant in float32.
  return std::abs(found - wanted) <= 3e-7 * std::abs(wanted);
}

OutputSlot* Match::slot(std::string_view name) const {
  for (const auto& [bound, slot] : names_) {
    if (bound == name) return slot;
  }
  return nullptr;
}

float Match::value(std::string_view name, float fallback) const {
  return slot(name) != nullptr ? layer(name).constant()->as<float>()[0] : fallback;
}

bool Match::scalars_suit(const Rewriter& rewriter, std::string_view name) const {
  const KnownTensor peer = rewriter.known(*slot(name));
  return peer.type == DataType::float32 && (scalar_rank_ == 0 || peer.shape.rank >= scalar_rank_);
}

Layer& Match::replace(Rewriter& rewriter, const char* type,
                      const std::vector<OutputSlot*>& inputs) const {
  Layer& last = *layers_[0];
  Layer& fused = *unwrap(rewriter.model().add_layer(type, last.name(), inputs));
  last.set_name({});  // so that the new layer does not list its own name
  std::vector<Layer*> others(layers_.begin() + 1, layers_.end());
  std::ranges::sort(others, {}, &Layer::id);
  for (const Layer* other : others) fused.absorb(*other);
  rewriter.merge_into(last, fused.output());
  return fused;
}

std::optional<Match> find_match(const Pattern& pattern, Layer& last) {
  if (last.output_count() == 0 || !Matcher::may_fit(pattern, last.output())) return std::nullopt;
  return Matcher::solve({{&pattern, nullptr, &last.output()}}, {});
}

}  // namespace hunch
