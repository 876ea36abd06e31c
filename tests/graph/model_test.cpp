#include "hunch/model.h"

#include <doctest/doctest.h>

#include <utility>

namespace hunch {
namespace {

struct Chain {
  Model model;
  OutputSlot* x = *model.add_input("x", {DataType::float32, {"n", 2}});
  Layer* relu = *model.add_layer("Relu", "relu", {x});
  BindingId y = *model.add_output("y", relu->output());
  Layer* output = model.find_layer("y");
};

TEST_CASE_FIXTURE(Chain, "editing mistakes are refused and change nothing") {
  Chain other;
  Layer* sink = *model.add_layer("Neg", "sink", {&relu->output()});
  const auto before = *model.serialize();
  CHECK(x->connect(relu->input(0)).error().message ==
        "input 0 of Relu 'relu' already has a source, Input 'x'");
  CHECK(!other.x->connect(relu->input(0)));
  CHECK(!x->move_readers_to(*other.x));
  CHECK(!x->move_readers_to(relu->output()));
  CHECK(!model.add_input("x", {}));
  CHECK(!model.add_output("y", *x));
  CHECK(!model.add_output("z", *other.x));
  CHECK(!model.add_layer("Add", "add", {x, other.x}));
  CHECK(!model.add_layer("Input", "z", {}));
  CHECK(!model.add_layer("Relu", "z", {x}, -1));
  CHECK(!model.insert(*sink, output->input(0)));
  CHECK(!model.replace(*relu, *relu));
  CHECK(!model.replace(*relu, *sink));
  CHECK(!model.replace(*relu, *output));
  CHECK(!model.remove(*other.relu));
  CHECK(*model.serialize() == before);
}

TEST_CASE("a success has an error with no message") {
  CHECK(Status().error().message.empty());
  CHECK(Result<int>(1).error().message.empty());
}

TEST_CASE_FIXTURE(Chain, "layers are inserted, replaced and removed") {
  Layer* neg = *model.add_layer("Neg", "neg", {nullptr});
  REQUIRE(model.insert(*neg, relu->input(0)));
  CHECK(relu->to_string() == "Relu 'relu' (neg) -> (relu)");
  CHECK((*model.sorted_layers())[1] == neg);

  Layer* tanh = *model.add_layer("Tanh", "tanh", {});
  const uint32_t old_id = relu->id();
  REQUIRE(model.replace(*relu, *tanh));
  CHECK(model.find_layer(old_id) == nullptr);
  CHECK(tanh->input(0).source() == &neg->output());
  CHECK(output->input(0).source() == &tanh->output());

  REQUIRE(model.remove(*neg));
  CHECK(x->readers().empty());
  CHECK(tanh->input(0).source() == nullptr);
  REQUIRE(model.remove(*output));
  CHECK(model.outputs().empty());
  CHECK(*model.add_output("y", *x) != y);
}

TEST_CASE_FIXTURE(Chain, "an output's descriptor is its override, or else its source's") {
  relu->output().set_descriptor({DataType::float32, {1}});
  CHECK(model.outputs()[0].descriptor == relu->output().descriptor());
  output->input(0).override_descriptor(x->descriptor());
  CHECK(model.clone().outputs()[0].descriptor == x->descriptor());
}

TEST_CASE_FIXTURE(Chain, "a cycle is named by a layer on it") {
  Layer* loop = *model.add_layer("Neg", "loop", {nullptr});
  REQUIRE(loop->output().connect(loop->input(0)));
  relu->input(0).disconnect();
  REQUIRE(loop->output().connect(relu->input(0)));
  CHECK(model.sorted_layers().error().message == "the graph has a cycle through Neg 'loop'");
}

TEST_CASE_FIXTURE(Chain, "layers keep their ids and order while others are removed") {
  std::vector<uint32_t> ids;
  ids.reserve(100);
  for (int i = 0; i < 100; ++i) ids.push_back((*model.add_layer("Neg", "", {x}))->id());
  for (size_t round = 0; round < ids.size(); ++round) {
    const uint32_t id = ids[round * 37 % ids.size()];
    REQUIRE(model.find_layer(id)->id() == id);
    REQUIRE(model.remove(*model.find_layer(id)));
    CHECK(model.find_layer(id) == nullptr);
    CHECK(x->readers().size() == ids.size() - round);
    CHECK(*model.sorted_layers() == std::as_const(model).layers());
  }
  CHECK(model.layers().size() == 3);
}

TEST_CASE_FIXTURE(Chain, "100,000 layers deep are sorted, cloned, saved and removed") {
  for (int i = 0; i < 100000; ++i) relu = *model.add_layer("Neg", "", {&relu->output()});
  CHECK(model.sorted_layers()->back() == relu);
  Model copy = *Model::load_memory(*model.clone().serialize());
  CHECK(copy.layers().size() == 100003);
  for (Layer* layer : copy.layers()) REQUIRE(copy.remove(*layer));
  CHECK(copy.layers().empty());
}

}  // namespace
}  // namespace hunch
