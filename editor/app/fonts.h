// A readable font, from among those that systems have.
#pragma once

namespace hunch::editor {

/// Replaces the fonts of the current ImGui context. With none on the system, it has ImGui's own.
void load_fonts(float pixels);

}  // namespace hunch::editor
