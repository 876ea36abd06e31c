#include "backends/gpu/command.h"

namespace hunch::gpu {

Step& add_command(Plan& plan, std::shared_ptr<const Command> command, std::string name,
                  double tile_ns) {
  plan.info.push_back({std::move(name)});
  Step& step =
      plan.steps.emplace_back(Step{nullptr, command.get(), 1, static_cast<float>(tile_ns)});
  plan.owned.push_back(std::move(command));
  return step;
}

}  // namespace hunch::gpu
