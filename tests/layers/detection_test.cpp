#include <doctest/doctest.h>

#include <cmath>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

// With zero offsets the boxes are the anchors: A (0, 0, 2, 2); B (0, 0.2, 2, 2.2), which overlaps A
// by 0.82; and C (4, 4, 6, 6) and D (8, 8, 10, 10), which stand alone.
LayerCall detect(Operand scores, const std::vector<Attribute>& changes) {
  std::vector<Attribute> attributes = {{"num_classes", 2},
                                       {"max_detections", 4},
                                       {"nms_iou_threshold", 0.5F},
                                       {"nms_score_threshold", 0.25F}};
  attributes.insert(attributes.end(), changes.begin(), changes.end());
  const Tensor anchors = floats({4, 4}, {1, 1, 2, 2, 1, 1.2, 2, 2, 5, 5, 2, 2, 9, 9, 2, 2});
  return layer("DetectionPostProcess",
               {floats({1, 4, 4}, std::vector<double>(16)), std::move(scores), fixed(anchors)},
               attributes, 4);
}

// The first column is the background.
Tensor scores() { return floats({1, 4, 3}, {1, 0.9, 0.3, 1, 0.6, 0.8, 1, 0.1, 0.25, 1, 0.2, 0.1}); }

/// `found` names the box of each row, and a space is an empty row.
std::vector<Tensor> detections(std::string_view found, const std::vector<double>& classes,
                               const std::vector<double>& values, double count) {
  const double corners[][4] = {{0, 0, 2, 2}, {0, 0.2, 2, 2.2}, {4, 4, 6, 6}, {8, 8, 10, 10}};
  std::vector<double> boxes;
  for (const char name : found) {
    for (int i = 0; i < 4; ++i) boxes.push_back(name == ' ' ? 0 : corners[name - 'A'][i]);
  }
  const int64_t rows = std::ssize(found);
  return {floats({1, rows, 4}, boxes), floats({1, rows}, classes), floats({1, rows}, values),
          floats({1}, {count})};
}

TEST_CASE("DetectionPostProcess decodes boxes against their anchors") {
  // The centre moves by (0.5 * 4, -0.5 * 2) to (12, 19), and the size becomes (4 * 2, 2 * 3).
  const Tensor offsets = floats({1, 1, 5}, {5, -4, 5 * std::log(2), 2 * std::log(3), 77});
  layer("DetectionPostProcess", {offsets, floats({1, 1, 1}, {0}), floats({1, 4}, {10, 20, 4, 2})},
        {{"num_classes", 1},
         {"max_detections", 1},
         {"nms_iou_threshold", 0.5F},
         {"y_scale", 10.0F},
         {"x_scale", 8.0F},
         {"h_scale", 5.0F},
         {"w_scale", 2.0F}})
      .gives(floats({1, 1, 4}, {8, 16, 16, 22}));
}

TEST_CASE("fast suppression compares each box's best class") {
  detect(scores(), {}).gives(detections("AC  ", {0, 1, 0, 0}, {0.9, 0.25, 0, 0}, 2));
  detect(fixed(scores()), {{"max_detections", 1}}).gives(detections("A", {0}, {0.9}, 1));
  detect(scores(),
         {{"nms_iou_threshold", 0.9F}, {"nms_score_threshold", 0.0F}, {"max_detections", 5}})
      .gives(detections("ABCD ", {0, 1, 1, 0, 0}, {0.9, 0.8, 0.25, 0.2, 0}, 4));
  detect(scores(), {{"max_detections", 2}, {"max_classes_per_detection", 3}})
      .gives(detections("AA CC ", {0, 1, 0, 1, 0, 0}, {0.9, 0.3, 0, 0.25, 0.1, 0}, 2));
  detect(scores(), {{"num_classes", 3}}).gives(detections("ACD ", {0, 0, 0, 0}, {1, 1, 1, 0}, 3));
}

TEST_CASE("regular suppression works class by class") {
  const Attribute regular{"use_regular_nms", 1};
  detect(scores(), {regular}).gives(detections("ABC ", {0, 1, 1, 0}, {0.9, 0.8, 0.25, 0}, 3));
  detect(scores(), {regular, {"max_detections", 2}, {"max_classes_per_detection", 2}})
      .gives(detections("AB  ", {0, 1, 0, 0}, {0.9, 0.8, 0, 0}, 2));
  detect(scores(), {regular, {"detections_per_class", 1}})
      .gives(detections("AB  ", {0, 1, 0, 0}, {0.9, 0.8, 0, 0}, 2));
  detect(scores(), {regular, {"nms_score_threshold", 0.95F}})
      .gives(detections("    ", {0, 0, 0, 0}, {0, 0, 0, 0}, 0));
}

TEST_CASE("DetectionPostProcess takes a varying number of anchors") {
  for (const int regular : {0, 1}) {
    layer("DetectionPostProcess",
          {dynamic("offsets", {1, "n", 4}), dynamic("scores", {1, "n", 3}),
           layer("Abs", {dynamic("anchors", {"n", 4})})},
          {{"num_classes", 3},
           {"max_detections", 5},
           {"nms_iou_threshold", 0.2F},
           {"use_regular_nms", regular}},
          4)
        .rebinds({{"n", {40, 9, 2, 0}}});
  }
}

TEST_CASE("DetectionPostProcess refuses what does not fit") {
  detect(scores(), {{"num_classes", 1}})
      .fails_with("class_predictions should have shape [1, 4, 2]");
  detect(scores(), {{"num_classes", 4}})
      .fails_with("class_predictions should have shape [1, 4, 4]");
  detect(scores(), {{"max_detections", 0}}).fails_with("'max_detections' should be positive");
  detect(scores(), {{"max_detections", INT64_MAX}}).fails_with("DetectionPostProcess");
  detect(scores(), {{"nms_iou_threshold", 0.0F}}).fails_with("above 0 and at most 1");
  detect(scores(), {{"w_scale", 0.0F}}).fails_with("'w_scale' should be finite and not zero");
}

}  // namespace
}  // namespace hunch::test
