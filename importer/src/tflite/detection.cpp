// Non-maximum suppression, alone and at the end of a single-shot detector.
#include <algorithm>
#include <cmath>

#include "hunch/layer_types.h"
#include "tflite/closure.h"
#include "tflite/custom_options.h"
#include "tflite/operators.h"

namespace hunch::tflite {
namespace {

struct Suppression {
  Term boxes;   // [n, 4]
  Term scores;  // [n]
  Term most;    // int64 [1]
  Term overlap, least_score, sigma;
};

/// `indices` and `scores` hold `count` survivors, and may be padded after them.
struct Survivors {
  Term indices;
  Term scores;
  Term count;
};

Survivors suppress_hard(const Suppression& in) {
  // An overlap that equals the threshold suppresses here, and not in ONNX.
  const Term below = in.overlap * like(in.overlap, std::nextafter(1.0F, 0.0F));
  // So at 0 the best box suppresses even those that it does not touch.
  const Term most = select(like(in.overlap, 0) < in.overlap, in.most,
                           compute("Min", {in.most, like(in.most, 1)}));
  const Term rows =
      compute("NonMaxSuppression", {unsqueeze(in.boxes, {0}), unsqueeze(in.scores, {0, 1}), most,
                                    clip(below, 0, 1), in.least_score});
  const Term indices = pick(rows, 1, 2);
  return {indices, compute("Gather", {in.scores, indices}), extent_of(indices, 0)};
}

/// Intersection over union of each of `boxes` with the one at `index`.
Term overlaps_with(const Term& boxes, const Term& index) {
  const Terms corners = {slice(boxes, 1, 0, 2), slice(boxes, 1, 2, 4)};
  const Term low = compute("Min", corners);
  const Term high = compute("Max", corners);
  const Term zero = like(boxes, 0);
  const auto chosen = [&](const Term& all) { return compute("Gather", {all, index}); };
  const auto area = [&](const Term& sides) {
    return compute("ReduceProd", {sides, boxes.graph->list({1})}, {{"keepdims", 0}});
  };
  const Term areas = area(high - low);
  const Term common_high = compute("Min", {high, chosen(high)});
  const Term common =
      area(compute("Max", {common_high - compute("Max", {low, chosen(low)}), zero}));
  const Term united = areas + chosen(areas) - common;
  return select(zero < common, common / united, zero);
}

/// Each pass takes the best box, removes those that it overlaps too much, and lowers the scores of
/// those that it overlaps less.
Survivors suppress_softly(const Operation& op, const Suppression& outer) {
  Closure body(op);
  body.parameter("iteration", DataType::int64);
  const Term condition = body.parameter("condition", DataType::boolean);
  const Term scores = body.parameter("scores", outer.scores.type);
  const Term boxes = body.capture(outer.boxes);
  const Term threshold = body.capture(outer.overlap);
  const Term least_score = body.capture(outer.least_score);
  const Term sigma = body.capture(outer.sigma);

  const Term best = compute("ArgMax", {scores}, {{"keepdims", 0}});
  const Term best_score = compute("Gather", {scores, best});
  const Term overlaps = overlaps_with(boxes, best);
  const Term soft = like(sigma, 0) < sigma;
  const Term decay = select(soft, like(sigma, -0.5) / sigma, like(sigma, 0));
  const Term lowered = scores * compute("Exp", {overlaps * overlaps * decay});
  const Term is_other = compute("Not", {compute("Equal", {iota(extent_of(scores, 0)), best})});
  const Term is_left = compute("And", {is_other, least_score < scores});
  const Term stays = compute("And", {is_left, overlaps < threshold});
  const Term rest = select(stays, lowered, like(scores, -HUGE_VAL));

  const Term passes = compute("Min", {reshape(outer.most, {}), extent_of(outer.scores, 0)});
  Terms inputs = {passes, Term(), outer.scores};
  std::ranges::copy(body.captures(), std::back_inserter(inputs));
  const Terms found = op.graph().add("Loop", inputs,
                                     {{"captures", std::ssize(body.captures())},
                                      {"body", body.finish({condition, rest, best, best_score})}},
                                     {scores.type, best.type, scores.type});
  const Term counted = outer.least_score < found[2];
  return {select(counted, found[1], like(found[1], 0)),
          select(counted, found[2], like(found[2], 0)),
          compute("ReduceSum", {cast(counted, DataType::int32)}, {{"keepdims", 0}})};
}

void convert_non_max_suppression(Operation& op, bool with_scores) {
  const auto number = [&](int index) { return reshape(op.real(index), {}); };
  const Suppression in{op.real(0), op.real(1), op.list(2),
                       number(3),  number(4),  with_scores ? number(5) : Term()};
  const std::span<const float> sigma = in.sigma.constant.as_if<float>();
  const bool hard = !with_scores || (sigma.size() == 1 && sigma[0] == 0);
  const Survivors found = hard ? suppress_hard(in) : suppress_softly(op, in);
  const auto padded = [&](const Term& list) {
    const Term zeros = compute("Expand", {like(list, 0), in.most});
    return compute("Slice", {concat({list, zeros}, 0), op.graph().list({0}), in.most});
  };
  op.set_output(padded(found.indices));
  if (with_scores) op.set_output(padded(found.scores), 1);
  op.set_output(found.count, with_scores ? 2 : 1);
}

/// The interpreter takes either kind of number for any option.
AttributeValue number_as(AttributeKind kind, const AttributeValue& value) {
  const auto* whole = std::get_if<int64_t>(&value);
  const auto* real = std::get_if<float>(&value);
  if (whole && kind == AttributeKind::real) return static_cast<float>(*whole);
  if (real && kind == AttributeKind::integer && std::abs(*real) < 0x1p31F) {
    return static_cast<int64_t>(*real);
  }
  return value;
}

void convert_detection_post_process(Operation& op) {
  const char* type = "DetectionPostProcess";
  const std::vector<AttributeInfo>& known = find_layer_type(type)->attributes;
  Attributes attributes;
  // The options have the attributes' names. Converters add some that are only for themselves.
  for (const Attribute& option :
       read_custom_options(op.file(), op.file().custom_options_of(op.source()))) {
    const auto info = std::ranges::find(known, option.name, &AttributeInfo::name);
    if (info == known.end()) continue;
    attributes.push_back({option.name, number_as(info->kind, option.value)});
  }
  int index = 0;
  for (const Term& output : op.graph().add(type, {op.real(0), op.real(1), op.real(2)}, attributes,
                                           std::vector(4, DataType::float32))) {
    // The interpreter gives floats even if the file declares another type.
    if (op.output_descriptor(index).data_type() == output.type) {
      op.set_output(output, index++);
    } else {
      op.set_operand(FileTensor(output), index++);
    }
  }
}

}  // namespace

OperatorRows detection_operators() {
  return {
      {"NON_MAX_SUPPRESSION_V4", [](Operation& op) { convert_non_max_suppression(op, false); }},
      {"NON_MAX_SUPPRESSION_V5", [](Operation& op) { convert_non_max_suppression(op, true); }},
      {"TFLite_Detection_PostProcess", convert_detection_post_process, OperatorKind::custom},
  };
}

}  // namespace hunch::tflite
