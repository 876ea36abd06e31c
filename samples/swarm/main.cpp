// A thousand fish chase the cursor around rocks. One small network steers them all, in one batch.
#include <algorithm>
#include <cstdio>

#include "common/window.h"
#include "hunch/batcher.h"
#include "policy_hunch.h"
#include "pond.h"

namespace {

constexpr int fish_count = 1000;

// Each fish is an agent, with a random stream of its own for the policy's noise.
hunch::Batcher make_batcher() {
  const hunch::Model policy = check(hunch::Model::load_memory(policy_hunch()));
  hunch::Batcher batcher = check(hunch::Context().make_batcher(policy, {.capacity = fish_count}));
  for (hunch::AgentId id = 0; id < fish_count; ++id) check(batcher.add_agent(id));
  return batcher;
}

// Returns the seconds that the network took.
double steer(Pond& pond, hunch::Batcher& batcher, float seconds) {
  for (hunch::AgentId id = 0; id < fish_count; ++id) {
    const Senses senses = pond.sense(pond.fish[id]);
    check(batcher.submit(id, "senses", {senses.data(), {std::ssize(senses)}}));
  }
  const double start = glfwGetTime();
  check(batcher.run());
  const double taken = glfwGetTime() - start;
  for (hunch::AgentId id = 0; id < fish_count; ++id) {
    const std::span<const float> action = check(batcher.output(id, "action")).as<float>();
    pond.swim(pond.fish[id], action[0], action[1], seconds);
  }
  return taken;
}

}  // namespace

int main() {
  Window window("Swarm");
  Pond pond(fish_count);
  hunch::Batcher batcher = make_batcher();
  bool learnt = true;
  float age = 0;  // seconds since the fish were scattered
  double network_time = 0;

  while (window.next_frame()) {
    const ImGuiIO& io = ImGui::GetIO();
    if (ImGui::IsMousePosValid()) pond.lure = Pond::from_screen(io.MousePos.x, io.MousePos.y);
    if (Window::typed('r')) learnt = !learnt;
    if (Window::typed(' ')) {
      pond.scatter();
      age = 0;
    }

    const float seconds = std::min(io.DeltaTime, 1.0f / 20);
    if (learnt) {
      network_time += (steer(pond, batcher, seconds) - network_time) / 20;
    } else {
      for (Fish& fish : pond.fish) pond.swim(fish, random_signed(), random_signed(), seconds);
    }
    pond.draw();

    Window::begin_panel();
    ImGui::Checkbox("Learnt policy (R)", &learnt);
    if (learnt) ImGui::Text("%d agents in %.2f ms", fish_count, 1000 * network_time);
    ImGui::TextDisabled("Space scatters them");
    ImGui::End();

    if (age == 0 || static_cast<int>(age + seconds) > static_cast<int>(age)) {
      char title[100];
      std::snprintf(title, sizeof title, "Swarm: %s policy, %d s, mean distance %.2f",
                    learnt ? "learnt" : "random", static_cast<int>(age + seconds),
                    pond.mean_distance());
      window.set_title(title);
    }
    age += seconds;
  }
}
