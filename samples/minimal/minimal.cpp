// Draws a ring, and asks a network which rune that is.
#include <algorithm>
#include <cstdio>
#include <hunch/hunch.hpp>

using namespace std::chrono_literals;

// Nothing throws: a call that can fail returns a Result, with a value or the error's cause. or_exit
// gives the value, or prints the cause and exits.
using hunch::or_exit;

int main() {
  float ink[32 * 32];
  for (int i = 0; i < 32 * 32; ++i) {
    const int x = i % 32 - 16, y = i / 32 - 16;
    ink[i] = x * x + y * y > 130 && x * x + y * y < 180 ? 1 : 0;
  }

  const hunch::Context context;
  const auto model = or_exit(hunch::Model::load("runes.hunch"));
  auto worker = or_exit(context.make_worker(model));
  or_exit(worker.prepare());  // no frame allocates after this

  or_exit(worker.set_input("ink", {ink, {1, 1, 32, 32}}));
  or_exit(worker.schedule());
  while (or_exit(worker.step(2ms)) == hunch::Progress::running) {
    // A game takes one step in each frame. It stops inside a layer if it must.
  }
  const auto odds = or_exit(worker.output("spell")).as<float>();

  const auto best = static_cast<size_t>(std::ranges::max_element(odds) - odds.begin());
  std::printf("%s, %.0f%%\n", worker.outputs()[0].labels[best].c_str(), 100 * odds[best]);
}
