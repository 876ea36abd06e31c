// A drone collects four coins. The policy that train.py exported decides its thrust in each frame.
#include <cmath>
#include <cstdio>
#include <hunch/hunch.hpp>

using hunch::or_exit;

struct Vector {
  float x = 0, y = 0;
};

int main() {
  const hunch::Context context;
  const hunch::Model model = or_exit(hunch::Model::load("policy.hunch"));
  hunch::Worker worker = or_exit(context.make_worker(model));
  or_exit(worker.prepare());  // plans and allocates now, so that no frame does

  constexpr float time_step = 1.0f / 60, thrust = 4, reach = 0.15f;
  const Vector coins[] = {{2, 1}, {-1, 2}, {-2, -1}, {0, 0}};
  Vector position, velocity;
  int collected = 0;

  for (int frame = 1; frame <= 1000 && collected < 4; ++frame) {
    const Vector coin = coins[collected];
    const float obs[] = {coin.x - position.x, coin.y - position.y, velocity.x, velocity.y};
    or_exit(worker.set_input("obs", {obs, {1, 4}}));
    or_exit(worker.run());
    const std::span<const float> action = or_exit(worker.output("action")).as<float>();

    velocity.x += thrust * time_step * action[0];
    velocity.y += thrust * time_step * action[1];
    position.x += time_step * velocity.x;
    position.y += time_step * velocity.y;
    if (std::hypot(coin.x - position.x, coin.y - position.y) < reach) {
      std::printf("Coin %d in frame %d\n", ++collected, frame);
    }
  }
  return collected == 4 ? 0 : 1;
}
