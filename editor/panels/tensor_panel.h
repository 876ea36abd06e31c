// The selected tensor: its elements in one of several views, and what they come to.
#pragma once

#include "editor/document/document.h"
#include "editor/panels/tensor_views.h"

namespace hunch::editor {

/// How an application writes files. Without it, the panel offers no export.
struct TensorExport {
  std::function<void(const std::string& name, const Tensor& tensor)> npy;
  std::function<void(const std::string& name, const TensorSlice& slice, PictureKind kind,
                     double aspect)>
      png;
};

class TensorPanel {
 public:
  enum class View { table, heat_map, rgb, channels, plot };

  explicit TensorPanel(const PanelTextures& textures, TensorExport exports = {})
      : exports_(std::move(exports)), picture_(textures) {}

  void draw(Document& document);

 private:
  void follow(const Document& document, const Viewed& viewed);
  bool can_show(View view) const;
  View current_view() const;
  void draw_title(Document& document, const Viewed& viewed);
  void draw_export(const std::string& name);
  void draw_axes();
  void draw_elements();
  void draw_statistics();
  void go_to(int64_t element);

  TensorExport exports_;
  TensorSlice slice_;
  const OutputSlot* slot_ = nullptr;
  std::optional<View> chosen_view_;  // without one, the shape decides
  uint64_t reveals_ = 0;
  bool go_to_mark_ = false;
  TensorTable table_;
  TensorPicture picture_;
  TensorPlot plot_;
};

}  // namespace hunch::editor
