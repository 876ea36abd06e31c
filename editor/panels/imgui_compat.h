// Dear ImGui, and all that differs between its versions 1.86 and 1.92. Include this, not imgui.h.
#pragma once

#include <imgui.h>
#if IMGUI_VERSION_NUM >= 18700
#include <imgui_internal.h>
#endif

#include <cfloat>
#include <cstdint>
#include <string_view>

namespace hunch::editor::compat {

/// Whether ImGui spreads quick clicks and key presses over frames itself, so that none is lost.
inline constexpr bool queues_input = IMGUI_VERSION_NUM >= 18700;
/// Whether ImGui rasterises fonts at the size and pixel density at which they are drawn.
inline constexpr bool scales_fonts = IMGUI_VERSION_NUM >= 19200;

/// For the keys that both versions name: arrows, Enter, Escape, Backspace, Delete, Home and so on.
inline bool key_pressed(ImGuiKey key, bool repeat = true) {
#if IMGUI_VERSION_NUM >= 18700
  return ImGui::IsKeyPressed(key, repeat);
#else
  return ImGui::IsKeyPressed(ImGui::GetKeyIndex(key), repeat);
#endif
}

/// Whether ImGui's own queue holds events for the coming frames.
inline bool has_queued_input() {
#if IMGUI_VERSION_NUM >= 18700
  return !ImGui::GetCurrentContext()->InputEventsQueue.empty();
#else
  return false;
#endif
}

/// Whether this character was typed in this frame, on whatever keyboard layout.
inline bool typed(char character) {
  return ImGui::GetIO().InputQueueCharacters.contains(static_cast<ImWchar>(character));
}

/// A child window. `padded` gives it the style's window padding.
inline bool begin_child(const char* id, ImVec2 size = {0, 0}, bool padded = false,
                        ImGuiWindowFlags flags = 0) {
#if IMGUI_VERSION_NUM >= 19000
  return ImGui::BeginChild(id, size, padded ? ImGuiChildFlags_AlwaysUseWindowPadding : 0, flags);
#else
  return ImGui::BeginChild(id, size, false,
                           flags | (padded ? ImGuiWindowFlags_AlwaysUseWindowPadding : 0));
#endif
}

/// An invisible button over which later items can be placed and clicked.
inline bool background_button(const char* id, ImVec2 size, ImGuiButtonFlags flags = 0) {
#if IMGUI_VERSION_NUM >= 18970
  ImGui::SetNextItemAllowOverlap();
  return ImGui::InvisibleButton(id, size, flags);
#else
  const bool pressed = ImGui::InvisibleButton(id, size, flags);
  ImGui::SetItemAllowOverlap();
  return pressed;
#endif
}

#if IMGUI_VERSION_NUM >= 18970
inline constexpr ImGuiSelectableFlags selectable_allows_overlap = ImGuiSelectableFlags_AllowOverlap;
#else
inline constexpr ImGuiSelectableFlags selectable_allows_overlap =
    ImGuiSelectableFlags_AllowItemOverlap;
#endif

/// The width of text in the current font at `size` pixels.
inline float text_width(std::string_view text, float size) {
  if (text.empty()) return 0;
  return ImGui::GetFont()->CalcTextSizeA(size, FLT_MAX, 0, &text.front(), &text.back() + 1).x;
}

/// Keeps the size. End it with ImGui::PopFont.
inline void push_font(ImFont* font) {
#if IMGUI_VERSION_NUM >= 19200
  ImGui::PushFont(font, 0);
#else
  ImGui::PushFont(font);
#endif
}

/// The outline of a rectangle. The order of AddRect's last two arguments depends on the version.
inline void add_outline(ImDrawList& list, ImVec2 min, ImVec2 max, ImU32 color, float rounding = 0,
                        float thickness = 1) {
#if IMGUI_VERSION_NUM >= 19276
  list.AddRect(min, max, color, rounding, thickness);
#else
  list.AddRect(min, max, color, rounding, 0, thickness);
#endif
}

inline void add_polyline(ImDrawList& list, const ImVec2* points, int count, ImU32 color,
                         float thickness = 1) {
#if IMGUI_VERSION_NUM >= 19276
  list.AddPolyline(points, count, color, thickness);
#else
  list.AddPolyline(points, count, color, 0, thickness);
#endif
}

/// ImTextureID is a pointer or an integer, by version and configuration.
inline ImTextureID texture_id(uintptr_t handle) { return (ImTextureID)handle; }

/// The size of text in ImGui's own units, once the fonts are loaded for `density` pixels a unit.
inline void set_font_size([[maybe_unused]] float size, [[maybe_unused]] float density) {
#if IMGUI_VERSION_NUM >= 19200
  ImGui::GetStyle().FontSizeBase = size;
#else
  ImGui::GetIO().FontGlobalScale = 1 / density;
#endif
}

/// Readies the fonts of a context that has no renderer.
inline void build_fonts_without_renderer() {
#if IMGUI_VERSION_NUM >= 19200
  ImGui::GetIO().BackendFlags |= ImGuiBackendFlags_RendererHasTextures;
#else
  ImGui::GetIO().Fonts->Build();
#endif
}

}  // namespace hunch::editor::compat
