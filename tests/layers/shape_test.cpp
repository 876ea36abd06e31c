#include <doctest/doctest.h>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

const std::vector<Sizes> batch_and_time = {{"n", {6, 3, 1, 0, 2}}, {"t", {8, 1, 5, 2, 0}}};

Operand frames() { return dynamic("x", {"n", "t", 4}); }

LayerCall extent_of(const Operand& x, int axis) {
  return layer("Shape", {x}, {{"start", axis}, {"end", axis + 1}});
}

LayerCall joined(std::vector<Operand> parts, int axis = 0) {
  return layer("Concat", std::move(parts), {{"axis", axis}});
}

TEST_CASE("Reshape") {
  const Tensor x = ramp({2, 3, 2});
  layer("Reshape", {x, list({0, -1})}).gives(ramp({2, 6}));
  layer("Reshape", {x, longs({3}, {-1, 2, 2})}).gives(ramp({3, 2, 2}));
  layer("Reshape", {ramp({1, 1}), list({})}).gives(ramp({}));
  layer("Reshape", {ramp({0, 3}), list({3, 0})}, {{"allowzero", 1}}).gives(ramp({3, 0}));
  layer("Reshape", {layer("Transpose", {ramp({2, 2})}), list({4})})
      .gives(floats({4}, {0, 2, 1, 3}));
  layer("Reshape", {x, list({5, -1})}).fails_with("cannot reshape [2, 3, 2] to [5, -1]");
  layer("Reshape", {x, list({-1, -1})}).fails_with("one -1");
  layer("Reshape", {x, list({-2, 6})}).fails_with("one -1");
  layer("Reshape", {x, list({12, 1, 1, 0})}).fails_with("copies axis 3");
  layer("Reshape", {x, list({0, -1})}, {{"allowzero", 1}}).fails_with("beside an extent of 0");
  layer("Reshape", {x, ramp({2})}).fails_with("integer type");
  layer("Reshape", {x, list(std::vector<int64_t>(9, 1))}).fails_with("at most 8");
}

TEST_CASE("layers that add, drop and reorder axes") {
  layer("Identity", {ramp({2})}).gives(ramp({2}));
  layer("Flatten", {ramp({2, 3, 2})}, {{"axis", -1}}).gives(ramp({6, 2}));
  layer("Flatten", {ramp({2, 3})}, {{"axis", 2}}).gives(ramp({6, 1}));
  layer("Squeeze", {ramp({1, 2, 1})}).gives(ramp({2}));
  layer("Squeeze", {ramp({1, 2, 1}), list({-1})}).gives(ramp({1, 2}));
  layer("Squeeze", {ramp({1, 2}), list({1})}).fails_with("should have extent 1, but has 2");
  layer("Unsqueeze", {ramp({2}), list({-1, 0})}).gives(ramp({1, 2, 1}));
  layer("Unsqueeze", {ramp({2}), list({0, -3})}).fails_with("given twice");
  layer("Unsqueeze", {ramp({2}), list({0, 1, 2, 3, 4, 5, 6, 7})}).fails_with("rank");
  layer("Transpose", {ramp({2, 3})}).gives(floats({3, 2}, {0, 3, 1, 4, 2, 5}));
  layer("Transpose", {ramp({2, 3})}, {{"perm", std::vector<int64_t>{1}}}).fails_with("list 2 axes");
  layer("Shape", {ramp({2, 3, 4})}, {{"start", -2}, {"end", 9}}).gives(longs({2}, {3, 4}));
  layer("Shape", {ramp({2, 3, 4})}, {{"start", 2}, {"end", 1}}).gives(longs({0}, {}));
  layer("Size", {ramp({2, 3})}).gives(longs({}, {6}));
}

TEST_CASE("Slice") {
  const auto part = [](int64_t start, int64_t end, int64_t step) {
    return layer("Slice", {ramp({5}), list({start}), list({end}), {}, list({step})});
  };
  part(1, -1, 1).gives(floats({3}, {1, 2, 3}));
  part(-100, INT64_MAX, 2).gives(floats({3}, {0, 2, 4}));
  part(INT64_MAX, INT64_MIN, -3).gives(floats({2}, {4, 1}));
  part(3, 0, -1).gives(floats({3}, {3, 2, 1}));
  part(3, 1, 1).gives(ramp({0}));
  part(7, 9, 1).gives(ramp({0}));
  part(1, 5, INT64_MAX).gives(floats({1}, {1}));
  part(3, -9, INT64_MIN).gives(floats({1}, {3}));
  part(0, 5, 0).fails_with("is zero");
  layer("Slice", {ramp({2, 3}), list({1}), list({3}), list({-1})})
      .gives(floats({2, 2}, {1, 2, 4, 5}));
  layer("Slice", {ramp({2, 3}), list({0, 0}), list({1})}).fails_with("equally long");
  layer("Slice", {ramp({2}), list({0, 0}), list({1, 1})}).fails_with("at most 1");
}

