#include "compare.h"

namespace hunch::test {

TEST_CASE("rotate: halves and neighbours at every tail, with a part that stays") {
  for (const int interleaved : {0, 1}) {
    Net net;
    for (const int64_t pairs : vector_edges) {
      const Slot cos = net.input(net.noise({2, 3, pairs}));
      const Slot sin = net.input(net.noise({2, 3, pairs}));
      const Slot x = net.input(net.noise({2, 2, 3, 2 * pairs + 2}));
      const Slot strided = net.transpose(net.input(net.noise({2, 2, 2 * pairs, 3})), {0, 1, 3, 2});
      net.output(net.add("RotaryEmbedding", {x, cos, sin},
                         {{"interleaved", interleaved}, {"rotary_embedding_dim", 2 * pairs}}));
      net.output(net.add("RotaryEmbedding", {strided, cos, sin}, {{"interleaved", interleaved}}));
    }
    compare(net, {"rotate", {}, "map"});
  }
}

}  // namespace hunch::test
