#include "editor/panels/theme.h"

#include <utility>

namespace hunch::editor::theme {

void apply_style(float scale) {
  ImGuiStyle style;
  ImGui::StyleColorsDark(&style);
  style.WindowPadding = {10, 8};
  style.FramePadding = {7, 4};
  style.CellPadding = {6, 2};
  style.ItemSpacing = {7, 5};
  style.ItemInnerSpacing = {5, 4};
  style.ScrollbarSize = 11;
  style.GrabMinSize = 14;
  style.WindowBorderSize = 0;
  style.WindowRounding = style.PopupRounding = 6;
  style.FrameRounding = style.GrabRounding = 4;
  style.ScaleAllSizes(scale);

  constexpr ImU32 clear = 0;
  constexpr std::pair<ImGuiCol, ImU32> colors[] = {
      {ImGuiCol_Text, text},
      {ImGuiCol_TextDisabled, dim_text},
      {ImGuiCol_TextSelectedBg, accent_fill},
      {ImGuiCol_WindowBg, surface},
      {ImGuiCol_ChildBg, clear},
      {ImGuiCol_PopupBg, rgb(0x21252e)},
      {ImGuiCol_MenuBarBg, canvas},
      {ImGuiCol_TitleBg, canvas},
      {ImGuiCol_TitleBgActive, raised},
      {ImGuiCol_ModalWindowDimBg, rgb(0x000000, 140)},
      {ImGuiCol_Border, border},
      {ImGuiCol_Separator, border},
      {ImGuiCol_FrameBg, raised},
      {ImGuiCol_FrameBgHovered, hovered},
      {ImGuiCol_FrameBgActive, hovered},
      {ImGuiCol_Button, raised},
      {ImGuiCol_ButtonHovered, hovered},
      {ImGuiCol_ButtonActive, accent_fill},
      {ImGuiCol_Header, with_alpha(accent_fill, 170)},
      {ImGuiCol_HeaderHovered, with_alpha(accent, 45)},
      {ImGuiCol_HeaderActive, accent_fill},
      {ImGuiCol_CheckMark, accent},
      {ImGuiCol_SliderGrab, accent_fill},
      {ImGuiCol_SliderGrabActive, bright_fill},
      {ImGuiCol_ScrollbarBg, clear},
      {ImGuiCol_ScrollbarGrab, hovered},
      {ImGuiCol_ScrollbarGrabHovered, line},
      {ImGuiCol_ScrollbarGrabActive, line},
      {ImGuiCol_TableHeaderBg, raised},
      {ImGuiCol_TableBorderStrong, border},
      {ImGuiCol_TableBorderLight, border},
      {ImGuiCol_TableRowBgAlt, rgb(0xffffff, 6)},
  };
  for (const auto& [index, color] : colors) {
    style.Colors[index] = ImGui::ColorConvertU32ToFloat4(color);
  }
  ImGui::GetStyle() = style;
}

}  // namespace hunch::editor::theme
