#include "loops.h"

namespace hunch::test {

Net endless_loop(LoopBody kind, bool constant) {
  Net body;
  body.input("pass", {}, DataType::int64);
  Slot condition = body.input("condition", {}, DataType::boolean);
  if (kind == LoopBody::folded) condition = body.add("Less", {body.scalar(0), body.scalar(1)});
  body.output(condition);
  body.output(body.input("state", {}));
  if (kind == LoopBody::stacking) body.output(body.constant(ramp({256})));

  Net net;
  const Tensor yes = bools({}, {1});
  Slot go = constant ? net.constant(yes) : net.input("go", {}, DataType::boolean);
  if (!constant) net.inputs["go"] = yes;
  const int outputs = kind == LoopBody::stacking ? 2 : 1;
  Slot loop = net.add("Loop", {nullptr, go, net.scalar(7)},
                      {{"body", std::make_shared<const Model>(std::move(body.model))}}, outputs);
  for (int i = 0; i < outputs; ++i) net.output(&loop->layer().output(i));
  return net;
}

}  // namespace hunch::test
