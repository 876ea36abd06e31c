#include <cstdio>

#include "editor/app/window.h"
#include "editor/panels/widgets.h"
#include "tools/io/files.h"

namespace hunch::editor {
namespace {

struct FontFiles {
  const char* folder;
  const char* regular;
  const char* strong;
};

// All of these have digits of one width, which keeps columns of numbers straight.
constexpr FontFiles font_files[] = {
    {"/usr/share/fonts/truetype/roboto/unhinted/RobotoTTF", "Roboto-Regular.ttf",
     "Roboto-Medium.ttf"},
    {"C:/Windows/Fonts", "segoeui.ttf", "seguisb.ttf"},
    {"/System/Library/Fonts/Supplemental", "Arial.ttf", "Arial Bold.ttf"},
    {"/usr/share/fonts/google-roboto", "Roboto-Regular.ttf", "Roboto-Medium.ttf"},
    {"/usr/share/fonts/TTF", "Roboto-Regular.ttf", "Roboto-Medium.ttf"},
    {"/usr/share/fonts/truetype/noto", "NotoSans-Regular.ttf", "NotoSans-Bold.ttf"},
    {"/usr/share/fonts/noto", "NotoSans-Regular.ttf", "NotoSans-Bold.ttf"},
    {"/usr/share/fonts/truetype/liberation", "LiberationSans-Regular.ttf",
     "LiberationSans-Bold.ttf"},
    {"/usr/share/fonts/liberation-sans-fonts", "LiberationSans-Regular.ttf",
     "LiberationSans-Bold.ttf"},
    {"/usr/share/fonts/truetype/dejavu", "DejaVuSans.ttf", "DejaVuSans-Bold.ttf"},
    {"/usr/share/fonts/TTF", "DejaVuSans.ttf", "DejaVuSans-Bold.ttf"}};

// Latin, Greek, Cyrillic, punctuation, and the replacement character.
constexpr ImWchar glyph_ranges[] = {0x20, 0x24f, 0x370, 0x4ff, 0x2010, 0x203a, 0xfffd, 0xfffd, 0};

bool add_font(const std::string& path, const char* name, float pixels) {
  ImFontConfig config;
  std::snprintf(config.Name, sizeof config.Name, "%s", name);
  config.RasterizerMultiply = 1.15f;  // thin strokes fade on a dark ground
  return io::path_exists(path) &&
         ImGui::GetIO().Fonts->AddFontFromFileTTF(path.c_str(), pixels, &config, glyph_ranges);
}

}  // namespace

void load_fonts(float pixels) {
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  if (!atlas.Fonts.empty()) atlas.Clear();
  for (const FontFiles& files : font_files) {
    if (!add_font(io::join_path(files.folder, files.regular), "Hunch", pixels)) continue;
    add_font(io::join_path(files.folder, files.strong), ui::strong_font_name, pixels);
    return;
  }
  ImFontConfig config;
  config.SizePixels = pixels;
  atlas.AddFontDefault(&config);
}

}  // namespace hunch::editor
