// All that is known of the selected layer, and of the whole model.
#pragma once

#include "editor/document/document.h"

namespace hunch::editor {

void draw_layer_inspector(Document& document);
void draw_model_inspector(Document& document);

}  // namespace hunch::editor
