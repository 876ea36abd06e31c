// Sizes that change in every frame, as models from PyTorch compute them.
#include <cmath>

#include "fixtures.h"

namespace hunch::test {
namespace {

using Ints = std::vector<int64_t>;

/// Checks that `frame` needs no plan and no memory.
void check_quiet(const Worker& worker, const CountingAllocator& allocator,
                 const std::function<void()>& frame) {
  const uint64_t plans = worker.stats().plans;
  const int64_t blocks = allocator.calls;
  CHECK(watch_libc(frame).allocations == 0);
  CHECK(allocator.calls == blocks);
  CHECK(worker.stats().plans == plans);
}

/// Causal attention of x [n, 2] over past [t, 2] and itself: y, and present [t + n, 2].
Model decoder_model() {
  Model model;
  const auto add = [&](const char* type, const std::vector<OutputSlot*>& sources,
                       const std::vector<Attribute>& attributes = {}) {
    Layer* added = unwrap(model.add_layer(type, "", sources));
    for (const Attribute& given : attributes) added->set_attribute(given.name, given.value);
    return &added->output();
  };
  const auto constant = [&](const Tensor& value) { return &model.add_constant("", value); };
  OutputSlot* const zero = constant(longs({}, {0}));
  OutputSlot* const one = constant(longs({}, {1}));
  const auto length = [&](OutputSlot* x) { return add("Gather", {add("Shape", {x}), zero}); };

  OutputSlot* x = unwrap(model.add_input("x", {DataType::float32, {"n", 2}}));
  OutputSlot* past = unwrap(model.add_input("past", {DataType::float32, {"t", 2}}));
  OutputSlot* present = add("Concat", {past, x}, {{"axis", 0}});
  OutputSlot* queries = add("Range", {length(past), length(present), one});
  OutputSlot* visible =
      add("LessOrEqual", {add("Range", {zero, length(present), one}),
                          add("Unsqueeze", {queries, constant(longs({1}, {1}))})});
  OutputSlot* scores = add("Where", {visible, add("MatMul", {x, add("Transpose", {present})}),
                                     constant(floats({}, {-1e30}))});
  unwrap(model.add_output("y", *add("MatMul", {add("Softmax", {scores}), present})));
  unwrap(model.add_output("present", *present));
  return model;
}

/// Element `column` of what token `position` draws from itself and those before it.
double attended(std::span<const float> tokens, size_t position, size_t column) {
  double total = 0;
  double sum = 0;
  for (size_t key = 0; key <= position; ++key) {
    const double weight = std::exp(tokens[2 * key] * tokens[2 * position] +
                                   tokens[2 * key + 1] * tokens[2 * position + 1]);
    total += weight;
    sum += weight * tokens[2 * key + column];
  }
  return sum / total;
}

TEST_CASE("attention over a growing cache needs no plan and no memory") {
  constexpr int64_t length = 70;
  constexpr int64_t prompt = 5;
  const Tensor all = noise({length, 2}, 1);
  const auto tokens = all.as<float>();
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    CountingAllocator allocator;
    const Context context({.allocator = allocator.hook()});
    Worker worker = unwrap(context.make_worker(decoder_model(), {.backend = backend}));
    unwrap(worker.feed_back("present", "past", floats({0, 2}, {})));
    unwrap(worker.prepare({{"x", {8, 2}}, {"past", {length - 1, 2}}}));
    for (int64_t done = 0, count = prompt; done < length; done += std::exchange(count, 1)) {
      CAPTURE(done);
      check_quiet(worker, allocator, [&] {
        unwrap(worker.set_input("x", {tokens.data() + 2 * done, {count, 2}}));
        unwrap(worker.run());
      });
      const std::vector<double> y = numbers(unwrap(worker.output("y")));
      REQUIRE(std::ssize(y) == 2 * count);
      for (size_t i = 0; i < y.size(); ++i) {
        const double expected = attended(tokens, static_cast<size_t>(done) + i / 2, i % 2);
        CHECK(y[i] == doctest::Approx(expected).epsilon(1e-5));
      }
    }
    CHECK(bytes_of(unwrap(worker.output("present"))) == bytes_of(all));
  }
}

TEST_CASE("a varying number of detections needs no plan and no memory") {
  // Boxes 2i and 2i + 1 are the same square, at x = 10i.
  constexpr int64_t pairs = 40;
  std::vector<double> corners;
  for (int64_t i = 0; i < 2 * pairs; ++i) {
    const auto x = static_cast<double>(i - i % 2) * 5;
    corners.insert(corners.end(), {0, x, 5, x + 5});
  }
  const LayerCall selected =
      layer("NonMaxSuppression",
            {fixed(floats({1, 2 * pairs, 4}, corners)), dynamic("scores", {1, 1, 2 * pairs}),
             list({pairs}), fixed(floats({1}, {0.5})), fixed(floats({1}, {0.25}))});
  const LayerCall kept = layer("Gather", {selected, fixed(longs({}, {2}))}, {{"axis", 1}});
  const LayerCall boxes = layer("Gather", {fixed(floats({2 * pairs, 4}, corners)), kept});
  const Model model = layer("MatMul", {boxes, fixed(floats({4}, {0, 0.5, 0, 0.5}))}).model();

  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    CountingAllocator allocator;
    const Context context({.allocator = allocator.hook()});
    Worker worker = unwrap(context.make_worker(model, {.backend = backend}));
    unwrap(worker.prepare());
    for (const int64_t found : Ints{3, 0, pairs, 1, 17, 2, 0}) {
      CAPTURE(found);
      std::vector<double> scores(2 * pairs);
      std::vector<double> centres;
      for (int64_t i = 0; i < 2 * found; ++i) {
        scores[static_cast<size_t>(i)] = 1 - static_cast<double>(i) / 200;
        if (i % 2 == 0) centres.push_back(static_cast<double>(i) * 5 + 2.5);
      }
      const Tensor input = floats({1, 1, 2 * pairs}, scores);
      check_quiet(worker, allocator, [&] {
        unwrap(worker.set_input("scores", input));
        unwrap(worker.run());
      });
      CHECK(numbers(unwrap(worker.output("0"))) == centres);
    }
  }
}

