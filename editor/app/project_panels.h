// The panels that need files or the importer, and so are not among those for games.
#pragma once

#include "editor/app/file_browser.h"
#include "editor/app/project.h"

namespace hunch::editor {

inline const std::vector<std::string> model_extensions = {".onnx", ".tflite", ".hunch"};

void draw_inputs_panel(Project& project, FileBrowser& browser);

void draw_import_panel(Project& project, FileBrowser& browser);
/// Asks where, and saves.
void save_asset(Project& project, FileBrowser& browser);

class ComparePanel {
 public:
  /// Returns whether the user started a comparison.
  bool draw(Project& project, FileBrowser& browser);

 private:
  enum class Against { reference, cpu, opencl, float16_weights, int8_weights, file };

  void start(Project& project, FileBrowser& browser) const;
  void draw_rows(Document& document, const Comparison& comparison);

  Against against_ = Against::reference;
  double tolerance_ = 1e-3;
  const Layer* selected_ = nullptr;
};

}  // namespace hunch::editor
