// Models that the tests of the scene and of the view share.
#pragma once

#include "base/failure.h"
#include "support/net.h"

namespace hunch::test {

/// x → Conv0 → BatchNormalization0 → Relu0 → Add0 ← x, and then `tail` Sigmoids.
inline Model normalized_block(int tail = 0) {
  Net net;
  Slot x = net.input("x", {"batch", 4, 8, 8});
  Slot y = net.add("Conv", {x, net.constant(net.noise({4, 4, 1, 1}))});
  const float ones[] = {1, 1, 1, 1};
  Slot one = net.constant(unwrap(Tensor::copy_of({ones, {4}})));
  y = net.add("Add",
              {net.add("Relu", {net.add("BatchNormalization", {y, one, one, one, one})}), x});
  for (int i = 0; i < tail; ++i) y = net.add("Sigmoid", {y});
  net.output(y);
  return std::move(net.model);
}

/// If0, whose branches each hold one layer: Neg0 or Abs0.
inline Model branching() {
  const auto branch = [](const char* type) {
    Net inner;
    inner.output(inner.add(type, {inner.input("x", {4})}));
    return std::make_shared<const Model>(std::move(inner.model));
  };
  Net net;
  net.output(net.add("If", {net.input("c", {}, DataType::boolean), net.input("x", {4})},
                     {{"then_branch", branch("Neg")}, {"else_branch", branch("Abs")}}));
  return std::move(net.model);
}

}  // namespace hunch::test
