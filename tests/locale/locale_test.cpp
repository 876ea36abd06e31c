// The game has set a locale, and nothing that Hunch reads or writes changes.
#include <clocale>
#include <locale>

#include "base/failure.h"
#include "hunch/import.h"
#include "hunch/import_settings.h"
#include "support/onnx_writer.h"
#include "support/opencl.h"
#include "support/test_data.h"

namespace hunch::test {
namespace {

/// Runs `body` with each locale that is there set for C and C++ alike.
template <class Body>
void in_other_locales(Body body) {
  int found = 0;
  for (const char* name : {"de_DE.UTF-8", "ps_AF.UTF-8", "German"}) {
    if (std::setlocale(LC_ALL, name) == nullptr) continue;
    // MinGW's C++ library knows no locale by name.
    (void)guarded([&] { std::locale::global(std::locale(name)); });
    CAPTURE(name);
    body();
    CHECK(std::localeconv()->decimal_point != std::string("."));
    ++found;
  }
  std::locale::global(std::locale::classic());
  can_test(found > 0, "there is no other locale; Debian's package 'locales' has their sources");
}

std::string leaky_model() {
  return encode({.graph = {.inputs = {{"x", {DataType::float32, {1, 3, 1, "width"}}}},
                           .nodes = {{"LeakyRelu", {"x"}, {"y"}, {{"alpha", 1234.5F}}, "leak"}},
                           .outputs = {{"y"}}}});
}

TEST_CASE("settings, assets and descriptions are the same in any locale") {
  const auto everything = [] {
    const ImportSettings settings = unwrap(ImportSettings::from_json(R"({
        "dimensions": {"width": 12000},
        "inputs": {"x": {"texture": {"mean": [0.485, 1234.5, 1.5e-3]}}}})"));
    CHECK(settings.inputs.at("x").texture.value().mean ==
          std::array{0.485F, 1234.5F, 1.5e-3F, 0.0F});
    const Model source = unwrap(import_model_memory(bytes_of(leaky_model())));
    const Model model = unwrap(apply_settings(source, settings));
    return unwrap(settings.to_json()) + source.find_layer("leak")->to_string() +
           to_string(model.inputs()[0].descriptor) +
           std::string(as_text(unwrap(model.serialize())));
  };
  const std::string plain = everything();
  in_other_locales([&] { CHECK((everything() == plain)); });
}

void check_run_and_trace(const Context& context, Backend backend) {
  const Model model = unwrap(import_model_memory(bytes_of(leaky_model())));
  Worker worker = unwrap(context.make_worker(model, {.backend = backend, .trace_slices = 16}));
  worker.set_profiling(true);
  const std::array x{-1.0F, -2.0F, 0.5F};
  unwrap(worker.set_input("x", {x.data(), {1, 3, 1, 1}}));
  unwrap(worker.run());
  CHECK(unwrap(worker.output("y")).as<float>()[1] == -2469);
  const std::string trace = unwrap(worker.trace());
  CHECK(trace.at(trace.find_first_not_of("0123456789", trace.find("\"dur\":") + 6)) == '.');
}

TEST_CASE("traces have plain numbers in any locale") {
  in_other_locales([] { check_run_and_trace(Context(), Backend::cpu); });
}

TEST_CASE("OpenCL source has plain numbers in any locale" * doctest::test_suite("opencl") *
          doctest::skip()) {
  in_other_locales([] { check_run_and_trace(opencl_context(), Backend::opencl); });
}

}  // namespace
}  // namespace hunch::test
