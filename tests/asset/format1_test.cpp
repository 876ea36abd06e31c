// Files of format 1, which every later version must read. Never change or remake them: for a new
// field of the schema, add a file.
//
// agent.hunch computes next = memory x 2I + sum(eye, normalised), and action = next.
#include <doctest/doctest.h>
#include <flatbuffers/reflection_generated.h>

#include <filesystem>
#include <set>

#include "base/failure.h"
#include "format1_models.h"
#include "hunch/batcher.h"
#include "platform/file.h"
#include "platform/path.h"

namespace hunch::test {
namespace {

const std::string format1 = "tests/asset/format1/";

/// Crosses off the fields and union members that a buffer uses.
class UnusedFields {
 public:
  explicit UnusedFields(const reflection::Schema& schema) : schema_(schema) {
    for (const reflection::Object* object : *schema.objects()) {
      for (const reflection::Field* field : *object->fields())
        names.insert(name_of(*object, *field));
    }
    for (const reflection::Enum* choice : *schema.enums()) {
      for (const reflection::EnumVal* member : *choice->values()) {
        if (member->value() != 0) names.insert(member->name()->str());
      }
    }
  }

  void visit(const reflection::Object& object, const flatbuffers::Table& table) {
    using Tables = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::Table>>;
    for (const reflection::Field* field : *object.fields()) {
      if (!table.CheckField(field->offset())) continue;
      names.erase(name_of(object, *field));
      const reflection::Type* type = field->type();
      if (type->base_type() == reflection::Union) {
        // The number of the member is the field before.
        const auto number = table.GetField<uint8_t>(field->offset() - 2, 0);
        const auto* member = schema_.enums()->Get(index_of(*type))->values()->LookupByKey(number);
        names.erase(member->name()->str());
        type = member->union_type();
      }
      if (type->base_type() == reflection::Obj) {
        visit(*schema_.objects()->Get(index_of(*type)),
              *table.GetPointer<const flatbuffers::Table*>(field->offset()));
      } else if (type->element() == reflection::Obj) {
        for (const flatbuffers::Table* item : *table.GetPointer<const Tables*>(field->offset())) {
          visit(*schema_.objects()->Get(index_of(*type)), *item);
        }
      }
    }
  }

  std::set<std::string> names;

 private:
  static std::string name_of(const reflection::Object& object, const reflection::Field& field) {
    return object.name()->str() + '.' + field.name()->str();
  }
  static uint32_t index_of(const reflection::Type& type) {
    return static_cast<uint32_t>(type.index());
  }

  const reflection::Schema& schema_;
};

TEST_CASE("format 1: the committed assets load, and together use every field of the schema") {
  const SharedBytes compiled = read_file(HUNCH_BINARY_SCHEMA);
  const reflection::Schema& schema = *reflection::GetSchema(compiled.bytes.data());
  UnusedFields unused(schema);
  REQUIRE(unused.names.contains("hunch.schema.Texture.fill"));
  for (const auto& entry : std::filesystem::directory_iterator(format1)) {
    if (entry.path().extension() != ".hunch") continue;
    const SharedBytes file = read_file(to_utf8(entry.path()));
    unwrap(Model::load_memory(file.bytes));
    unused.visit(*schema.root_table(),
                 *flatbuffers::GetRoot<flatbuffers::Table>(file.bytes.data()));
  }
  CHECK(join(unused.names) == "");
}

TEST_CASE("format 1: an asset and a settings file mean what they did") {
  for (const char* name : {"everything.hunch", "short_forms.hunch"}) {
    CHECK(unwrap(unwrap(Model::load(format1 + name)).serialize()) ==
          unwrap(everything().serialize()));
  }
  CHECK(unwrap(ImportSettings::load_for(format1 + "agent.onnx")) == agent_settings());
}

TEST_CASE("format 1: an asset runs on from a saved state") {
  const Model model = unwrap(Model::load(format1 + "agent.hunch"));
  CHECK(model.outputs().at(1).labels == std::vector<std::string>{"left", "right"});
  // Two black pixels are normalised to 2 * (-1 / 1 - 2 / 2 - 3 / 4) = -5.5.
  const Tensor black = unwrap(Tensor::zeros(DataType::float32, {1, 1, 2, 3}));
  const auto near = [](const Result<TensorView>& action, double expected) {
    CHECK(unwrap(action).as<float>()[15] == doctest::Approx(expected).epsilon(1e-6));
  };
  Worker worker = unwrap(Context().make_worker(model));
  unwrap(worker.set_input("eye", black));
  unwrap(worker.run());
  near(worker.output("action"), 2 * 0.5 - 5.5);
  unwrap(worker.reset_state());
  unwrap(worker.restore_state(read_file(format1 + "worker.state").bytes));  // after one run
  unwrap(worker.run());
  near(worker.output("action"), 2 * -4.5 - 5.5);

  Batcher batcher = unwrap(Context().make_batcher(model, {.capacity = 2}));
  unwrap(batcher.restore_state(read_file(format1 + "batcher.state").bytes));  // likewise
  unwrap(batcher.submit(7, "eye", black));
  unwrap(batcher.run());
  near(batcher.output(7, "action"), 2 * -4.5 - 5.5);
}

}  // namespace
}  // namespace hunch::test