TEST_CASE("Split and Concat") {
  const Tensor x = ramp({5});
  layer("Split", {x, list({1, 0, 4})}, {}, 3)
      .gives({ramp({1}), ramp({0}), floats({4}, {1, 2, 3, 4})});
  layer("Split", {x}, {{"num_outputs", 2}}, 2).gives({ramp({3}), floats({2}, {3, 4})});
  layer("Split", {ramp({4})}, {}, 2).gives({ramp({2}), floats({2}, {2, 3})});
  layer("Split", {x}, {}, 2).fails_with("2 equal parts");
  layer("Split", {x, list({2, 2})}, {}, 2).fails_with("add up to 4");
  layer("Split", {x, list({6, -1})}, {}, 2).fails_with("negative");
  layer("Split", {x}, {{"num_outputs", 3}}, 2).fails_with("num_outputs is 3");
  joined({ramp({2, 1}), ramp({2, 0}), ramp({2, 2})}, -1).gives(floats({2, 3}, {0, 0, 1, 1, 2, 3}));
  joined({ramp({2, 1}), ramp({3, 1})}, 1).fails_with("[3, 1]");
  joined({ramp({2, 1}), ramp({2})}, 1).fails_with("[2]");
}

TEST_CASE("Expand and Tile") {
  layer("Expand", {ramp({2, 1}), list({1, 1, 2})}).gives(floats({1, 2, 2}, {0, 0, 1, 1}));
  layer("Expand", {ramp({1}), list({-1})}).fails_with("negative");
  layer("Tile", {ramp({2, 1}), list({2, 2})}).gives(floats({4, 2}, {0, 0, 1, 1, 0, 0, 1, 1}));
  layer("Tile", {ramp({2}), list({0})}).gives(ramp({0}));
  layer("Tile", {ramp({2}), list({1, 1})}).fails_with("list 1 counts");
}

TEST_CASE("moving blocks between depth and space") {
  const Tensor deep = ramp({1, 8, 1, 1});
  const Tensor wide = floats({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7});
  layer("DepthToSpace", {deep}, {{"blocksize", 2}}).gives(wide);
  layer("DepthToSpace", {deep}, {{"blocksize", 2}, {"mode", "CRD"}}).gives(ramp({1, 2, 2, 2}));
  layer("SpaceToDepth", {wide}, {{"blocksize", 2}}).gives(deep);
  layer("DepthToSpace", {deep}, {{"blocksize", 3}}).fails_with("8 channels");
  layer("SpaceToDepth", {wide}, {{"blocksize", 0}}).fails_with("positive");
  layer("SpaceToDepth", {wide}, {{"blocksize", 3}}).fails_with("multiples");
  const std::vector<Sizes> sizes = {{"h", {4, 1, 0}}, {"w", {5, 2, 1}}};
  const LayerCall spaced =
      layer("DepthToSpace", {dynamic("x", {1, 8, "h", "w"})}, {{"blocksize", 2}});
  layer("SpaceToDepth", {spaced}, {{"blocksize", 2}}).rebinds(sizes);
}

LayerCall padded(const Operand& x, const std::vector<int64_t>& pads, const char* mode) {
  return layer("Pad", {x, list(pads)}, {{"mode", mode}});
}

TEST_CASE("Pad") {
  const Tensor x = floats({3}, {1, 2, 3});
  padded(x, {2, 1}, "constant").gives(floats({6}, {0, 0, 1, 2, 3, 0}));
  padded(x, {2, 1}, "edge").gives(floats({6}, {1, 1, 1, 2, 3, 3}));
  padded(x, {2, 1}, "reflect").gives(floats({6}, {3, 2, 1, 2, 3, 2}));
  padded(x, {2, 1}, "wrap").gives(floats({6}, {2, 3, 1, 2, 3, 1}));
  padded(x, {5, 3}, "reflect").gives(floats({11}, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2}));
  padded(x, {4, 0}, "wrap").gives(floats({7}, {3, 1, 2, 3, 1, 2, 3}));
  padded(floats({1}, {7}), {1, 1}, "reflect").gives(floats({3}, {7, 7, 7}));
  padded(x, {-1, 1}, "reflect").gives(floats({3}, {2, 3, 2}));
  padded(x, {-1, -1}, "constant").gives(floats({1}, {2}));
  padded(x, {-5, 4}, "constant").gives(floats({2}, {0, 0}));
  padded(x, {4, -5}, "constant").gives(floats({2}, {0, 0}));
  padded(ramp({2, 2}), {1, 0, 0, 1}, "reflect").gives(floats({3, 3}, {2, 3, 2, 0, 1, 0, 2, 3, 2}));
  padded(ramp({1, 1, 2}), {1, 1, 0, 0, 0, 1}, "edge")
      .gives(floats({2, 2, 3}, {0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1}));
  layer("Pad", {ramp({2, 1}), list({1, 0}), floats({}, {9}), list({-1})})
      .gives(floats({2, 2}, {9, 0, 9, 1}));
  padded(x, {1}, "constant").fails_with("pads should have 2 elements");
  padded(x, {-2, -2}, "constant").fails_with("remove more");
  padded(ramp({0}), {1, 0}, "edge").fails_with("is empty");
  padded(x, {1, 1}, "mirror").fails_with("'mirror'");
  layer("Pad", {x, list({1, 1}), longs({}, {0})}).fails_with("constant_value should be float32");
}

