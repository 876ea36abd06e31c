// The end of a single-shot detector, as TensorFlow Lite defines it. Its outputs have fixed sizes,
// so the count of boxes never splits a plan.
#include <cmath>
#include <limits>

#include "layers/common.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

Dim positive_attribute(const Lowering& l, const char* name) {
  const int64_t value = l.integer(name);
  require(value > 0, "attribute '{}' should be positive, but is {}", name, value);
  return value;
}

/// Corners [n, 4] from offsets and anchors, which are both (y, x, height, width).
Value decode_boxes(const Lowering& l, const Value& offsets, const Value& anchors) {
  const auto scales = [&](const char* first, const char* second) {
    for (const char* name : {first, second}) {
      require(std::isnormal(l.real(name)),
              "attribute '{}' should be finite and not zero, but is {}", name, l.real(name));
    }
    return l.builder().table(std::vector{l.real(first), l.real(second)});
  };
  const Value size = slice(anchors, 1, 2, 2);
  const Value center =
      slice(offsets, 1, 0, 2) / scales("y_scale", "x_scale") * size + slice(anchors, 1, 0, 2);
  const Value half =
      map(Op::exp, slice(offsets, 1, 2, 2) / scales("h_scale", "w_scale")) * 0.5 * size;
  return concat({center - half, center + half}, 1);
}

/// Whether each of `rows` is among the first `count`.
Value is_counted(const Value& count, Dim rows) {
  return map(Op::less, iota(*count.builder, rows), count);
}

/// Rows from `count` on are in range, but mean nothing.
struct Detections {
  Value boxes;    // [rows], indices
  Value classes;  // [rows, k]
  Value scores;   // [rows, k]
  Value count;
};

/// Up to `most` boxes for each row of `scores` [classes, n].
Detections survivors(const Lowering& l, const Value& boxes, const Value& scores, Dim most) {
  const float overlap = l.real("nms_iou_threshold");
  require(overlap > 0 && overlap <= 1,
          "attribute 'nms_iou_threshold' should be above 0 and at most 1, but is {}", overlap);
  // A score may equal the threshold here, but must exceed the kernel's, which may flush denormals.
  const double threshold = l.real("nms_score_threshold");
  const double below = std::min(std::nextafter(threshold, -HUGE_VAL),
                                threshold - std::numeric_limits<double>::min());
  const auto [rows, count] =
      suppress(insert_axis(boxes, 0), insert_axis(scores, 0), most, like(boxes, overlap),
               l.builder().scalar(below, DataType::float64), false);
  const Value kept = select(insert_axis(is_counted(count, rows.dim(0)), 1), rows, like(rows, 0));
  return {.boxes = pick(kept, 1, 2), .classes = pick(kept, 1, 1), .count = count};
}

/// Boxes compete by their best class, and each winner reports its best few.
Detections detect_fast(const Lowering& l, const Value& boxes, const Value& scores, Dim most,
                       Dim labels) {
  const Value best = reduce(scores, kernels::ReduceOp::max, {1}, false);
  const Detections found = survivors(l, boxes, insert_axis(best, 0), most);
  const auto [values, classes] =
      top_k(take(scores, 0, found.boxes), 1, min(labels, scores.dim(1)), true);
  return {found.boxes, classes, values, found.count};
}

/// Boxes compete within each class, and the best winners of all classes are reported.
Detections detect_regular(const Lowering& l, const Value& boxes, const Value& scores, Dim most) {
  const Detections found =
      survivors(l, boxes, transpose(scores, {1, 0}), positive_attribute(l, "detections_per_class"));
  const Dim rows = found.boxes.dim(0);
  const Value own = gather(scores, {{0, 1}, {found.boxes, found.classes}, {rows}, {-1}});
  const Value ranked = select(is_counted(found.count, rows), own, like(own, -HUGE_VAL));
  const auto [values, order] = top_k(ranked, 0, min(most, rows), true);
  return {take(found.boxes, 0, order), insert_axis(take(found.classes, 0, order), 1),
          insert_axis(values, 1), map(Op::min, found.count, l.builder().size(most))};
}

void lower_detection_post_process(Lowering& l) {
  const auto operand = [&](int index, int rank, const char* name) {
    const Value value = typed_input(l, index, Types::reals, name);
    require_rank(value, rank, name);
    return cast(value, DataType::float32);
  };
  const Value offsets = operand(0, 3, "box_encodings");
  const Value predictions = operand(1, 3, "class_predictions");
  const Value anchors = operand(2, 2, "anchors");
  require(offsets.dim(0) == 1 && offsets.dim(2) >= 4,
          "box_encodings should be [1, boxes, 4 or more], but is {}", to_string(offsets));
  const Dim n = offsets.dim(1);
  const Dim classes = positive_attribute(l, "num_classes");
  const Dim background = min(max(predictions.dim(2) - classes, 0), 1);
  require_shape(predictions, {1, n, classes + background}, "class_predictions");
  require_shape(anchors, {n, 4}, "anchors");

  const Value boxes = decode_boxes(l, pick(offsets, 0, 0), anchors);
  const Value scores = slice(pick(predictions, 0, 0), 1, background, classes);
  const Dim most = positive_attribute(l, "max_detections");
  const Dim labels = positive_attribute(l, "max_classes_per_detection");
  const bool regular = l.flag("use_regular_nms");
  const Detections found = regular ? detect_regular(l, boxes, scores, most)
                                   : detect_fast(l, boxes, scores, most, labels);

  // `values` [rows, k, width] among zeros. Regular suppression leaves no gap between its rows.
  const auto output = [&](const Value& values) {
    const Value all = l.builder().allocate(DataType::float32, {most * labels, values.dim(2)});
    copy_into(like(all, 0), all);
    const Value slots = regular ? insert_axis(all, 1) : split_axis(all, 0, {most, labels});
    const Value counted = spread(is_counted(found.count, values.dim(0)), 0, values.shape);
    overwrite(select(counted, values, like(values, 0)),
              slice(slice(slots, 0, 0, values.dim(0)), 1, 0, values.dim(1)));
    return insert_axis(all, 0);
  };
  l.set_output(0, output(insert_axis(take(boxes, 0, found.boxes), 1, found.scores.dim(1))));
  l.set_output(1, pick(output(insert_axis(cast(found.classes, DataType::float32), 2)), 2, 0));
  l.set_output(2, pick(output(insert_axis(found.scores, 2)), 2, 0));
  l.set_output(3, insert_axis(cast(found.count, DataType::float32), 0));
}

}  // namespace

LayerRows detection_layers() {
  using enum AttributeKind;
  return {
      {"DetectionPostProcess",
       "box_encodings class_predictions anchors",
       "boxes:float32 classes? scores? count?",
       {required_attribute("num_classes", integer), required_attribute("max_detections", integer),
        integer_attribute("max_classes_per_detection", 1), integer_attribute("use_regular_nms", 0),
        integer_attribute("detections_per_class", 100), real_attribute("nms_score_threshold", 0),
        required_attribute("nms_iou_threshold", real), real_attribute("y_scale", 1),
        real_attribute("x_scale", 1), real_attribute("h_scale", 1), real_attribute("w_scale", 1)},
       lower_detection_post_process},
  };
}

}  // namespace hunch
