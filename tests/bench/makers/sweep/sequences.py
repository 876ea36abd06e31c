"""Recurrent layers and control flow."""

import numpy as np

from .draw import Draw, Family, Outputs
from .graph import Graph

family = Family("recurrent")

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
OTHER_ACTIVATIONS = {
    "RNN": ["Relu"],
    "GRU": ["HardSigmoid", "Tanh"],
    "LSTM": ["HardSigmoid", "Tanh", "Softsign"],
}


@family.add("LSTM GRU", draws=8, between=False)
@family.add("RNN", draws=3, between=False)
def recurrent(g: Draw, op: str) -> Outputs:
    inputs, hidden = (
        g.pick(1, 3, 12, 40, 64, 128, 257),
        g.pick(8, 12, 20, 32, 40, 64, 96, 128, 256, 512),
    )
    rows = GATES[op] * hidden
    steps = min(g.spread(5e5, 2e8) // (rows * (inputs + hidden)), 4096) or 1
    batch = min(steps, g.pick(1, 1, 1, 2, 8, 32, 256, steps))
    time = steps // batch
    g.tell([time, batch, inputs], hidden=hidden)
    direction = g.option("", "", "", "bidirectional", "bidirectional", "reverse") or "forward"
    ways = 2 if direction == "bidirectional" else 1
    operands = [
        g.data([time, batch, inputs]),
        g.weights([ways, rows, inputs], inputs),
        g.weights([ways, rows, hidden], 4 * hidden),
        g.weights([ways, 2 * rows], hidden),
        g.data([batch], "int32", (time // 2 + 1, time)) if g.flag("lengths", 0.25) else "",
        *(g.data([ways, batch, hidden], span=(-1, 1)) for _ in range(1 + (op == "LSTM"))),
    ]
    if op == "LSTM" and g.flag("peepholes", 0.1):
        operands.append(g.weights([ways, 3 * hidden], hidden))
    return g.nodes(
        op,
        2,
        *operands,
        hidden_size=hidden,
        direction=direction,
        clip=3.0 if g.flag("clip", 0.15) else None,
        activations=OTHER_ACTIVATIONS[op] * ways if g.flag("activations", 0.15) else None,
        linear_before_reset=not g.flag("reset_first", 0.25) if op == "GRU" else None,
    )


@family.add("Loop", draws=3, between=False)
@family.add("Scan", between=False)
def iterate(g: Draw, op: str) -> Outputs:
    """A dense layer on a state, whose weights the body captures or has passed through it."""
    passes, batch, width = g.spread(4, 100), g.pick(1, 1, 8, 64), g.pick(16, 64, 128, 256, 512)
    g.tell([batch, width], passes=passes)
    state, weights = g.array([batch, width]), g.weights([width, width], 2 * width)
    body = Graph("body")
    if op == "Scan":
        before, item = body.input(state), body.input(state)
        after = body.node("Tanh", body.node("Gemm", before, g.constant(weights), item))
        graph = body.graph([after, body.node("Identity", after)])
        items = g.data([passes, batch, width])
        return g.nodes(op, 2, g.input(state), items, body=graph, num_scan_inputs=1)

    _, condition, before = (body.input(example) for example in (np.int64(0), np.True_, state))
    carried = [weights] if g.flag("carried", 0.4) else []
    matrix = body.input(weights) if carried else g.constant(weights)
    after = body.node("Tanh", body.node("Gemm", before, matrix, g.array([width])))
    results = [condition, after, *[matrix] * len(carried), after]
    graph = body.graph([body.node("Identity", result) for result in results])
    operands = np.int64(passes), np.True_, g.input(state), *carried
    outputs = g.nodes(op, 2 + len(carried), *operands, body=graph)
    return [outputs[0], outputs[-1]]


@family.add("If")
def branch(g: Draw, op: str) -> str:
    x = g.operand(g.shape())
    taken, other = Graph("then"), Graph("else")
    return g.node(
        op,
        g.input(np.True_),
        then_branch=taken.graph([taken.node("Relu", x)]),
        else_branch=other.graph([other.node("Neg", x)]),
    )
