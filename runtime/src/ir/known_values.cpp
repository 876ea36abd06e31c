#include "ir/known_values.h"

#include <algorithm>
#include <bit>
#include <set>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "ir/builder.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

kernels::View elements_of(const Buffer& buffer) {
  return {const_cast<std::byte*>(buffer.known), element_of(buffer.type)};
}

/// An input's elements are unknown at its maximum shape too. Planning then tries the present one.
void require_elements(const Buffer& input) {
  if (input.per_agent) {
    fail(ErrorCode::unsupported, "its shape or its path depends on an agent's values");
  }
  if (input.known) return;
  fail(ErrorCode::invalid_state,
       "it depends on an input's elements, which must then be in the CPU's memory");
}

bool is_followed(const Buffer& buffer) {
  return buffer.symbolic || (!buffer.is_constant() && can_be_symbolic(buffer)) ||
         (!buffer.is_constant() && buffer.dependence != Dependence::data &&
          holds_few_reals(buffer));
}

/// These two give a real number the form that it has on a tape.
int64_t get_for_tape(const kernels::View& view, int64_t at) {
  return is_real(view.type) ? std::bit_cast<int64_t>(view.get<double>(at)) : view.get<int64_t>(at);
}

void set_from_tape(const kernels::View& view, int64_t at, int64_t element) {
  is_real(view.type) ? view.set(at, std::bit_cast<double>(element)) : view.set(at, element);
}

