// Runs the examples of docs/editing.md.
#include <cmath>

#include "editing/models.h"
#include "hunch/hunch.hpp"

static_assert(EXAMPLE_COUNT == 5, "every example needs a test");

namespace {

using hunch::or_exit;
using hunch::test::Numbers;

TEST_CASE("the manual's editing example") {
  const hunch::Model model = hunch::test::dense_relu();
#include "example_1.inc"
  CHECK(whole.inputs()[0].descriptor == hunch::test::floats_of({2, 3}));
  CHECK(hunch::test::results(whole, {hunch::test::two_rows()}) ==
        Numbers{4, 0, 10, 0, 4, -1, 10, -1});
}

TEST_CASE("the manual's checking example") {
  hunch::Model model = hunch::test::dense_relu();
  or_exit(model.add_layer("Neg", "loose", {nullptr}));
  std::vector<std::string> errors;
  std::vector<std::string> notes;
  int64_t parameters = 0;
#include "example_2.inc"
  CHECK(errors == std::vector<std::string>{"Neg 'loose': input 0 (X) is not connected"});
  CHECK(notes == std::vector<std::string>{"Neg 'loose': nothing reads it"});
  CHECK(parameters == 6);
}

TEST_CASE("the manual's functional example") {
  const hunch::Model model = hunch::test::dense_relu();
#include "example_3.inc"
  // (raw - mean) / 4 is {2, -1, -1}, so hidden is {1, 0}.
  const Numbers found = hunch::test::results(built, {hunch::test::floats({1, 3}, {9, -2, -1})});
  const double e = std::exp(1.0);
  const Numbers expected = {e / (e + 1), 1 / (e + 1), 9, -1, -0.5};
  REQUIRE(found.size() == expected.size());
  for (size_t i = 0; i < found.size(); ++i) CHECK(found[i] == doctest::Approx(expected[i]));
}

TEST_CASE("the manual's eager example") {
  const hunch::Context context;
#include "example_4.inc"
  CHECK(hunch::test::numbers(best.at(0)) == Numbers{9, 7});
  CHECK(hunch::test::numbers(best.at(1)) == Numbers{1, 3});
}

TEST_CASE("the manual's custom layer") {
  hunch::Model model = hunch::test::dense_relu();
  hunch::Context context;
#include "example_5.inc"
  CHECK(hunch::test::results(model, {hunch::test::two_rows()}, context) ==
        Numbers{4, 0, 10, 0, 103, 109});
}

}  // namespace
