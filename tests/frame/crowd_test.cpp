// Batchers on real models.
#include "fixtures.h"
#include "support/agents.h"
#include "support/test_data.h"
#include "tools/io/cases.h"
#include "tools/io/files.h"

namespace hunch::test {
namespace {

Model real_model(const char* name) {
  return unwrap(import_model(io::open_case(io::join_path(HUNCH_MODELS, name)).model));
}

TEST_SUITE("models" * doctest::skip()) {
  TEST_CASE("real policies run as one batch, in no more steps than a worker's batch takes") {
    if (!has_test_data(HUNCH_MODELS)) return;
    for (const char* name : {"godot_rl_robot_fps", "mlagents_soccer_twos", "mlagents_hallway_lstm",
                             "mlagents_sorter_attention", "mlagents_visual_food"}) {
      INFO(std::string(name));
      const Model model = real_model(name);
      constexpr int count = 64;
      Batcher batcher = unwrap(Context().make_batcher(model, {.capacity = count}));
      Worker worker = unwrap(Context().make_worker(model));
      for (AgentId agent = 0; agent < count; ++agent) unwrap(batcher.add_agent(agent));
      for (const Port& port : worker.inputs()) {
        Ints extents = {1};
        for (const Dimension& extent : std::span(port.descriptor.shape()).subspan(1)) {
          extents.push_back(extent.extent);
        }
        const Tensor own = noise(Shape(extents), 1);
        for (AgentId agent = 0; agent < count; ++agent) unwrap(batcher.submit(agent, port.id, own));
        extents[0] = count;
        unwrap(worker.set_input(port.id, noise(Shape(extents), 1)));
      }
      unwrap(batcher.run());
      unwrap(worker.run());
      INFO(kernels_of(batcher.worker()), " against ", kernels_of(worker));
      CHECK(batcher.worker().stats().runs == 1);
      CHECK(batcher.worker().profile().size() <= worker.profile().size());
    }
  }

  TEST_CASE("real detectors and streams run as one batch, and give what they give alone") {
    if (!has_test_data(HUNCH_MODELS)) return;
    const auto check = [](const char* name, const std::map<std::string, Shape>& shapes,
                          const Inputs& shared = {}) {
      INFO(std::string(name));
      std::vector<Inputs> agents(3);
      for (uint64_t seed = 0; Inputs & inputs : agents) {
        for (const auto& [input, shape] : shapes) inputs[input] = noise(shape, ++seed);
      }
      const CrowdReport report = run_crowd(real_model(name), agents, Backend::cpu, 1e-5, shared);
      CHECK(report.turns == "");
      CHECK(report.late_plans == 0);
    };
    check("yunet_dynamic", {{"input", {1, 3, 64, 96}}});
    check("yunet_int8", {{"input", {1, 3, 64, 96}}});
    check("espcn_x3", {{"input", {1, 1, 224, 224}}});
    check("silero_vad", {{"input", {1, 576}}, {"state", {2, 1, 128}}},
          {{"sr", longs({}, {16000})}});
  }
}

}  // namespace
}  // namespace hunch::test
