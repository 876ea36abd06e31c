// The ways to show a slice of a tensor. Each fills the rest of the window, in a time that does not
// depend on the tensor's size. The tensor must have elements.
#pragma once

#include "editor/document/picture.h"
#include "editor/panels/widgets.h"
#include "hunch/editor_panels.h"

namespace hunch::editor {

struct TensorSlice {
  std::shared_ptr<const io::MeasuredTensor> value;
  Slicing slicing;
  /// What the classes along the last axis are called, or nothing.
  std::span<const std::string> labels;
  /// An element to point out, or -1.
  int64_t marked = -1;

  /// "[0, 3] = 0.25"
  std::string describe(int64_t element) const;
};

class TensorTable {
 public:
  /// Returns the element that was clicked, or -1.
  int64_t draw(const TensorSlice& slice, bool go_to_mark);

 private:
  int64_t first_row_ = 0;
  int64_t first_column_ = 0;
};

class TensorPicture {
 public:
  explicit TensorPicture(const PanelTextures& textures) : textures_(textures) {}
  TensorPicture(const TensorPicture&) = delete;
  TensorPicture& operator=(const TensorPicture&) = delete;
  ~TensorPicture() { drop_texture(); }

  /// Returns the element that was clicked, or -1.
  int64_t draw(const TensorSlice& slice, PictureKind kind);
  /// The canvas's width over its height, in the latest `draw`.
  double aspect() const { return aspect_; }

 private:
  /// All that decides the pixels.
  struct Raster {
    std::shared_ptr<const io::MeasuredTensor> value;
    Slicing slicing;
    PictureKind kind = PictureKind::heat_map;
    Sampling x;
    Sampling y;
    int columns = 0;
    int rows = 0;
    bool operator==(const Raster& other) const = default;
  };

  /// How one side of the picture lies on the canvas, in pixels from its edge.
  struct Span {
    double to_picture(float pixels) const { return start + pixels / zoom; }
    float to_canvas(double position) const { return static_cast<float>((position - start) * zoom); }
    /// Takes another zoom about `anchor`, moves by `drag`, and stays in view.
    void move(double new_zoom, float anchor, float drag, float room);

    int64_t extent = 0;
    double start = 0;
    double zoom = 1;
  };

  void steer(const Picture& picture, const ui::Rect& canvas, bool hovered);
  void show(const Picture& picture, const TensorSlice& slice, PictureKind kind,
            const ui::Rect& canvas);
  void drop_texture();

  PanelTextures textures_;
  uintptr_t texture_ = 0;
  Raster raster_;
  std::vector<Pixel> pixels_;
  double aspect_ = 1;
  bool fitted_ = true;
  double zoom_ = 1;  // pixels for each element, along a side that is not thin
  Span across_;
  Span down_;
};

/// Plots the elements of one row against their columns.
class TensorPlot {
 public:
  /// Returns the element that was clicked, or -1.
  int64_t draw(const TensorSlice& slice);

 private:
  io::Interval shown_;
  int64_t length_ = 0;
};

}  // namespace hunch::editor