TEST_CASE("sizes that pass through floats need no plan") {
  const LayerCall x = layer("Relu", {dynamic("x", {1, 2, "h", "w"})});
  const auto to = [](DataType type, const Operand& value) {
    return layer("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
  };
  const LayerCall sizes = to(DataType::float32, layer("Shape", {x}));
  for (const char* rounding : {"Floor", "Ceil"}) {
    const LayerCall scaled = layer("Mul", {sizes, fixed(floats({4}, {1, 1, 0.5, 1.7}))});
    layer("Resize", {x, {}, {}, to(DataType::int64, layer(rounding, {scaled}))},
          {{"mode", "linear"}})
        .rebinds({{"h", {40, 7, 22, 3, 39}}, {"w", {33, 33, 2, 17, 8}}});
  }
}

TEST_CASE("padding up to a multiple needs no plan, in any mode") {
  const Operand x = dynamic("x", {2, "n"});
  const LayerCall lacking = layer("Mod", {layer("Neg", {layer("Shape", {x})}), list({1, 8})});
  for (const char* mode : {"constant", "reflect", "edge"}) {
    layer("Pad", {x, layer("Concat", {list({0, 0}), lacking}, {{"axis", 0}})}, {{"mode", mode}})
        .rebinds({{"n", {64, 9, 31, 16, 63, 12}}});
  }
}

TEST_CASE("a Fourier transform of a dynamic length needs no plan") {
  for (const int onesided : {0, 1}) {
    layer("DFT", {dynamic("x", {1, "n", 1})}, {{"onesided", onesided}})
        .rebinds({{"n", {100, 64, 37, 2, 99}}}, 1e-3);
  }
}

TEST_CASE("a sequence of a dynamic length needs no plan") {
  const LayerCall parts = layer("SplitToSequence", {dynamic("x", {"n", 3})}, {{"keepdims", 0}});
  const std::vector<Sizes> sizes = {{"n", {9, 2, 5, 3}}};
  layer("SequenceAt", {parts, fixed(longs({}, {-1}))}).rebinds(sizes);
  layer("ConcatFromSequence", {parts}, {{"axis", 1}, {"new_axis", 1}}).rebinds(sizes);
}

}  // namespace
}  // namespace hunch::test
