#include "compare.h"

namespace hunch::test {

TEST_CASE("random: the reference's samples, for rows of any length") {
  for (const char* type : {"RandomUniform", "RandomNormal"}) {
    Net net;
    for (const int64_t columns : vector_edges) {
      net.output(net.add(type, {}, {{"shape", Ints{700 / columns, columns}}}));
    }
    net.output(net.add(type, {}, {{"shape", Ints{}}}));
    net.output(net.add(type, {}, {{"shape", Ints{2, 3, 1001}}}));
    const Slot pitched = net.add(type, {}, {{"shape", Ints{90, 7}}});
    net.output(net.add("Concat", {net.input(net.noise({90, 2})), pitched}, {{"axis", 1}}));
    const bool uniform = std::string_view(type) == "RandomUniform";
    compare(net, {"random", {uniform ? 0 : 5e-7}});
  }
}

}  // namespace hunch::test
