#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

LayerCall scattered(const Shape& data, const Shape& updates, const char* reduction) {
  return layer("ScatterElements",
               {noise(data), whole_numbers(updates, -data[0], data[0] - 1), noise(updates)},
               {{"reduction", reduction}});
}

TEST_CASE("Gather copies runs or single elements") {
  check_kernels("gather", layer("Gather", {noise({5, 19}), whole_numbers({2, 3}, -5, 4)}));
  check_kernels("gather", layer("GatherElements", {noise({5, 7}), whole_numbers({9, 7}, -5, 4)}));
  check_rebinding("gather",
                  layer("Gather", {dynamic("x", {2, "m"}), dynamic("i", {"n"}, DataType::int64)}),
                  {{"n", {40, 2, 0}}, {"m", {11, 8, 3}}});
}

TEST_CASE("where a Scatter's indices repeat, its updates are taken in order") {
  for (const char* reduction : {"none", "add", "mul", "max", "min"}) {
    INFO(std::string(reduction));
    check_kernels("scatter lines", scattered({3, 5}, {7, 4}, reduction), 0);
    const bool replaces = std::string_view(reduction) == "none";
    check_kernels(replaces ? "scatter claims" : "scatter chunks",
                  scattered({9, 2}, {70, 2}, reduction), 0);
  }
  for (const auto& [reduction, kernel] :
       {std::pair{"none", "scatter claims"}, {"add", "scatter chunks"}}) {
    check_rebinding(
        kernel,
        layer("ScatterElements",
              {dynamic("x", {"m"}), dynamic("i", {"n"}, DataType::int64), dynamic("u", {"n"})},
              {{"reduction", reduction}}),
        {{"n", {70, 5, 0}}, {"m", {4, 2, 3}}});
  }
}

TEST_CASE("an index outside its axis fails the run, and names the layer") {
  // Cut to 32 bits, the last would be in range.
  for (const int64_t bad : {int64_t{5}, int64_t{-6}, int64_t{1} << 32}) {
    Ints indices(40, 1);
    indices[33] = bad;
    check_fault("an index is out of range",
                layer("Gather", {noise({5, 19}), longs({40}, indices)}));
    for (const char* reduction : {"none", "add"}) {
      for (const int64_t turns : {40, 2}) {
        const Shape shape{turns, 40 / turns};
        check_fault("an index is out of range",
                    layer("ScatterElements", {noise({5, 20}), longs(shape, indices), noise(shape)},
                          {{"reduction", reduction}}));
      }
    }
  }
}

}  // namespace
}  // namespace hunch::test
