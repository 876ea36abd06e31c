#include "ir/dim.h"

#include <doctest/doctest.h>

#include "base/failure.h"
#include "ir/value.h"

namespace hunch {
namespace {

using Ints = std::vector<int64_t>;

bool holds(DimTape& tape, const Ints& symbols) { return tape.replay(symbols); }

Value dense(const Dims& shape) {
  return {nullptr, 0, DataType::float32, shape, dense_strides(shape)};
}

std::string layout(const Value& value) {
  return text("{} by {} from {}", to_string(value.shape), to_string(value.strides),
              value.offset.planned());
}

}  // namespace

TEST_CASE("division of Dims rounds down, and ceil_div up") {
  CHECK((Dim(-7) / 2).planned() == -4);
  CHECK((Dim(7) / -2).planned() == -4);
  CHECK((Dim(-7) % 2).planned() == 1);
  CHECK(ceil_div(7, 2).planned() == 4);
  CHECK(ceil_div(-7, 2).planned() == -3);
  CHECK(ceil_div(8, 2).planned() == 4);
}

TEST_CASE("overflow and division by zero are errors when planning, and end a plan's range") {
  CHECK_THROWS_AS(Dim(INT64_MAX) + 1, Failure);
  CHECK_THROWS_AS(Dim(INT64_MIN) - 1, Failure);
  CHECK_THROWS_AS(Dim(int64_t{1} << 32) * (int64_t{1} << 31), Failure);
  CHECK_THROWS_AS(Dim(INT64_MIN) / -1, Failure);
  CHECK_THROWS_AS(Dim(1) / 0, Failure);

  DimTape tape;
  const Dim n = tape.add_symbol(4);
  CHECK((Dim(64) / (n * n)).planned() == 4);
  CHECK(holds(tape, {2}));
  CHECK(!holds(tape, {0}));
  CHECK(!holds(tape, {int64_t{1} << 32}));
}

TEST_CASE("replaying a tape gives each Dim's new value") {
  DimTape tape;
  const Dim n = tape.add_symbol(10);
  const Dim m = tape.add_symbol(3);
  const Dim result = max(ceil_div(n - 1, 2) * m, min(n, 4));
  CHECK(result.planned() == 15);
  REQUIRE(holds(tape, {6, 2}));
  CHECK(tape.value(result.entry()) == 6);
  REQUIRE(holds(tape, {1, 0}));
  CHECK(tape.value(result.entry()) == 1);
}

TEST_CASE("identities keep Dims static or recognisable") {
  DimTape tape;
  const Dim n = tape.add_symbol(10);
  CHECK((n * 0).is(0));
  CHECK((n * 2 - 2 * n).is(0));
  CHECK(((n + 0) * 1 / 1).entry() == n.entry());
  CHECK(!n.is(10));
}

TEST_CASE("a comparison guards its outcome, and pinning guards the value") {
  DimTape tape;
  const Dim n = tape.add_symbol(10);
  const Dim m = tape.add_symbol(3);
  CHECK(bool(n > 4));
  CHECK(bool(n != 7));
  CHECK(m.pin() == 3);
  CHECK(holds(tape, {5, 3}));
  CHECK(!holds(tape, {4, 3}));
  CHECK(!holds(tape, {7, 3}));
  CHECK(!holds(tape, {10, 2}));
  CHECK(holds(tape, {11, 3}));
}

TEST_CASE("`same` guards a likeness, and ignores a coincidence") {
  DimTape tape;
  const Dim n = tape.add_symbol(8);
  CHECK(!same(n, 8));
  CHECK(!same(n, 5));
  CHECK(!same(ceil_div(n, 2) * 2, n));
  CHECK(holds(tape, {5}));

  DimTape even;
  const Dim a = even.add_symbol(8);
  const Dim b = even.add_symbol(8);
  CHECK(bool(a % 2 == 0));
  CHECK(same(a / 2 * 2, a));
  CHECK(same(a, b));
  CHECK(holds(even, {6, 6}));
  CHECK(!holds(even, {6, 4}));
}

TEST_CASE("views change only strides and offsets") {
  const Value x = dense({2, 3, 4});
  CHECK(layout(transpose(x, {2, 0, 1})) == "[4, 2, 3] by [1, 12, 4] from 0");
  CHECK(layout(slice(x, 2, 3, 2, -2)) == "[2, 3, 2] by [12, 4, -2] from 3");
  CHECK(layout(pick(x, 1, 2)) == "[2, 4] by [12, 1] from 8");
  CHECK(layout(split_axis(x, 2, {2, 2})) == "[2, 3, 2, 2] by [12, 4, 2, 1] from 0");
  CHECK(layout(broadcast_to(dense({3, 1}), {2, 3, 4})) == "[2, 3, 4] by [0, 1, 0] from 0");
  CHECK(memory_order(transpose(x, {2, 0, 1})) == std::vector{1, 2, 0});
}

TEST_CASE("a view cannot reach outside its tensor") {
  const Value x = dense({2, 3});
  CHECK_THROWS_AS(slice(x, 1, 2, 2), Failure);
  CHECK_THROWS_AS(slice(x, 1, 1, 3, -1), Failure);
  CHECK_THROWS_AS(transpose(x, {0, 0}), Failure);
  CHECK_THROWS_AS(broadcast_to(x, {2, 4}), Failure);
  CHECK_THROWS_AS(try_reshape(x, {7}), Failure);
  CHECK(slice(x, 1, 9, 0).count().is(0));

  DimTape tape;
  CHECK(layout(pick(dense({tape.add_symbol(5)}), 0, 2)) == "[] by [] from 2");
  CHECK(holds(tape, {3}));
  CHECK(!holds(tape, {2}));
}

TEST_CASE("a reshape is a view wherever strides can express it") {
  const Value image = transpose(dense({2, 4, 5, 6}), {0, 3, 1, 2});
  CHECK(layout(try_reshape(image, {2, 3, 2, 20}).value()) ==
        "[2, 3, 2, 20] by [120, 2, 1, 6] from 0");
  CHECK(!try_reshape(image, {2, 120}));
  CHECK(!try_reshape(slice(dense({4, 6}), 1, 0, 3), {12}));

  DimTape tape;
  const Dim n = tape.add_symbol(4);
  CHECK(try_reshape(dense({n, 3, 2}), {n * 3, 2}).has_value());
  // Its rows follow one another at the planned size only.
  CHECK(!try_reshape(slice(dense({2, 4}), 1, 0, n), {n * 2}));
  CHECK(holds(tape, {1}));
}

}  // namespace hunch
