// Every operator against LiteRT's interpreter.
#include "tflite/operators.h"

#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "fixtures.h"
#include "hunch/context.h"
#include "platform/file.h"
#include "support/opencl.h"
#include "tflite/file.h"
#include "tools/io/cases.h"
#include "tools/io/elements.h"

namespace hunch::test {
namespace {

std::optional<std::string> fixture_difference(const Fixture& fixture, const TensorView& found,
                                              const TensorView& expected) {
  if (is_floating_point(expected.type)) return io::find_difference(found, expected, fixture.error);
  if (fixture.steps == 0 || found.type != expected.type || found.shape != expected.shape) {
    return io::find_difference(found, expected);
  }
  for (int64_t i = 0; i < expected.shape.count(); ++i) {
    if (std::abs(io::get_element(found, i) - io::get_element(expected, i)) > fixture.steps) {
      return text("element {} is {}, not {}", i, io::get_element(found, i),
                  io::get_element(expected, i));
    }
  }
  return std::nullopt;
}

void run_fixture(const Fixture& fixture, const Context& context, Backend backend, bool via_asset) {
  Model model = unwrap(import_model_memory(fixture.file));
  if (via_asset) {
    unwrap(optimize(model));
    model = unwrap(Model::load_memory(unwrap(model.serialize())));
  }
  Worker worker = unwrap(context.make_worker(model, {.backend = backend}));
  const size_t states = model.feed_backs().size();
  int number = 0;
  for (const FixtureRun& run : fixture.runs) {
    if (worker.inputs().size() != run.inputs.size() + states ||
        worker.outputs().size() != run.outputs.size() + states) {
      fail(ErrorCode::invalid_model, "the model has other inputs or outputs than the file");
    }
    for (size_t i = 0; i < run.inputs.size(); ++i) {
      unwrap(worker.set_input(worker.inputs()[i].id, run.inputs[i]));
    }
    unwrap(worker.run());
    for (size_t i = 0; i < run.outputs.size(); ++i) {
      const TensorView found = unwrap(worker.output(worker.outputs()[i].id));
      if (const auto difference = fixture_difference(fixture, found, run.outputs[i])) {
        fail(ErrorCode::invalid_model, "run {}, output {}: {}", number, i, *difference);
      }
    }
    ++number;
  }
}

void check_fixtures(Backend backend, bool via_asset, const Context& context = Context()) {
  for (const Fixture& fixture : tflite_fixtures()) {
    if (fixture.runs.empty()) continue;
    const Status status = guarded([&] { run_fixture(fixture, context, backend, via_asset); });
    CHECK(std::string(status ? "" : text("{}: {}", fixture.name, status.error().message)) == "");
  }
}

TEST_CASE("the fixtures agree with LiteRT on reference") {
  check_fixtures(Backend::reference, false);
}

TEST_CASE("the fixtures agree with LiteRT on cpu") { check_fixtures(Backend::cpu, false); }

TEST_CASE("the fixtures agree with LiteRT through an asset") { check_fixtures(Backend::cpu, true); }

// Only on request, since it builds some hundred OpenCL programs.
TEST_CASE("the fixtures agree with LiteRT on opencl" * doctest::skip()) {
  check_fixtures(Backend::opencl, false, opencl_context());
}

TEST_CASE("every supported operator has a fixture, and is in the manual") {
  std::set<std::string, std::less<>> used;
  for (const Fixture& fixture : tflite_fixtures()) {
    if (fixture.runs.empty()) continue;
    tflite::File file(fixture.file, {});
    for (const auto* source : *file.subgraph(0).operators()) {
      used.insert(file.name_of(*source).name);
    }
  }
  const SharedBytes page = read_file("docs/tflite.md");
  const std::string_view manual(reinterpret_cast<const char*>(page.bytes.data()),
                                page.bytes.size());
  for (const tflite::OperatorRow& row : tflite::operator_rows()) {
    INFO(std::string(row.name));
    CHECK(used.contains(row.name));
    CHECK(manual.find(text("`{}`", row.name)) != std::string_view::npos);
  }
  CHECK(manual.find(text("{} operators", tflite::operator_rows().size())) !=
        std::string_view::npos);
}

}  // namespace
}  // namespace hunch::test
