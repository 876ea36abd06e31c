#include <doctest/doctest.h>

#include <cmath>

#include "headless.h"
#include "large_models.h"
#include "small_models.h"

using namespace hunch;

namespace {

struct Shown : test::HeadlessGraph {
  explicit Shown(Model shown) : HeadlessGraph({900, 700}), model(std::move(shown)) {
    view.set_model(model);
    settle();
  }

  uint32_t id(std::string_view name) const { return model.find_layer(name)->id(); }
  editor::GraphView::ScreenPoint at(std::string_view name) const {
    return view.locate_layer(id(name)).value();
  }
  editor::GraphView::ScreenPoint control(std::string_view name) const {
    return view.locate_control(name).value();
  }
  bool on_screen(std::string_view name) const { return at(name).y > 30 && at(name).y < 700; }
  std::string selected() const {
    const auto layer = view.selection().layer_id;
    return layer ? model.find_layer(*layer)->name() : "nothing";
  }

  Model model;
};

}  // namespace

TEST_CASE("clicks select layers, weights and edges, and a drag only pans") {
  Shown shown(test::normalized_block());
  shown.click(shown.at("Relu0"));
  CHECK(shown.selected() == "Relu0");
  CHECK(shown.changes == 1);

  const uint32_t weights = shown.model.find_layer("Conv0")->input(1).source()->layer().id();
  shown.click(shown.view.locate_layer(weights).value());
  CHECK(shown.view.selection().layer_id == weights);

  const auto relu = shown.at("Relu0");
  shown.click({relu.x, (relu.y + shown.at("Add0").y) / 2});
  CHECK(shown.selected() == "Relu0");

  const auto conv = shown.at("Conv0");
  shown.mouse(conv);
  shown.mouse(conv, true);
  shown.mouse({conv.x + 50, conv.y + 20}, true);
  shown.mouse({conv.x + 50, conv.y + 20});
  CHECK(shown.selected() == "Relu0");
  CHECK(shown.at("Conv0").x == doctest::Approx(conv.x + 50).epsilon(0.01));

  shown.click({20, 60});
  CHECK(shown.selected() == "nothing");
}

TEST_CASE("the arrows walk along edges") {
  Shown shown(test::normalized_block());
  shown.click(shown.at("Relu0"));
  shown.press(ImGuiKey_DownArrow);
  CHECK(shown.selected() == "Add0");
  shown.press(ImGuiKey_UpArrow);
  shown.press(ImGuiKey_UpArrow);
  CHECK(shown.selected() == "BatchNormalization0");
}

TEST_CASE("a search brings its matches into view, one after another") {
  Model model = test::normalized_block(60);
  model.find_layer("Sigmoid40")->set_name("100%s##a");
  model.find_layer("Sigmoid58")->set_name("100%s##b");
  Shown shown(std::move(model));
  CHECK_FALSE(shown.on_screen("100%s##a"));
  shown.click(shown.control("search"));
  shown.type("%S##");
  CHECK(shown.on_screen("100%s##a"));
  for (const char* name : {"100%s##a", "100%s##b", "100%s##a"}) {
    shown.press(ImGuiKey_Enter);
    CHECK(shown.selected() == name);
    CHECK(shown.on_screen(name));
    shown.mouse(shown.at(name));  // for its tooltip
  }
}

TEST_CASE("fit, the wheel and the minimap move the view") {
  Shown shown(test::normalized_block(60));
  const auto relu = shown.at("Relu0");
  const float pitch = shown.at("Add0").y - relu.y;
  shown.mouse(relu);
  shown.mouse(relu, false, -2);
  CHECK(std::abs(shown.at("Relu0").y - relu.y) < 1);
  CHECK(shown.at("Add0").y - relu.y < 0.8 * pitch);

  shown.click({880, 655});
  CHECK(shown.on_screen("Sigmoid59"));
  CHECK_FALSE(shown.on_screen("Conv0"));
  shown.click(shown.control("fit"));
  CHECK(shown.on_screen("Sigmoid59"));
  CHECK(shown.on_screen("Conv0"));
  CHECK(shown.changes == 0);
}

TEST_CASE("a reload and the optimised graph keep the place") {
  Shown shown(test::normalized_block(60));
  shown.view.select(shown.id("Sigmoid30"));
  shown.settle();
  REQUIRE(shown.on_screen("Sigmoid30"));
  CHECK(shown.changes == 0);
  const auto before = shown.at("Sigmoid30");

  Layer& added = *unwrap(shown.model.add_layer("Tanh", "added", {nullptr}));
  REQUIRE(shown.model.insert(added, shown.model.find_layer("Sigmoid2")->input(0)));
  shown.view.reload_model(shown.model);
  shown.settle();
  CHECK(shown.view.locate_layer(added.id()));
  CHECK(shown.at("Sigmoid30").y == doctest::Approx(before.y));

  shown.click(shown.control("optimized"));
  CHECK(shown.view.shows_optimized());
  CHECK(shown.at("Sigmoid30").y == doctest::Approx(before.y));
  CHECK(shown.at("BatchNormalization0").y == shown.at("Conv0").y);
  shown.view.select(shown.id("BatchNormalization0"));
  shown.settle();
  shown.click(shown.at("Conv0"));
  CHECK(shown.selected() == "Conv0");
  REQUIRE(shown.view.selection().shown != nullptr);
  CHECK(shown.view.selection().shown->absorbed().size() == 1);
}

TEST_CASE("a subgraph is entered and left") {
  Shown shown(test::branching());
  const auto holder = shown.at("If0");
  shown.click({holder.x, holder.y + 46});  // the second row
  CHECK_FALSE(shown.view.locate_layer(shown.id("If0")));
  shown.click(shown.control("canvas"));
  REQUIRE(shown.view.selection().shown != nullptr);
  CHECK(shown.view.selection().shown->name() == "Neg0");
  CHECK(shown.selected() == "If0");

  shown.view.reload_model(shown.model);
  shown.settle();
  REQUIRE(shown.view.selection().shown != nullptr);
  CHECK(shown.view.selection().shown->name() == "Neg0");

  shown.click(shown.control("model"));
  CHECK(shown.at("If0").y == holder.y);
  CHECK(shown.view.selection().shown == nullptr);
  shown.click(holder);
  shown.press(ImGuiKey_Enter);
  CHECK_FALSE(shown.view.locate_layer(shown.id("If0")));
  shown.press(ImGuiKey_Backspace);
  CHECK(shown.view.locate_layer(shown.id("If0")));
}

TEST_CASE("a view with no room asks for no frames") {
  test::HeadlessGraph graph({40, 40});
  graph.view.set_model(test::normalized_block());
  graph.frame();
  CHECK_FALSE(graph.view.busy());
}

TEST_CASE("what is out of view is not drawn") {
  const auto vertices = [](size_t layers) {
    Shown shown(test::large_model(test::Form::residual, layers));
    shown.click(shown.control("minimap"));
    return shown.frame();
  };
  CHECK(vertices(2000) == vertices(100));
}
