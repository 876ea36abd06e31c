"""Matrix products and attention."""

import math

from .draw import FEATURES, FLOATS, NARROW, Draw, Family, Outputs

family = Family("product")

MOSTLY_FLOAT32 = FLOATS + ("float32",) * 12
EQUATIONS = (
    "bij,bjk->bik",
    "bhqd,bhkd->bhqk",
    "be,eio,bi->bo",
    "vj,jab->vab",
    "vab,vb->va",
    "bi,bj->bij",
    "bnc,bnc->bn",
    "bchw,kc->bkhw",
    "bchw,bdhw->bcd",
)


def product_sizes(g: Draw, batch: int = 1) -> tuple[int, int, int]:
    """Rows, depth and columns: a vector, a few rows or many, by a narrow or a wide matrix."""
    depth, columns = (g.pick(*(NARROW if g.chance(0.2) else FEATURES)) for _ in range(2))
    if depth * columns * batch >= 30_000 and g.chance(0.5):
        return g.pick(1, 1, 1, 2, 3, 4, 7, 8), depth, columns
    rows = g.spread(3e5, 3e8) // (depth * columns * batch)
    return max(1, min(rows, 1_000_000 // (max(depth, columns) * batch))), depth, columns


@family.add("MatMul", draws=14, between=False)
def matmul(g: Draw, op: str) -> str:
    dtype = g.dtype((*MOSTLY_FLOAT32, "int32"))
    if g.flag("weights"):
        rows, depth, columns = product_sizes(g)
        x = g.operand([rows, depth], dtype)
        g.tell(n=columns)
        return g.node(op, x, g.array([depth, columns], dtype))
    if g.flag("transforms", 0.25):
        size = g.pick(2, 3, 4, 4, 6)
        batch, rows, depth, columns = g.spread(100, 30_000), size, size, g.pick(1, size)
    else:
        batch = g.pick(1, 1, 2, 4, 8, 12)
        rows, depth, columns = product_sizes(g, batch)
    x = g.operand([batch, rows, depth], dtype)
    g.tell(n=columns)
    if g.flag("nt", 0.3):
        return g.node(
            op, x, g.node("Transpose", g.data([batch, columns, depth], dtype), perm=[0, 2, 1])
        )
    return g.node(op, x, g.data([batch, depth, columns], dtype))


@family.add("Gemm", draws=8, between=False)
def gemm(g: Draw, op: str) -> str:
    rows, depth, columns = product_sizes(g)
    dtype, first, second = g.dtype(MOSTLY_FLOAT32), g.flag("transA", 0.1), g.flag("transB", 0.7)
    x = g.operand([depth, rows] if first else [rows, depth], dtype)
    g.tell(n=columns)
    weights = g.weights([columns, depth] if second else [depth, columns], depth, dtype)
    other = g.input(weights) if g.flag("variable", 0.15) else weights
    bias = g.array([columns], dtype)
    return g.node(op, x, other, bias, transA=first, transB=second, alpha=g.pick(1.0, 1.0, 0.5))


@family.add("Einsum", draws=6, between=False)
def einsum(g: Draw, op: str) -> str:
    equation = g.pick(*EQUATIONS)
    terms = equation.split("->")[0].split(",")
    while True:
        sizes = {
            letter: g.pick(3, 4, 8, 24, 64, 100, 256, 2000) for letter in sorted(set(equation))
        }
        sizes |= dict.fromkeys(",->", 1)
        counts = [math.prod(sizes[at] for at in term) for term in [*terms, equation.split(">")[1]]]
        if 3e4 < math.prod(sizes.values()) < 1e8 and max(counts) < 2e6:
            break
    shapes = [[sizes[letter] for letter in term] for term in terms]
    g.tell(equation.replace("->", "_to_").replace(",", "_"), *shapes)
    return g.node(op, *(g.data(shape) for shape in shapes), equation=equation)


@family.add("Det", between=False)
def determinant(g: Draw, op: str) -> str:
    size = g.pick(2, 3, 3, 4, 6)
    return g.node(op, g.operand([g.spread(100, 20_000), size, size]))


def attention_sizes(g: Draw) -> tuple[int, int, int, int, int]:
    """Batch, heads, queries, keys and width: decoding, a sequence, or crowds of a few entities."""
    heads, width = g.pick(1, 2, 4, 4, 6, 8, 12), g.pick(8, 16, 32, 32, 64, 64, 128)
    kind = g.pick("decode", "sequence", "sequence", "cross", "crowd")
    keys = g.spread(5, 50) if kind == "crowd" else g.spread(32, 2048 if kind == "decode" else 600)
    queries = {"decode": 1, "cross": g.spread(4, 300)}.get(kind, keys)
    return g.spread(4, 64) if kind == "crowd" else 1, heads, queries, keys, width


@family.add("Attention", draws=5, between=False)
def attention(g: Draw, op: str) -> str:
    batch, heads, queries, keys, width = attention_sizes(g)
    shared = heads // 2 if heads > 1 and g.flag("grouped", 0.3) else heads
    g.tell([batch, heads, queries, width], keys=keys)
    causal = queries == keys and g.flag("causal")
    mask = [g.data([queries, keys])] if not causal and g.flag("masked", 0.3) else []
    key, value = (g.data([batch, shared, keys, width]) for _ in range(2))
    return g.node(op, g.data([batch, heads, queries, width]), key, value, *mask, is_causal=causal)


@family.add(draws=5, between=False)
def written_attention(g: Draw, _name: str) -> str:
    batch, heads, queries, keys, width = attention_sizes(g)
    g.tell([batch, heads, queries, width], keys=keys)
    key = g.node("Transpose", g.data([batch, heads, keys, width]), perm=[0, 1, 3, 2])
    scores = g.node("MatMul", g.data([batch, heads, queries, width]), key)
    scores = g.node("Mul", scores, g.array([], span=(width**-0.5, width**-0.5)))
    if g.flag("masked", 0.4):
        scores = g.node("Add", scores, g.data([batch, 1, 1, keys]))
    return g.node("MatMul", g.node("Softmax", scores), g.data([batch, heads, keys, width]))


@family.add("RotaryEmbedding", between=False)
def rotary(g: Draw, op: str) -> str:
    tokens, width = g.spread(8, 512), g.pick(32, 64, 128)
    x = g.operand([1, g.pick(4, 8, 12), tokens, width])
    tables = [g.array([1024, width // 2]) for _ in range(2)]
    positions = g.data([1, tokens], "int64", (0, 1023))
    return g.node(op, x, *tables, positions, interleaved=g.flag("interleaved"))


@family.add("LinearAttention", between=False)
def linear_attention(g: Draw, op: str) -> Outputs:
    heads, width, tokens = g.pick(2, 4, 8), g.pick(16, 32, 64), g.pick(1, 16, 128)
    shape = [1, tokens, heads * width]
    g.tell(shape, heads=heads)
    rule = g.option("linear", "gated", "delta", "gated_delta")
    operands = [g.data(shape, span=(-(width**-0.5), width**-0.5)) for _ in range(3)]
    operands.append(g.data([1, heads, width, width]))
    operands.append(g.data([1, tokens, heads], span=(-1, 0)) if "gated" in rule else "")
    operands.append(g.data([1, tokens, heads], span=(0, 1)) if "delta" in rule else "")
    return g.nodes(op, 2, *operands, q_num_heads=heads, kv_num_heads=heads, update_rule=rule)