TEST_CASE("CenterCropPad") {
  layer("CenterCropPad", {floats({1, 5}, {1, 2, 3, 4, 5}), list({4, 2})})
      .gives(floats({4, 2}, {0, 0, 2, 3, 0, 0, 0, 0}));
  layer("CenterCropPad", {ramp({2, 2}), list({1})}).fails_with("should have 2 elements");
}

TEST_CASE("generators") {
  layer("ConstantOfShape", {list({2})}).gives(floats({2}, {0, 0}));
  layer("ConstantOfShape", {list({1, 2})}, {{"value", longs({1}, {7})}})
      .gives(longs({1, 2}, {7, 7}));
  layer("ConstantOfShape", {list({2})}, {{"value", ramp({2})}}).fails_with("one element");
  layer("Range", {longs({}, {10}), longs({}, {3}), longs({}, {-3})}).gives(longs({3}, {10, 7, 4}));
  layer("Range", {longs({}, {3}), longs({}, {1}), longs({}, {1})}).gives(longs({0}, {}));
  layer("Range", {floats({}, {1}), floats({}, {2.1}), floats({}, {0.5})})
      .gives(floats({3}, {1, 1.5, 2}));
  const Operand seven = layer("Cast", {longs({}, {7})}, {{"to", 1}});
  layer("Range", {seven, fixed(floats({}, {2})), fixed(floats({}, {-2}))})
      .gives(floats({3}, {7, 5, 3}));
  layer("Range", {fixed(floats({}, {5.5})), seven, fixed(floats({}, {1}))})
      .gives(floats({2}, {5.5, 6.5}));
  layer("Range", {longs({}, {0}), longs({}, {1}), longs({}, {0})}).fails_with("not be zero");
  layer("Range", {floats({}, {0}), floats({}, {1e30}), floats({}, {1})})
      .fails_with("number of elements");
  layer("EyeLike", {ramp({2, 3})}, {{"k", 1}, {"dtype", 7}})
      .gives(longs({2, 3}, {0, 1, 0, 0, 0, 1}));
  const Tensor square = floats({2, 2}, {1, 2, 3, 4});
  layer("Trilu", {square}).gives(floats({2, 2}, {1, 2, 0, 4}));
  layer("Trilu", {square, longs({}, {-1})}, {{"upper", 0}}).gives(floats({2, 2}, {0, 0, 3, 0}));
  layer("Trilu", {square, longs({}, {INT64_MAX})}, {{"upper", 0}}).gives(square);
  layer("Trilu", {ramp({2})}).fails_with("rank 2 or more");
  layer("OneHot", {longs({3}, {0, -1, 2}), longs({}, {2}), floats({2}, {5, 9})}, {{"axis", 0}})
      .gives(floats({2, 3}, {9, 5, 5, 5, 9, 5}));
  layer("OneHot", {longs({}, {0}), longs({}, {2}), ramp({3})}).fails_with("an off and an on value");
}

TEST_CASE("chains of views cost only the copy into the output") {
  const LayerCall flipped =
      layer("Slice", {ramp({4, 6}), list({-1}), list({INT64_MIN}), list({1}), list({-2})});
  const LayerCall picked = layer("Gather", {layer("Transpose", {flipped}), list({0, 2})});
  CHECK(layer("Expand", {layer("Unsqueeze", {picked, list({0})}), list({3, 1, 1})}).steps() == 1);
}

