// Draws a ring, and asks a network which rune that is.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <hunch/hunch.hpp>

using namespace std::chrono_literals;

// Nothing throws: a call that can fail returns a Result, with a value or the error's cause.
template <class T>
static T check(hunch::Result<T> result) {
  if (!result) {
    std::puts(result.error().message.c_str());
    std::exit(1);
  }
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

int main() {
  float ink[32 * 32];
  for (int i = 0; i < 32 * 32; ++i) {
    const int x = i % 32 - 16, y = i / 32 - 16;
    ink[i] = x * x + y * y > 130 && x * x + y * y < 180 ? 1 : 0;
  }

  const hunch::Context context;
  const auto model = check(hunch::Model::load("runes.hunch"));
  auto worker = check(context.make_worker(model));
  check(worker.prepare());  // no frame allocates after this

  check(worker.set_input("ink", {ink, {1, 1, 32, 32}}));
  check(worker.schedule());
  while (check(worker.step(2ms)) == hunch::Progress::running) {
    // A game takes one step in each frame. It stops inside a layer if it must.
  }
  const auto odds = check(worker.output("spell")).as<float>();

  const auto best = static_cast<size_t>(std::ranges::max_element(odds) - odds.begin());
  std::printf("%s, %.0f%%\n", worker.outputs()[0].labels[best].c_str(), 100 * odds[best]);
}
