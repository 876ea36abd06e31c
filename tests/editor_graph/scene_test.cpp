#include "editor/graph/scene.h"

#include <doctest/doctest.h>

#include <cmath>

#include "editor/graph/coloring.h"
#include "editor/graph/search.h"
#include "hunch/custom_layer.h"
#include "small_models.h"

namespace hunch::editor::graph {
namespace {

Scene scene_of(const Model& model, bool optimized = false) {
  return make_scene({std::make_shared<const Model>(model.clone()), optimized});
}

Spot spot_of(const Scene& scene, std::string_view name) {
  return scene.spots.at(scene.subject.source->find_layer(name)->id());
}

std::string rows_of(const Card& card) {
  std::string text;
  for (const CardRow& row : card.rows) text += row.left + " " + row.right + ";";
  return text;
}

TEST_CASE("constants are rows of their readers") {
  test::Net net;
  test::Slot shape = net.list({2, -1});
  net.output(net.add("Mul", {net.add("Reshape", {net.input("x", {8}), shape}), net.scalar(0.5)}));
  net.output(net.constant(net.noise({2, 3})));
  const Scene scene = scene_of(net.model);
  CHECK(scene.cards.size() == 6);  // one is the constant that is an output
  CHECK(rows_of(scene.cards[spot_of(scene, "Reshape0").card]) == "shape [2, -1];");
  CHECK(rows_of(scene.cards[spot_of(scene, "Mul0").card]) == "B = 0.5;");

  const Spot row = scene.spots.at(shape->layer().id());
  CHECK(row == Spot{spot_of(scene, "Reshape0").card, 0});
  CHECK(scene.spot_at(scene.box_of(row).center()) == row);
  CHECK(scene.source_id_at(row) == shape->layer().id());
}

TEST_CASE("the optimised graph shows what was fused, and adds up its measures") {
  const Model model = test::normalized_block();
  const Scene scene = scene_of(model, true);
  const int conv = spot_of(scene, "Conv0").card;
  CHECK(spot_of(scene, "BatchNormalization0").card == conv);
  CHECK(rows_of(scene.cards[conv]) == "W 4×4×1×1;B 4;+ BatchNormalization BatchNormalization0;");

  GraphDecorations decorations;
  decorations.layers[model.find_layer("Conv0")->id()] = {.seconds = 1e-3, .error = 0.5};
  decorations.layers[model.find_layer("BatchNormalization0")->id()] = {
      .seconds = 2e-3, .error = NAN, .mark = LayerMark::failed};
  decorations.layers[model.find_layer("Relu0")->id()] = {.seconds = 0, .error = 0};
  const int relu = spot_of(scene, "Relu0").card;
  for (const ColorMode mode : {ColorMode::time, ColorMode::error}) {
    const Coloring coloring = color_scene(scene, decorations, mode);
    CHECK(coloring.badge(conv) == (mode == ColorMode::time ? "3.00 ms" : "NaN"));
    CHECK(coloring.cards[conv].color == heat_color(1));
    CHECK(coloring.cards[conv].mark == LayerMark::failed);
    CHECK(coloring.cards[relu].color == heat_color(0));
    CHECK(coloring.badge(spot_of(scene, "Add0").card).empty());
  }
  CHECK(color_scene(scene, decorations, ColorMode::memory).hint != nullptr);
}

TEST_CASE("a model that cannot run still draws") {
  test::Net net;
  test::Slot custom =
      net.add("StandIn", {net.input("x", {4})}, {{stand_in_type, std::string("Warp\n")}});
  test::Slot loop = net.add("Unheard", {custom, nullptr});
  REQUIRE(net.add("Relu", {loop})->connect(loop->layer().input(1)));
  const Scene scene = scene_of(net.model, true);
  CHECK_FALSE(scene.subject.optimized);
  CHECK(scene.problem.starts_with("This model cannot be optimised: "));
  CHECK(scene.cards[spot_of(scene, "StandIn0").card].title == "Warp\\x0a");
  CHECK(std::ranges::count(scene.layout.routes, true, &Route::reversed) == 1);
  CHECK(scene_of(Model()).cards.empty());
}

TEST_CASE("arithmetic on shapes is minor") {
  test::Net net;
  test::Slot x = net.input("x", {"n", 4});
  net.output(net.add("Reshape", {x, net.add("Abs", {net.add("Shape", {x})})}));
  const Scene scene = scene_of(net.model);
  std::string minor;
  for (const LayoutEdge& wire : scene.wires) {
    if (wire.minor) minor += scene.cards[wire.from].title + ">" + scene.cards[wire.to].title + " ";
  }
  CHECK(minor == "x>Shape Shape>Abs Abs>Reshape ");
}

TEST_CASE("a search ignores case, and puts whole names first") {
  Model model = test::normalized_block(12);
  model.find_layer("Relu0")->set_name("before sigmoid1");
  const Scene scene = scene_of(model);
  std::string names;
  for (const Spot spot : search_scene(scene, "SIGMOID1"))
    names += scene.cards[spot.card].name + ",";
  CHECK(names == "Sigmoid1,before sigmoid1,Sigmoid10,Sigmoid11,");
  CHECK(search_scene(scene, "tanh").empty());
  const Scene optimized = scene_of(model, true);
  CHECK(search_scene(optimized, "BatchNormalization0") == std::vector{spot_of(optimized, "Conv0")});
}

}  // namespace
}  // namespace hunch::editor::graph
