#include <algorithm>
#include <numbers>

#include "editor/app/project_panels.h"
#include "editor/panels/widgets.h"
#include "internal.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/ports.h"
#include "tools/io/tensor_file.h"

namespace hunch::editor {
namespace {

constexpr float input_names = 0.32f;

/// These controls return whether an edit is complete.
bool edit_floats(const char* id, float* values, int count, const char* tip) {
  ImGui::InputScalarN(id, ImGuiDataType_Float, values, count, nullptr, nullptr, "%.4g");
  ui::observe(id);
  ui::tip(tip);
  return ImGui::IsItemDeactivatedAfterEdit();
}

/// Shows `shown` values, or more if more are given.
template <class Values>
bool edit_channel_values(const char* id, Values& values, size_t shown, const char* tip) {
  std::array<float, 4> typed = values;
  shown = std::max<size_t>(shown, values.count());
  const bool finished = edit_floats(id, typed.data(), static_cast<int>(shown), tip);
  if (ImGui::IsItemEdited()) values = Values::from(std::span(typed).first(shown));
  return finished;
}

bool edit_words(const char* id, std::string& words, const char* tip) {
  ui::edit_text(id, "", words, ImGuiInputTextFlags_AutoSelectAll);
  ui::tip(tip);
  return ImGui::IsItemDeactivatedAfterEdit();
}

template <class Enum>
bool edit_switch(const char* label, Option<Enum>& value, Enum off, Enum on, const char* tip) {
  bool checked = value.value == on;
  const bool changed = ImGui::Checkbox(label, &checked);
  ui::observe(label);
  ui::tip(tip);
  if (changed) value = checked ? on : off;
  return changed;
}

bool edit_channels(TextureOptions& options) {
  using enum Channel;
  constexpr ui::Choice names[] = {{"By their count"},
                                  {"RGB"},
                                  {"BGR"},
                                  {"RGBA"},
                                  {"BGRA"},
                                  {"Luma"},
                                  {"Red"},
                                  {"Alpha"},
                                  {"As in the settings", "", false}};
  constexpr std::array<Channel, 4> orders[] = {{},
                                               {red, green, blue},
                                               {blue, green, red},
                                               {red, green, blue, alpha},
                                               {blue, green, red, alpha},
                                               {luma},
                                               {red},
                                               {alpha}};
  auto chosen = static_cast<int>(std::ranges::find(orders, options.swizzle) - orders);
  if (!ui::combo("##channels",
                 std::span(names).first(std::max<size_t>(std::size(orders), chosen + 1)), chosen))
    return false;
  options.swizzle = orders[chosen];
  return true;
}

/// `channels` is how many the input's tensor has.
bool edit_texture(TextureOptions& options, const Port& input, size_t channels) {
  ui::Form form("texture", input_names);
  bool changed = false;
  if (!input.descriptor.fixed_shape()) {
    form.row("Size", true);
    int sides[] = {options.width, options.height};
    ImGui::InputInt2("##size", sides);
    ui::tip("The width and height, where the model leaves them open. 0 is the image's own.");
    changed |= ImGui::IsItemDeactivatedAfterEdit();
    options.width = std::clamp(sides[0], 0, 8192);
    options.height = std::clamp(sides[1], 0, 8192);
  }
  form.row("Channels", true);
  changed |= edit_channels(options);
  form.row("Layout", true);
  constexpr ui::Choice layouts[] = {{"By its shape"}, {"NCHW"}, {"NHWC"}};
  if (auto layout = static_cast<int>(options.layout); ui::combo("##layout", layouts, layout)) {
    options.layout = static_cast<Layout>(layout);
    changed = true;
  }
  form.row("Scale", true);
  changed |= edit_floats("##scale", &options.scale, 1,
                         "The value of white. 0 means 1, or 255 for plain bytes.");
  form.row("Mean", true);
  changed |= edit_channel_values("##mean", options.mean, channels,
                                 "Subtracted from each channel after scaling");
  form.row("Deviation", true);
  changed |= edit_channel_values("##deviation", options.deviation, channels,
                                 "Divides each channel in the end");
  form.row("Crop", true);
  float crop[] = {options.crop.x, options.crop.y, options.crop.width, options.crop.height};
  changed |=
      edit_floats("##crop", crop, 4,
                  "Left, top, width and height, in pixels. With no size it is the whole image.");
  if (ImGui::IsItemEdited())
    options.crop = Crop{crop[0], crop[1], crop[2], crop[3], options.crop.angle};
  form.row("Rotation", true);
  constexpr float degree = std::numbers::pi_v<float> / 180;
  float degrees = options.crop.angle / degree;
  changed |= edit_floats("##angle", &degrees, 1, "Of the crop, in degrees clockwise");
  if (ImGui::IsItemEdited()) options.crop.angle = degrees * degree;
  form.row("Fill", true);
  changed |=
      edit_channel_values("##fill", options.fill, 4,
                          "Red, green, blue and alpha of bars, and of what is outside the image");
  form.row("");
  changed |= edit_switch("Letterbox", options.fit, Fit::stretch, Fit::letterbox,
                         "Keep the aspect ratio, between two bars");
  changed |= edit_switch("Upside down", options.flip_y, false, true, "Turn the image over first");
  changed |= edit_switch("Linear colours", options.tensor_space, ColorSpace::srgb,
                         ColorSpace::linear, "Convert the image's sRGB colours");
  if (input.descriptor.is_quantized()) {
    changed |= edit_switch("Raw bytes", options.raw, false, true,
                           "Scale, mean and deviation give the stored bytes, not real values");
  }
  return changed;
}

void choose_input_file(Project& project, FileBrowser& browser, size_t index) {
  const std::string& current = project.sources[index].path;
  browser.open({"Open an input",
                false,
                {io::input_extensions.begin(), io::input_extensions.end()},
                current.empty() ? project.path() : current,
                [&project, index](const std::string& path) {
                  if (index >= project.sources.size()) return;  // a reload took the input away
                  project.sources[index].kind = InputSource::Kind::file;
                  project.sources[index].path = path;
                  project.apply_inputs();
                }});
}

bool edit_source(Project& project, FileBrowser& browser, size_t index) {
  using enum InputSource::Kind;
  const Outline& outline = *project.document.outline();
  InputSource& source = project.sources[index];
  const bool is_state = io::feeding_output(outline.model(), outline.inputs[index]).has_value();
  const ui::Choice kinds[] = {{"Random", "Floats from 0 to 1, any bytes, and 1 for other integers"},
                              {"Constant", "One number for all elements"},
                              {"Typed", "Numbers, repeated until the tensor is full"},
                              {"File", "An image, a .npy file or an ONNX .pb tensor"},
                              {"State", "The model's initial state"}};
  ImGui::SetNextItemWidth(ui::button_width("Constant") + ImGui::GetFrameHeight());
  auto kind = static_cast<int>(source.kind);
  bool changed = ui::combo(
      "##source", std::span(kinds).first(is_state || source.kind == initial_state ? 5 : 4), kind);
  if (changed && kind == static_cast<int>(file) && source.path.empty()) {
    choose_input_file(project, browser, index);
    return false;
  }
  source.kind = static_cast<InputSource::Kind>(kind);
  if (source.kind == initial_state) return changed;
  ImGui::SameLine();
  if (source.kind == random) {
    if (!ui::button("Draw again", "Other random values")) return changed;
    source.seed += project.sources.size();
    return true;
  }
  if (source.kind == file) {
    if (ui::button("Browse...", "Or drop a file on the window"))
      choose_input_file(project, browser, index);
    ImGui::SameLine();
    ui::line(io::name_of(source.path));
    return changed;
  }
  ImGui::SetNextItemWidth(-FLT_MIN);
  return edit_words("##values", source.kind == typed ? source.typed : source.constant,
                    "Between spaces or commas; nan and inf are numbers too. Enter applies them.") ||
         changed;
}

bool edit_extents(Project& project, size_t index) {
  const Port input{.name = project.document.outline()->inputs[index].name,
                   .descriptor = project.values()[index].descriptor};
  const Tensor& value = project.values()[index].tensor;
  if (input.descriptor.fixed_shape()) return false;
  ui::Form form("extents", input_names);
  if (!input.descriptor.has_shape()) {
    form.row("Shape", true);
    return edit_words("##shape", project.sources[index].shape, "Extents between spaces or commas");
  }
  bool changed = false;
  for (int axis = 0; const Dimension& dimension : input.descriptor.shape()) {
    if (dimension.is_dynamic()) {
      const std::string key = io::dimension_key(input, axis);
      int64_t extent = project.extents.contains(key) ? project.extents[key]
                       : axis < value.shape().rank() ? value.shape()[axis]
                                                     : 1;
      form.row(dimension.name.empty() ? text("axis {}", axis) : dimension.name, true);
      const std::string id = text("##extent {}", axis);
      if (ImGui::InputScalar(id.c_str(), ImGuiDataType_S64, &extent))
        project.extents[key] = std::max<int64_t>(extent, 0);
      ui::observe(id);
      ui::tip(
          "A dynamic dimension, shared by all inputs that name it. A file's own extent comes "
          "first.");
      changed |= ImGui::IsItemDeactivatedAfterEdit();
    }
    ++axis;
  }
  return changed;
}

}  // namespace

void draw_inputs_panel(Project& project, FileBrowser& browser) {
  using enum InputSource::Kind;
  const Outline& outline = *project.document.outline();
  if (outline.inputs.empty()) return ui::placeholder("The model has no inputs.");
  bool changed = false;
  for (size_t i = 0; i < outline.inputs.size(); ++i) {
    const Port& input = outline.inputs[i];
    const InputValue& value = project.values()[i];
    ImGui::PushID(static_cast<int>(i));
    if (i > 0) ImGui::Separator();
    if (ui::link(input.name)) project.document.reveal(outline.layer_of(input).output());
    const bool made = value.tensor.data_type() != DataType::undefined;
    const std::string form = made ? io::describe(value.tensor) : to_string(input.descriptor);
    ui::line_beside(form, theme::dim_text);
    changed |= edit_source(project, browser, i);
    if (!value.error.empty()) ui::paragraph(value.error, theme::error);
    InputSource& source = project.sources[i];
    if (source.kind == file && value.is_image) {
      const auto image =
          find_image_shape(value.tensor.shape(), expected_layout(input.descriptor, source.texture));
      changed |= edit_texture(source.texture, input, image ? image->channels : 3);
    }
    if (source.kind != file && source.kind != initial_state) changed |= edit_extents(project, i);
    ImGui::PopID();
  }
  if (changed) project.apply_inputs();
}

}  // namespace hunch::editor
