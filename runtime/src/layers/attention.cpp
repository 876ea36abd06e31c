// Attention, and the layers that surround it in sequence models.
#include <cmath>
#include <limits>

#include "ir/sketch.h"
#include "kernels/rare_primitives.h"
#include "kernels/reference/rotate.h"
#include "layers/common.h"
#include "layers/families.h"

namespace hunch {
namespace {

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

/// [B, T, H * D] as [B, T, H, D], where the attribute `count` is H.
Value split_heads(const Lowering& l, const Value& x, const char* count, const char* name) {
  require_rank(x, 3, name);
  const int64_t heads = l.integer(count);
  require(heads > 0 && x.dim(2) % heads == 0,
          "attribute '{}' should divide the last extent of {}, {}, but is {}", count, name,
          x.dim(2).planned(), heads);
  return split_axis(x, 2, {heads, x.dim(2) / heads});
}

/// [B, H, T, D], from that or from [B, T, H * D].
Value heads_first(const Lowering& l, const Value& x, const char* count, const char* name) {
  if (x.rank() == 3) return move_axis(split_heads(l, x, count, name), 2, 1);
  require_rank(x, 4, name);
  if (l.has(count) && l.flag(count)) {
    require(x.dim(1) == l.integer(count), "attribute '{}' is {}, but {} has {} heads", count,
            l.integer(count), name, x.dim(1).planned());
  }
  return x;
}

/// [B, T, H, D] as [B, T, H * D].
Value join_heads(const Value& x) { return reshape(x, {x.dim(0), x.dim(1), x.dim(2) * x.dim(3)}); }

/// The query heads along `axis` as [key heads, query heads that share one].
Value group_heads(const Value& x, int axis, Dim key_heads) {
  require(key_heads > 0 && x.dim(axis) % key_heads == 0,
          "the {} query heads should be a multiple of the {} key heads", x.dim(axis).planned(),
          key_heads.planned());
  return split_axis(x, axis, {key_heads, x.dim(axis) / key_heads});
}

double usual_scale(Dim head_size) { return 1 / std::sqrt(static_cast<double>(head_size.pin())); }

Value append_to_cache(const Value& past, const Value& next, const char* name) {
  if (!past) return next;
  require_rank(past, 4, name);
  require_same_type(past, next, name);
  require_shape(past, {next.dim(0), next.dim(1), past.dim(2), next.dim(3)}, name);
  return concat({past, next}, 2);
}

/// `scores` under attn_mask, which hides the keys that it is too short for.
Value apply_mask(const Value& scores, Value mask) {
  const bool boolean = mask.type == DataType::boolean;
  if (!boolean) mask = cast(mask, scores.type);
  if (mask.rank() > 0 && !same(mask.dim(-1), scores.dim(3))) {
    Dims rest = mask.shape;
    rest.back() = scores.dim(3) - mask.dim(-1);
    require(rest.back() >= 0, "attn_mask covers {} keys, but there are {}", mask.dim(-1).planned(),
            scores.dim(3).planned());
    mask = concat({mask, broadcast_to(like(mask, boolean ? 0 : minus_infinity), rest)},
                  mask.rank() - 1);
  }
  mask = broadcast_to(mask, scores.shape);
  return boolean ? select(mask, scores, like(scores, minus_infinity)) : scores + mask;
}

/// `scores` [B, H, queries, keys] with all that a query may not see at minus infinity.
Value hide_keys(const Lowering& l, Value scores) {
  const Value hidden = like(scores, minus_infinity);
  if (l.has_input(3)) scores = apply_mask(scores, l.input(3));
  if (l.flag("is_causal")) {
    const Dim past = l.has_input(4) ? l.input(4).dim(2) : Dim(0);
    const Value own = slice(iota(l.builder(), past + scores.dim(2)), 0, past, scores.dim(2));
    scores = select(compare_with_positions(Op::less, own, 1, scores.dim(3)), hidden, scores);
  }
  if (const Value lengths = typed_input(l, 6, Types::integers, "nonpad_kv_seqlen")) {
    require_shape(lengths, {scores.dim(0)}, "nonpad_kv_seqlen");
    const Value padding = compare_with_positions(Op::less_equal, lengths, 1, scores.dim(3));
    scores = select(insert_axis(insert_axis(padding, 1), 1), hidden, scores);
  }
  return scores;
}

void lower_attention(Lowering& l) {
  const int rank = l.input(0).rank();
  require_rank(l.input(1), rank, "K");
  require_rank(l.input(2), rank, "V");
  const Value q = heads_first(l, typed_input(l, 0, Types::reals, "Q"), "q_num_heads", "Q");
  Value k = heads_first(l, l.input(1), "kv_num_heads", "K");
  Value v = heads_first(l, typed_input(l, 2, Types::reals, "V"), "kv_num_heads", "V");
  require_same_type(k, q, "K");
  require_shape(k, {q.dim(0), k.dim(1), k.dim(2), q.dim(3)}, "K, by heads,");
  require(l.has_input(4) == l.has_input(5), "needs both past_key and past_value, or neither");
  k = append_to_cache(l.input(4), k, "past_key");
  v = append_to_cache(l.input(5), v, "past_value");
  require_shape(v, {k.dim(0), k.dim(1), k.dim(2), v.dim(3)}, "V, by heads,");

  // Query heads that share a key head are a batch axis along which the keys repeat.
  const auto multiply = [&](const Value& a, const Value& b) {
    const Value grouped = matmul(group_heads(a, 1, k.dim(1)), insert_axis(b, 2));
    return reshape(grouped, {a.dim(0), a.dim(1), a.dim(2), b.dim(3)});
  };
  const double scale = l.has("scale") ? l.real("scale") : usual_scale(q.dim(3));
  const double cap = l.real("softcap");
  const Value scores = multiply(q, move_axis(k, 3, 2)) * scale;
  const Value capped = cap > 0 ? map(Op::tanh, scores / cap) * cap : scores;
  const Value masked = hide_keys(l, capped);
  const DataType precision = l.has("softmax_precision") ? l.data_type("softmax_precision") : q.type;
  require_types(precision, Types::reals, "attribute 'softmax_precision'");
  const Value weights = cast(softmax(cast(masked, precision), 3), q.type);
  const Value y = multiply(weights, cast(v, q.type));

  const int64_t mode = l.integer("qk_matmul_output_mode");
  require(mode >= 0 && mode <= 3, "attribute 'qk_matmul_output_mode' should be 0 to 3, but is {}",
          mode);
  const Value stages[] = {scores, capped, masked, weights};
  l.set_output(0, rank == 3 ? join_heads(move_axis(y, 1, 2)) : y);
  l.set_output(1, k);
  l.set_output(2, v);
  l.set_output(3, stages[mode]);
}

void lower_scaled_dot_product(Lowering& l) {
  Value scores = multiply_matrices(typed_input(l, 0, Types::reals, "Q"), l.input(1));
  if (l.real("scale") != 1) scores = scores * l.real("scale");
  if (l.has_input(3)) scores = scores + l.input(3);
  require_min_rank(scores, 1, "the scores");
  l.set_output(multiply_matrices(softmax(scores, scores.rank() - 1), l.input(2)));
}

/// Turns `points` [batch, tokens, heads, 2, pairs] by an angle for each pair.
void rotate_into(const Value& points, const Value& cos, const Value& sin, const Value& target) {
  Builder& builder = *points.builder;
  if (builder.sketch().prefers.direct_sampling && compute_type(points.type) == DataType::float32) {
    builder.emit({.primitive = &kernels::rotate,
                  .inputs = {points, insert_axis(cos, 3, 2), insert_axis(sin, 3, 2)},
                  .outputs = {target},
                  .units = target.count(),
                  .unit_cost = 4});
    return;
  }
  copy_into(cos * pick(points, 3, 0) - sin * pick(points, 3, 1), pick(target, 3, 0));
  copy_into(sin * pick(points, 3, 0) + cos * pick(points, 3, 1), pick(target, 3, 1));
}

void lower_rotary_embedding(Lowering& l) {
  const Value input = typed_input(l, 0, Types::reals, "X");
  const Value x = move_axis(heads_first(l, input, "num_heads", "X"), 1, 2);
  const Dim rotated = l.flag("rotary_embedding_dim") ? l.integer("rotary_embedding_dim") : x.dim(3);
  require(rotated >= 0 && rotated <= x.dim(3) && rotated % 2 == 0,
          "the rotated part should be even and at most the head size {}, but is {}",
          x.dim(3).planned(), rotated.planned());
  const Dim half = rotated / 2;

  const Value positions = typed_input(l, 3, Types::integers, "position_ids");
  if (positions) require_rank(positions, 2, "position_ids");
  const auto angles = [&](int index, const char* name) {
    Value cache = l.input(index);
    require_same_type(cache, x, name);
    require_rank(cache, positions ? 2 : 3, name);
    require(cache.dim(-1) == half, "{} should have {} columns, but has {}", name, half.planned(),
            cache.dim(-1).planned());
    if (positions) cache = take(cache, 0, positions);
    return broadcast_to(insert_axis(cache, 2), {x.dim(0), x.dim(1), x.dim(2), half});
  };
  const Value cos = angles(1, "cos_cache");
  const Value sin = angles(2, "sin_cache");

  const auto pairs = [&](const Value& whole) {
    const Value front = slice(whole, 3, 0, rotated);
    return l.flag("interleaved") ? move_axis(split_axis(front, 3, {half, 2}), 4, 3)
                                 : split_axis(front, 3, {2, half});
  };
  // Vectors run along a head, so it is worth a copy to make that contiguous.
  const bool scattered = l.builder().sketch().prefers.direct_sampling && !x.is_contiguous(3);
  const Value points =
      scattered ? copy(x, input.rank() == 3 ? std::vector{0, 1, 2, 3} : std::vector{0, 2, 1, 3})
                : x;
  const Value y = l.builder().allocate(x.type, x.shape, memory_order(points));
  rotate_into(pairs(points), cos, sin, pairs(y));
  const Dim rest = x.dim(3) - rotated;
  if (!rest.is(0)) copy_into(slice(x, 3, rotated, rest), slice(y, 3, rotated, rest));
  l.set_output(input.rank() == 3 ? join_heads(y) : move_axis(y, 2, 1));
}

void lower_linear_attention(Lowering& l) {
  Builder& builder = l.builder();
  const int rule = l.choice("update_rule", {"linear", "gated", "delta", "gated_delta"});
  const auto require_input = [&](int index, bool needed, const char* name) {
    require(l.has_input(index) == needed, "the update rule '{}' {} the input {}",
            l.string("update_rule"), needed ? "needs" : "does not take", name);
  };
  require_input(4, rule % 2 == 1, "decay");
  require_input(5, rule >= 2, "beta");

  const Value q = split_heads(l, typed_input(l, 0, Types::reals, "query"), "q_num_heads", "query");
  const Value k = split_heads(l, typed_input(l, 1, Types::reals, "key"), "kv_num_heads", "key");
  const Value v = split_heads(l, typed_input(l, 2, Types::reals, "value"), "kv_num_heads", "value");
  require_shape(k, {q.dim(0), q.dim(1), k.dim(2), q.dim(3)}, "key, by heads,");
  require_shape(v, {q.dim(0), q.dim(1), k.dim(2), v.dim(3)}, "value, by heads,");
  const Value queries = group_heads(q, 2, k.dim(2));

  const Dims state_shape = {k.dim(0), k.dim(2), k.dim(3), v.dim(3)};
  Value past = typed_input(l, 3, Types::reals, "past_state");
  if (!past) past = broadcast_to(like(q, 0), state_shape);
  require_shape(past, state_shape, "past_state");
  Value decay = like(q, 1);
  if (l.has_input(4)) {
    decay = split_heads(l, typed_input(l, 4, Types::reals, "decay"), "kv_num_heads", "decay");
    decay = map(Op::exp, decay);
  }
  Value beta = typed_input(l, 5, Types::reals, "beta");
  if (beta) beta = broadcast_to(beta, extents_of(k, 0, 3));

  const Value y = builder.allocate(q.type, {q.dim(0), q.dim(1), q.dim(2), v.dim(3)});
  const Value state = builder.allocate(past.type, state_shape);
  Node node{.primitive = &kernels::linear_attention,
            .inputs = {queries, k, v, past, broadcast_to(decay, k.shape), beta},
            .outputs = {group_heads(y, 2, k.dim(2)), state},
            .units = k.dim(0) * k.dim(2) * (k.dim(1) + 1) * v.dim(3),
            .unit_cost = (k.dim(3) * (queries.dim(3) + 3) + 1).planned()};
  node.set_params<double>(l.real("scale") != 0 ? l.real("scale") : usual_scale(q.dim(3)));
  builder.emit(std::move(node));
  l.set_output(0, join_heads(y));
  l.set_output(1, state);
}

void lower_causal_conv(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals);
  require_rank(x, 3, "the input");
  require_rank(l.input(1), 3, "weight");
  const int64_t taps = l.input(1).dim(2).pin();
  require(taps > 0, "weight should not be empty");
  const Value weights = shaped_input(l, 1, x, {x.dim(1), 1, taps}, "weight");
  const Dims state_shape = {x.dim(0), x.dim(1), taps - 1};
  const Value past = shaped_input(l, 3, x, state_shape, "past_state");