TEST_CASE("shape layers rebind") {
  const Operand x = frames();
  const LayerCall calls[] = {
      layer("Reshape", {x, list({0, -1})}),
      layer("Reshape", {x, list({-1, 2})}),
      layer("Reshape", {x, joined({extent_of(x, 0), extent_of(x, 1), list({2, -1})})}),
      layer("Flatten", {x}),
      layer("Squeeze", {layer("Unsqueeze", {x, list({1})}), list({1})}),
      layer("Transpose", {x}),
      layer("Size", {x}),
      layer("Slice", {x, list({1, -2}), list({INT64_MAX, 100})}),
      layer("Slice", {x, list({-1}), list({INT64_MIN}), list({1}), list({-2})}),
      joined({layer("Slice", {x, list({0}), list({3}), list({1})}), x}, 1),
      layer("Flatten", {layer("Slice", {x, list({-2, 1}), list({9, 3}), list({1, 2})})}),
      layer("Slice", {fixed(ramp({10})), list({0}), extent_of(x, 1)}),
      layer("Split", {x}, {{"axis", 1}, {"num_outputs", 2}}, 2),
      joined({x, x}, 1),
      layer("Expand", {fixed(ramp({4})), layer("Shape", {x})}),
      layer("Tile", {x, list({1, 2, 2})}),
      layer("ConstantOfShape", {layer("Shape", {x})}),
      padded(x, {0, 2, 1, 1, 0, 0}, "constant"),
      padded(x, {0, 0, 2, 0, 0, 3}, "reflect"),
      layer("CenterCropPad", {x, list({3, 4, 4})}),
      layer("Pad",
            {x, joined({list({0}), layer("Sub", {list({8}), extent_of(x, 1)})}), {}, list({1})}),
      layer("Range", {fixed(longs({}, {1})), extent_of(x, 1), fixed(longs({}, {2}))}),
      layer("Range", {fixed(floats({}, {1})), layer("Cast", {extent_of(x, 1)}, {{"to", 1}}),
                      fixed(floats({}, {2}))}),
      layer("Trilu", {x}),
      layer("EyeLike", {dynamic("y", {"n", "t"})}),
      layer("OneHot", {dynamic("i", {"n"}, DataType::int64), list({3}), fixed(ramp({2}))}),
  };
  for (const LayerCall& call : calls) {
    CAPTURE(&call - calls);
    call.rebinds(batch_and_time);
  }
  layer("Reshape", {x, joined({extent_of(x, 1), list({-1, 4})})})
      .rebinds({{"n", {6, 2, 5}}, {"t", {6, 3, 1}}});
  for (const char* mode : {"edge", "reflect", "wrap"}) {
    padded(x, {0, 2, 0, 0, 1, 0}, mode).rebinds({{"n", {3, 1, 0}}, {"t", {8, 3, 5}}});
  }
}

TEST_CASE("sequences") {
  const Tensor a = floats({1}, {1});
  const Tensor b = floats({2}, {2, 3});
  const auto at = [](int64_t position) { return longs({}, {position}); };
  const auto flat = [](const LayerCall& sequence) {
    return layer("ConcatFromSequence", {sequence}, {{"axis", 0}});
  };
  const LayerCall both = layer("SequenceConstruct", {a, b});
  const LayerCall empty = layer("SequenceEmpty", {});
  layer("SequenceLength", {layer("Identity", {both})}).gives(at(2));
  layer("SequenceAt", {both, at(-1)}).gives(b);
  flat(layer("SequenceInsert", {both, b, at(0)})).gives(floats({5}, {2, 3, 1, 2, 3}));
  flat(layer("SequenceInsert", {empty, b})).gives(b);
  flat(layer("SequenceErase", {both})).gives(a);
  flat(layer("SequenceErase", {both, at(0)})).gives(b);
  layer("SequenceAt", {layer("SplitToSequence", {ramp({5}), at(2)}), at(2)})
      .gives(floats({1}, {4}));
  layer("SequenceAt", {layer("SplitToSequence", {ramp({5}), list({2, 3})}), at(0)})
      .gives(ramp({2}));
  const LayerCall rows = layer("SplitToSequence", {ramp({2, 2})}, {{"keepdims", 0}});
  layer("ConcatFromSequence", {rows}, {{"axis", -1}, {"new_axis", 1}})
      .gives(floats({2, 2}, {0, 2, 1, 3}));
  flat(layer("SplitToSequence", {frames()}, {{"axis", 2}})).rebinds(batch_and_time);

  layer("SequenceAt", {both, at(2)}).fails_with("position 2 is out of range");
  flat(layer("SequenceErase", {empty})).fails_with("length 0");
  flat(empty).fails_with("the sequence is empty");
  flat(layer("SequenceInsert", {both, at(1)})).fails_with("should be float32");
  flat(layer("SplitToSequence", {b, at(0)})).fails_with("positive");
  layer("SequenceLength", {a}).fails_with("should be a sequence");
  layer("Relu", {both}).fails_with("should be a tensor");
}

}  // namespace
}  // namespace hunch::test
