#include <asset_generated.h>
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "asset/format.h"
#include "base/aligned_memory.h"
#include "format1_models.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "hunch/context.h"
#include "hunch/edit.h"
#include "support/temporary_folder.h"

namespace hunch {
namespace {

using Bytes = std::vector<std::byte>;

using test::everything;

Result<Model> load_resealed(Bytes bytes) {
  const uint64_t checksum = asset_checksum(std::span(bytes).first(bytes.size() - checksum_size));
  std::memcpy(&bytes[bytes.size() - checksum_size], &checksum, checksum_size);
  return Model::load_memory(bytes);
}

template <class T>
void check_error(const Result<T>& result, std::string_view part) {
  REQUIRE(!result);
  CHECK_MESSAGE(result.error().message.find(part) != std::string::npos, result.error().message);
}

TEST_CASE("everything survives a round trip") {
  const Model model = everything();
  const Bytes bytes = *model.serialize();
  Model loaded = *Model::load_memory(bytes);
  CHECK(*loaded.serialize() == bytes);
  CHECK(*everything().clone().serialize() == bytes);
  CHECK(loaded.name() == "all");
  for (const Layer* layer : model.layers()) {
    CHECK(loaded.find_layer(layer->id())->to_string() == layer->to_string());
  }
  CHECK(loaded.inputs()[0].descriptor == model.inputs()[0].descriptor);
  CHECK(loaded.inputs()[0].id == BindingId{1});
  CHECK(loaded.outputs()[0].descriptor == TensorDescriptor(DataType::float32, {}));
  CHECK(loaded.metadata() == Metadata{{"", ""}, {"licence", "MIT"}});
  CHECK(loaded.inputs()[0].texture == model.inputs()[0].texture);
  CHECK(loaded.outputs()[0].labels == std::vector<std::string>{"cat", ""});
  CHECK(loaded.feed_backs().at(0).initial.as<float>()[1] == 2);
  Layer& layer = *loaded.find_layer("custom");
  CHECK(layer.has_flag(LayerFlags::preserve));
  CHECK(layer.absorbed()[0] == "x");
  CHECK(layer.input(2).has_override());
  CHECK(std::signbit(*layer.attribute<float>("real")));
  CHECK(*loaded.add_output("z", layer.output()) == BindingId{5});

  const Tensor& stored = *loaded.find_layer("w")->constant();
  CHECK(stored.as<float>()[2] == 3);
  CHECK(is_aligned(stored.view().data, 16));
  CHECK((*layer.attribute<Subgraph>("body"))->find_layer("twin")->constant()->view().data ==
        stored.view().data);
}

TEST_CASE("any changed or missing byte is refused") {
  const Bytes bytes = *everything().serialize();
  for (size_t i = 0; i < bytes.size(); ++i) {
    Bytes changed = bytes;
    changed[i] ^= std::byte{1};
    REQUIRE(!Model::load_memory(changed));
    check_error(Model::load_memory(std::span(bytes).first(i)), i == 0 ? "empty" : "truncated");
  }
}

TEST_CASE("damage under a right checksum is refused, or gives a sound model") {
  const Bytes bytes = *everything().serialize();
  for (size_t i = 0; i < bytes.size(); ++i) {
    for (const int flip : {0x01, 0x04, 0x40, 0xff}) {
      Bytes changed = bytes;
      changed[i] ^= static_cast<std::byte>(flip);
      const Result<Model> model = load_resealed(changed);
      REQUIRE((model ? model->serialize().ok() : model.error().code != ErrorCode::internal));
    }
  }
}

TEST_CASE("a newer or unknown feature is refused by name") {
  Bytes bytes = *everything().serialize();
  auto* feature = const_cast<schema::Feature*>(schema::GetAsset(bytes.data())->features()->Get(2));
  feature->mutate_version(2);
  check_error(load_resealed(bytes), "version 2 of the feature 'weights'");
  feature->mutable_name()->Mutate(0, 'h');
  check_error(load_resealed(bytes), "the feature 'heights'");
}

TEST_CASE("loading in place copies no weights, and needs aligned memory") {
  const Bytes bytes = *everything().serialize();
  const auto memory = allocate_aligned(bytes.size());
  std::memcpy(memory.get(), bytes.data(), bytes.size());
  const Model model = *Model::load_memory({memory.get(), bytes.size()}, {.in_place = true});
  const std::byte* data = model.find_layer("w")->constant()->bytes().data();
  CHECK((data > memory.get() && data < memory.get() + bytes.size()));
  check_error(Model::load_memory({memory.get() + 8, 64}, {.in_place = true}), "aligned");
}

TEST_CASE("a reader may give few bytes at a time, of a known or an unknown number") {
  Model model = everything();
  model.add_constant("large", *Tensor::zeros(DataType::uint8, {200'000}));
  const Bytes bytes = *model.serialize();
  Bytes pack = bytes;
  pack.resize(bytes.size() + 100);
  const auto load = [](std::span<const std::byte> rest, uint64_t size) {
    const auto read = [](void* buffer, size_t wanted, void* user) -> int64_t {
      auto& left = *static_cast<std::span<const std::byte>*>(user);
      const size_t count = std::min({wanted, left.size(), size_t{999}});
      std::copy_n(left.begin(), count, static_cast<std::byte*>(buffer));
      left = left.subspan(count);
      return static_cast<int64_t>(count);
    };
    return Model::load(AssetReader{read, &rest, size});
  };
  CHECK(*load(bytes, 0)->serialize() == bytes);
  CHECK(*load(pack, bytes.size())->serialize() == bytes);
  check_error(load(std::span(bytes).first(9000), bytes.size()), "truncated");
  check_error(load(bytes, UINT64_MAX), "raise file_bytes");
  check_error(Model::load(AssetReader{}), "no function");
  check_error(Model::load(AssetReader{[](void*, size_t, void*) -> int64_t { return -5; }}),
              "returned -5");
}

TEST_CASE("layers that are alike share their descriptors and attributes, and still load") {
  const std::string name(max_shared_string, 'n');
  Model model;
  Layer& layer = **model.add_layer("Split", "", {}, 5000);
  for (int i = 0; i < layer.output_count(); ++i) {
    layer.output(i).set_descriptor({DataType::float32, std::vector<Dimension>(max_rank, name)});
  }
  const Result<Bytes> bytes = model.serialize();
  REQUIRE(bytes);
  CHECK(bytes->size() < 5000 * 13);
}

TEST_CASE("short forms keep every name and descriptor, and large weights stay aligned") {
  Model model;
  const Tensor one = *Tensor::zeros(DataType::int8, {1});
  model.add_constant("nameless output", one).set_name({});
  model.add_constant({}, one).set_name("nameless layer");
  model.add_constant("on the GPU", one).set_descriptor(TensorDescriptor().set_target(Target::gpu));
  OutputSlot& large = model.add_constant("large", *Tensor::zeros(DataType::int8, {1024}));
  for (int i = 0; i < 2000; ++i) {
    Layer& layer = **model.add_layer("Mine", "", {nullptr, &large});
    for (size_t a = 0; a < max_shared_attributes; ++a) {
      layer.set_attribute(std::string(max_shared_string - a, 'a'), std::vector<int64_t>(max_rank));
    }
  }
  const Bytes bytes = *model.serialize();
  CHECK(bytes.size() < 2000 * 44);
  const Model loaded = *Model::load_memory(bytes);
  for (const Layer* layer : model.layers()) {
    const Layer& twin = *loaded.find_layer(layer->id());
    REQUIRE(twin.to_string() == layer->to_string());
    REQUIRE(twin.output().name() == layer->output().name());
    REQUIRE(twin.output().descriptor() == layer->output().descriptor());
  }
  CHECK(is_aligned(loaded.find_layer("large")->constant()->view().data, 64));
}

TEST_CASE("what a model says of a port lasts as long as the port") {
  Model model = everything();
  check_error(model.set_labels("x", {"a"}), "no output named 'x'");
  check_error(model.set_input_texture("x", TextureOptions{.width = -1}), "input 'x'");
  check_error(model.feed_back("next", "x"), "the output is float32");
  check_error(model.feed_back("next", "memory", *Tensor::zeros(DataType::float32, {2})),
              "initial value");
  REQUIRE(model.add_input("other", {DataType::float32, {3}}));
  check_error(model.feed_back("next", "other"), "feeds input 'memory' already");

  const Model joined = *join_models(everything(), everything(), {}, "b/");
  CHECK(joined.outputs()[2].labels == joined.outputs()[0].labels);
  CHECK(joined.inputs()[2].texture == joined.inputs()[0].texture);
  CHECK(joined.feed_backs().at(1).input == joined.inputs()[3].id);
  const Model part = *cut_model(model, {.outputs = {"y"}});
  CHECK(part.outputs().at(0).labels.size() == 2);
  CHECK(part.feed_backs().empty());
  CHECK(part.serialize());
}

TEST_CASE("an optimised asset is optimised again only once it is edited") {
  Model model;
  OutputSlot* x = *model.add_input("x", {DataType::float32, {1}});
  REQUIRE(model.add_output("y", (*model.add_layer("Relu", "relu", {x}))->output()));
  REQUIRE(optimize(model));
  model = *Model::load_memory(*model.serialize());
  CHECK(ModelAccess::notes(model.clone()).optimizer == optimizer_version);
  REQUIRE(
      model.insert(**model.add_layer("Identity", "same", {}), model.find_layer("relu")->input(0)));
  CHECK(Context().compile(model)->model().find_layer("same") == nullptr);
}

TEST_CASE("saving replaces a file whole, or not at all") {
  const test::TemporaryFolder folder;
  const std::string path = folder.path("mod\xc3\xa8le.hunch");
  check_error(Model::load(path), path);
  check_error(Model::load(folder.path("")), "folder");
  check_error(Model().save(folder.path("none/a.hunch")), "none/a.hunch");
  Model model = everything();
  REQUIRE(model.save(path));
  const Model mapped = *Model::load(path, {.in_place = true});

  (*model.add_input("other", {}))->layer().set_name("x");
  check_error(model.save(path), "Input 'x': its name is already taken");
  CHECK(Model::load(path)->name() == "all");
  REQUIRE(Model().save(path));
  CHECK(Model::load(path)->layers().empty());
  CHECK(mapped.find_layer("w")->constant()->as<float>()[2] == 3);
}

TEST_CASE("subgraphs nest as deep as the limit allows") {
  Model model;
  for (int depth = 1; depth <= 65; ++depth) {
    REQUIRE(model.serialize());
    const Subgraph inner = std::make_shared<const Model>(std::exchange(model, Model()));
    (*model.add_layer("Loop", "", {}))->set_attribute("body", inner);
  }
  const std::vector<std::byte> bytes = *model.serialize();
  check_error(Model::load_memory(bytes), "nested 65 deep");
  CHECK(Model::load_memory(bytes, {.limits = {.subgraph_depth = 65}}));
}

}  // namespace
}  // namespace hunch