  const Value all = concat({past ? past : broadcast_to(like(x, 0), state_shape), x}, 2);
  const Value y = allocate_result(all, x.shape, Reads::one_channel);
  conv_into(all, insert_axis(weights, 1), shaped_input(l, 2, x, {x.dim(1)}, "bias"),
            {{taps}, {1}, {1}, {0}, {0}}, y);
  const bool swish = l.choice("activation", {"none", "silu", "swish"}) > 0;
  l.set_output(0, swish ? gated(Fused::swish, y, map(Op::sigmoid, y)) : y);
  l.set_output(1, slice(all, 2, x.dim(2), taps - 1));
}

}  // namespace

LayerRows attention_layers() {
  using enum AttributeKind;
  return {
      {"Attention",
       "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen?",
       "Y present_key? present_value? qk_matmul_output?",
       {integer_attribute("is_causal", 0), optional_attribute("q_num_heads", integer),
        optional_attribute("kv_num_heads", integer), optional_attribute("scale", real),
        real_attribute("softcap", 0), optional_attribute("softmax_precision", integer),
        integer_attribute("qk_matmul_output_mode", 0)},
       lower_attention},
      {"CausalConvWithState",
       "input weight bias? past_state?",
       "output present_state",
       {string_attribute("activation", "none")},
       lower_causal_conv},
      // `chunk_size` is a hint that cannot change the result.
      {"LinearAttention",
       "query key value past_state? decay? beta?",
       "output present_state",
       {required_attribute("q_num_heads", integer), required_attribute("kv_num_heads", integer),
        string_attribute("update_rule", "gated_delta"), real_attribute("scale", 0),
        integer_attribute("chunk_size", 64)},
       lower_linear_attention},
      {"RotaryEmbedding",
       "X cos_cache sin_cache position_ids?",
       "Y",
       {integer_attribute("interleaved", 0), optional_attribute("num_heads", integer),
        integer_attribute("rotary_embedding_dim", 0)},
       lower_rotary_embedding},
      // Hunch's own: softmax(Q @ K_transposed * scale + mask) @ V, broadcast as MatMul and Add do.
      {"ScaledDotProductAttention",
       "Q K_transposed V mask?",
       "Y",
       {real_attribute("scale", 1)},
       lower_scaled_dot_product},
  };
}

}  // namespace hunch
