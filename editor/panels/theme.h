// The editor's colours and measures.
#pragma once

#include "editor/panels/imgui_compat.h"

namespace hunch::editor::theme {

constexpr ImU32 rgb(uint32_t hex, uint32_t alpha = 255) {
  return IM_COL32(hex >> 16U, (hex >> 8U) & 255U, hex & 255U, alpha);
}

constexpr ImU32 with_alpha(ImU32 color, uint32_t alpha) {
  return (color & ~IM_COL32_A_MASK) | (alpha << IM_COL32_A_SHIFT);
}

inline constexpr ImU32 canvas = rgb(0x14161b);   // behind graphs, charts and pictures
inline constexpr ImU32 surface = rgb(0x1c1f26);  // a pane
inline constexpr ImU32 raised = rgb(0x292d38);   // a field, a button, a node
inline constexpr ImU32 hovered = rgb(0x363c4a);
inline constexpr ImU32 border = rgb(0x343946);
inline constexpr ImU32 line = rgb(0x667089);  // edges and axes
inline constexpr ImU32 text = rgb(0xe4e7ee);
inline constexpr ImU32 dim_text = rgb(0x98a1b5);
inline constexpr ImU32 accent = rgb(0x5aa2ff);  // the selection
inline constexpr ImU32 accent_fill = rgb(0x2b5fa8);
inline constexpr ImU32 bright_fill = rgb(0x3873c6);
inline constexpr ImU32 good = rgb(0x62c98d);
inline constexpr ImU32 warning = rgb(0xf2b450);
inline constexpr ImU32 error = rgb(0xff7078);

/// For things that only need telling apart. `text` is readable on each.
inline constexpr ImU32 categories[] = {rgb(0x3565a8), rgb(0x2b7a62), rgb(0x96602b), rgb(0x7453a8),
                                       rgb(0xa04a5e), rgb(0x2a7488), rgb(0x687430), rgb(0x8f4c8e),
                                       rgb(0x4f5ab0), rgb(0x565f73)};

/// The size of text that measures are written for.
inline constexpr float base_font_size = 16;

/// A measure for text of `base_font_size`, at the size that the text has now.
inline float scaled(float measure) { return measure * ImGui::GetFontSize() / base_font_size; }

/// Replaces the style of the current ImGui context, with measures multiplied by `scale`.
void apply_style(float scale);

}  // namespace hunch::editor::theme
