// The panels as a game uses them.
#include <doctest/doctest.h>

#include "base/text.h"
#include "editor/panels/widgets.h"
#include "editor_graph/headless.h"
#include "hunch/context.h"
#include "hunch/editor_panels.h"
#include "hunch/import.h"
#include "models.h"
#include "support/awkward_names.h"

namespace hunch::test {
namespace {

using Panel = EditorPanels::Panel;

struct Game {
  Game() {
    editor::ui::observer() = [this](std::string_view name, const editor::ui::Rect&,
                                    std::string_view text) { shown.emplace(name, text); };
  }
  Game(const Game&) = delete;
  Game& operator=(const Game&) = delete;
  ~Game() { editor::ui::observer() = {}; }

  void load(const std::string& model, const Tensor& input, const WorkerOptions& options = {}) {
    worker = unwrap(Context().make_worker(unwrap(import_model_memory(bytes_of(model))), options));
    unwrap(worker->set_input(worker->inputs()[0].id, input));
  }

  /// The run is cut into frames, and the next is under way whenever the panels are drawn.
  void frame(Panel panel, bool to_clipboard = false) {
    if (!worker->idle()) unwrap(worker->step({}));
    if (worker->idle()) unwrap(worker->schedule());
    shown.clear();
    ImGui::NewFrame();
    ImGui::SetNextWindowSize({900, 500});
    ImGui::Begin("game");
    if (to_clipboard) ImGui::LogToClipboard();
    panels.draw(*worker, panel);
    ImGui::LogFinish();
    ImGui::End();
    ImGui::Render();
  }

  bool comes_to_show(Panel panel, const std::string& name, const std::string& text) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (std::chrono::steady_clock::now() < end) {
      frame(panel);
      if (shown.contains(name) && (text.empty() || shown[name] == text)) return true;
      std::this_thread::yield();
    }
    return false;
  }

  HeadlessGraph imgui{{1000, 600}};
  EditorPanels panels;
  std::optional<Worker> worker;
  std::map<std::string, std::string> shown;
};

TEST_CASE("a game's panels follow its worker's inputs, and then another worker") {
  Game game;
  game.load(root_model(0), floats({1, 4}, {1, 4, 9, 16}));
  CHECK(game.comes_to_show(Panel::tensor, "cell [0, 3]", "8"));
  game.worker->cancel();
  unwrap(game.worker->set_input("x", floats({1, 4}, {1, 4, 9, 25})));
  CHECK(game.comes_to_show(Panel::tensor, "cell [0, 3]", "10"));
  CHECK(floats_of(unwrap(game.worker->output("y"))) == std::vector<float>{2, 4, 6, 10});

  game.load(dense_model(), unwrap(Tensor::zeros(DataType::float32, {256, 64})),
            {.trace_slices = 100});
  CHECK(game.comes_to_show(Panel::inspector, "Layers", "3"));
  CHECK(game.comes_to_show(Panel::timings, "step 0", ""));
  CHECK(game.comes_to_show(Panel::timeline, "slice", ""));
  CHECK(game.comes_to_show(Panel::frames, "frames summary", ""));
  CHECK(game.comes_to_show(Panel::memory, "memory", ""));
  // With no textures, the picture is of rectangles that 16-bit indices can count.
  CHECK(game.comes_to_show(Panel::tensor, "tensor picture", ""));
  CHECK(ImGui::GetDrawData()->TotalVtxCount < 65536);
}

TEST_CASE("the panels show names as text") {
  Game game;
  game.load(awkward_model(), floats({1, 2}, {1, -2}), {.trace_slices = 100});
  for (const auto& [panel, part] :
       {std::pair(Panel::inspector, "Layers"), {Panel::timings, "step 0"}}) {
    REQUIRE(game.comes_to_show(panel, part, ""));
    game.frame(panel, true);
    const std::string drawn = ImGui::GetClipboardText();
    CHECK(drawn == printable_lines(drawn));
    CHECK(drawn.size() < 20000);
    for (const char* name : {"100%s%n##id", R"(nul\x00inside)"}) {
      CHECK_MESSAGE(drawn.find(name) != std::string::npos, name, " is not in ", drawn);
    }
  }
}

}  // namespace
}  // namespace hunch::test
