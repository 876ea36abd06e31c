#include <asset_generated.h>
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "asset/format.h"
#include "asset/identify.h"
#include "support/temporary_folder.h"
#include "tensor/aligned_memory.h"

namespace hunch {
namespace {

using Bytes = std::vector<std::byte>;

const TensorDescriptor image = TensorDescriptor(DataType::int8, {"batch", 2, Dimension()})
                                   .set_layout(Layout::nhwc)
                                   .set_target(Target::gpu)
                                   .set_quantization({{0.5F, 2}, {-1, 3}, 0});

Tensor weights() {
  const float values[] = {1, 2, 3};
  return *Tensor::copy_of({values, {3}});
}

// Uses every field of the schema.
Model everything() {
  Model inner;
  REQUIRE(inner.add_output("out", inner.add_constant("twin", weights())));
  Model model;
  model.set_name("all");
  REQUIRE(model.remove((*model.add_input("gone", {}))->layer()));
  OutputSlot* x = *model.add_input("x", image);
  Layer& layer =
      **model.add_layer("Custom", "custom", {x, nullptr, &model.add_constant("w", weights())}, 2);
  layer.set_attribute("integer", int64_t{-7})
      .set_attribute("real", -0.0F)
      .set_attribute("text", std::string("a\0b", 3))
      .set_attribute("integers", std::vector<int64_t>{1, INT64_MIN})
      .set_attribute("reals", std::vector<float>{0.25F})
      .set_attribute("texts", std::vector<std::string>{"", "b"})
      .set_attribute("mask", *Tensor::zeros(DataType::boolean, {2}))
      .set_attribute("empty", *Tensor::zeros(DataType::float16, {0, 2}))
      .set_attribute("body", std::make_shared<const Model>(std::move(inner)));
  layer.set_flags(LayerFlags::preserve);
  layer.absorb(x->layer());
  layer.output(1).set_name("second");
  layer.output(1).set_descriptor({DataType::float32, {}});
  layer.input(2).override_descriptor(TensorDescriptor());
  REQUIRE(model.add_output("y", layer.output(1)));
  return model;
}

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
  CHECK(loaded.inputs()[0].descriptor == image);
  CHECK(loaded.inputs()[0].id == BindingId{1});
  CHECK(loaded.outputs()[0].descriptor == TensorDescriptor(DataType::float32, {}));
  Layer& layer = *loaded.find_layer("custom");
  CHECK(layer.has_flag(LayerFlags::preserve));
  CHECK(layer.absorbed()[0] == "x");
  CHECK(layer.input(2).has_override());
  CHECK(std::signbit(*layer.attribute<float>("real")));
  CHECK(*loaded.add_output("z", layer.output()) == BindingId{3});

  const Tensor& stored = *loaded.find_layer("w")->constant();
  CHECK(stored.as<float>()[2] == 3);
  CHECK(is_aligned(stored.view().data, 64));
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

TEST_CASE("subgraphs nest 64 deep and no deeper") {
  Model model;
  for (int depth = 1; depth <= max_subgraph_depth + 1; ++depth) {
    REQUIRE(model.serialize());
    const Subgraph inner = std::make_shared<const Model>(std::exchange(model, Model()));
    (*model.add_layer("Loop", "", {}))->set_attribute("body", inner);
  }
  check_error(model.serialize(), "nested more than 64 deep");
}

TEST_CASE("foreign files are named") {
  const auto bytes = [](std::string_view content) { return std::as_bytes(std::span(content)); };
  check_error(Model::load_memory(bytes("version https://git-lfs")), "git lfs pull");
  check_error(Model::load_memory(bytes("\n<!DOCTYPE HTML>")), "HTML");
  check_error(Model::load_memory(bytes("PK\x03\x04")), "zip");
  check_error(Model::load_memory(bytes({"@\0\0\0\0\0\0\0{\"a", 11})), "safetensors");
  CHECK(describe_foreign_file(bytes("\x08\x07\x12\x07pytorch")).empty());
  CHECK(is_asset(bytes("....HNCH")));
}

}  // namespace
}  // namespace hunch