/// The offset of each element of `value` in its buffer, in row-major order.
std::vector<int64_t> offsets_of(const Value& value) {
  value.builder->expect_list(value.count(), sizeof(int64_t) + sizeof(Dim));
  if (value.count().pin() == 0) return {};
  std::vector<int64_t> offsets = {value.offset.pin()};
  for (int axis = 0; axis < value.rank(); ++axis) {
    const int64_t extent = value.dim(axis).pin();
    if (extent == 1) continue;
    const int64_t stride = value.stride(axis).pin();
    std::vector<int64_t> finer;
    finer.reserve(offsets.size() * static_cast<size_t>(extent));
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < extent; ++i) finer.push_back(offset + i * stride);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

class Evaluator {
 public:
  explicit Evaluator(Sketch& sketch) : sketch_(sketch) {
    sketch.evaluated.resize(sketch.nodes.size());
  }

  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() {
    for (const int index : leased_) sketch_.buffer(index).hold(nullptr);
  }

  void evaluate(int buffer) {
    const std::set<int> missing = missing_nodes(buffer);
    spend_operations(missing);
    for (const int index : missing) {
      const Node& node = sketch_.node(index);
      if (!run_symbolically(node)) run_concretely(node);
      sketch_.evaluated[static_cast<size_t>(index)] = true;
    }
  }

  Dims read(const Value& value) {
    Buffer& buffer = sketch_.buffer(value);
    Dims elements;
    if (is_followed(buffer)) {
      const Dims& all = symbolic(buffer);
      for (const int64_t at : offsets_of(value)) elements.push_back(all[static_cast<size_t>(at)]);
      return elements;
    }
    const kernels::View view = concrete(value);
    for (const int64_t at : offsets_of(value)) elements.emplace_back(get_for_tape(view, at));
    return elements;
  }

  /// The buffer of `value` as plain numbers, of which those that `value` shows are pinned.
  kernels::View concrete(const Value& value) {
    Buffer& buffer = sketch_.buffer(value);
    if (buffer.kind == Buffer::Kind::input) {
      if (std::ranges::count(sketch_.pinned_inputs, buffer.port) == 0) {
        sketch_.pinned_inputs.push_back(buffer.port);
      }
      require_elements(buffer);
      return elements_of(buffer);
    }
    if (buffer.weights && !buffer.known) {
      leased_.push_back(value.buffer);
      buffer.hold(buffer.weights->lease());
    }
    ensure_memory(buffer);
    if (buffer.symbolic) {
      for (const int64_t at : offsets_of(value)) {
        set_from_tape(elements_of(buffer), at, (*buffer.symbolic)[static_cast<size_t>(at)].pin());
      }
    }
    return elements_of(buffer);
  }

 private:
  void spend_operations(const std::set<int>& nodes) {
    uint64_t total = sketch_.folded_operations;
    for (const int index : nodes) {
      const Node& node = sketch_.node(index);
      total = saturated_sum(total, saturated_product(static_cast<uint64_t>(node.units.planned()),
                                                     static_cast<uint64_t>(node.unit_cost)));
    }
    check_limit(sketch_.limits, &Limits::folding_operations, total,
                "computing constants would take {} operations", total);
    sketch_.folded_operations = total;
  }

  /// In the order in which they run.
  std::set<int> missing_nodes(int root) {
    std::set<int> missing;
    std::vector<int> pending = {root};
    while (!pending.empty()) {
      const Buffer& buffer = sketch_.buffer(pending.back());
      pending.pop_back();
      if (buffer.kind == Buffer::Kind::constant) continue;
      for (const int writer : buffer.writers) {
        const auto index = static_cast<size_t>(writer);
        if (sketch_.evaluated[index] || !missing.insert(writer).second) continue;
        if (buffer.dependence == Dependence::data && index < sketch_.first_node_of_layer) {
          throw NeedsRun{};
        }
        for (const Value& input : sketch_.node(writer).inputs) {
          if (input) pending.push_back(input.buffer);
        }
      }
    }
    return missing;
  }

  Dims& symbolic(Buffer& buffer) {
    if (buffer.symbolic) return *buffer.symbolic;
    if (buffer.kind == Buffer::Kind::input && !buffer.count.is(0)) require_elements(buffer);
    Dims elements(static_cast<size_t>(buffer.count.planned()));
    for (int i = 0; buffer.kind == Buffer::Kind::input && i < std::ssize(elements); ++i) {
      elements[static_cast<size_t>(i)] =
          sketch_.add_symbol({buffer.port, i, true}, elements_of(buffer).get<int64_t>(i));
    }
    return buffer.symbolic.emplace(std::move(elements));
  }

  void ensure_memory(Buffer& buffer) {
    if (buffer.known || buffer.kind == Buffer::Kind::constant) return;
    sketch_.spend_memory(buffer.count.pin(), size_of(buffer.type));
    buffer.hold(counted_block(sketch_.allocator_of(buffer), buffer.planned_bytes()));
  }

  void write(const Value& value, const Dims& elements) {
    Dims& all = symbolic(sketch_.buffer(value));
    auto element = elements.begin();
    for (const int64_t at : offsets_of(value)) all[static_cast<size_t>(at)] = *element++;
  }

  bool run_symbolically(const Node& node) {
    const auto is_small = [&](const Value& input) {
      const Buffer& buffer = sketch_.buffer(input);
      return buffer.type != DataType::uint64 && input.count().planned() <= max_symbolic_elements;
    };
    if (!has_symbolic_form(node) || !is_followed(sketch_.buffer(node.outputs[0])) ||
        !std::ranges::all_of(node.inputs, is_small)) {
      return false;
    }
    std::vector<Dims> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value& input : node.inputs) inputs.push_back(read(input));
    const std::optional<Dims> result = compute_symbolically(node, inputs);
    if (result) write(node.outputs[0], *result);
    return result.has_value();
  }

  /// A gather or scatter reaches all of a buffer, whatever its view says.
  Value whole(const Value& value) {
    return {value.builder, value.buffer, value.type, {sketch_.buffer(value).count}, {1}};
  }

  void run_concretely(const Node& node) {
    for (const Value& input : node.inputs) {
      if (input) concrete(node.is(kernels::gather) ? whole(input) : input);
    }
    for (const Value& output : node.outputs) {
      if (!output) continue;
      ensure_memory(sketch_.buffer(output));
      if (node.is(kernels::scatter)) concrete(whole(output));
    }
    sketch_.fold(sketch_, node);
    for (const Value& output : node.outputs) {
      if (!output || !is_followed(sketch_.buffer(output))) continue;
      const Value written = node.is(kernels::scatter) ? whole(output) : output;
      const kernels::View view = elements_of(sketch_.buffer(output));
      Dims elements;
      for (const int64_t at : offsets_of(written)) elements.emplace_back(get_for_tape(view, at));
      write(written, elements);
    }
  }

  Sketch& sketch_;
  std::vector<int> leased_;  // buffers of weights
};

}  // namespace

Dims known_dims(Sketch& sketch, const Value& value) {
  Evaluator evaluator(sketch);
  evaluator.evaluate(value.buffer);
  return evaluator.read(value);
}

template <class T>
std::vector<T> known_numbers(Sketch& sketch, const Value& value) {
  Evaluator evaluator(sketch);
  evaluator.evaluate(value.buffer);
  const kernels::View view = evaluator.concrete(value);
  const std::vector<int64_t> offsets = offsets_of(value);
  std::vector<T> numbers = value.builder->make_list<T>(offsets.size());
  if (sketch.buffer(value).type == data_type_of<T>()) {
    const auto* elements = reinterpret_cast<const T*>(view.data);
    std::ranges::transform(offsets, numbers.begin(), [&](int64_t at) { return elements[at]; });
  } else {
    std::ranges::transform(offsets, numbers.begin(), [&](int64_t at) { return view.get<T>(at); });
  }
  return numbers;
}

template std::vector<double> known_numbers(Sketch&, const Value&);
template std::vector<int64_t> known_numbers(Sketch&, const Value&);

void compute_constant(Sketch& sketch, int buffer) { Evaluator(sketch).evaluate(buffer); }

}  // namespace hunch
