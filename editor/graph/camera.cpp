#include "editor/graph/camera.h"

namespace hunch::editor::graph {

Viewpoint Camera::fitted() const {
  const float margin = 24 * unit;
  const float across =
      std::max(screen.width() - 2 * margin, 1.0f) / std::max(content.width(), 1.0f);
  const float down =
      std::max(screen.height() - 2 * margin, 1.0f) / std::max(content.height(), 1.0f);
  return {content.center(), std::min({across / unit, down / unit, 1.0f})};
}

Viewpoint Camera::limited(Viewpoint view) const {
  view.zoom = std::clamp(view.zoom, std::min(fitted().zoom, 0.25f), most_zoom);
  const Vec2 slack = (screen.max - screen.min) * (0.4f / (view.zoom * unit));
  view.center.x = std::clamp(view.center.x, content.min.x - slack.x, content.max.x + slack.x);
  view.center.y = std::clamp(view.center.y, content.min.y - slack.y, content.max.y + slack.y);
  return view;
}

void Camera::jump(Viewpoint view) {
  view_ = limited(view);
  goal_.reset();
}

void Camera::zoom_about(Vec2 pixel, float factor) {
  const float zoom = limited({view_.center, view_.zoom * factor}).zoom;
  jump({to_graph(pixel) - (pixel - screen.center()) * (1 / (zoom * unit)), zoom});
}

void Camera::reveal(const Box& box) {
  const Viewpoint& view = goal();
  if (view.zoom < detail_zoom) return glide({box.center(), 1});
  const Vec2 reach = (screen.max - screen.min) * (0.5f / (view.zoom * unit));
  const Box shown = Box{view.center - reach, view.center + reach}.grown(-8);
  if (!shown.contains(box.min) || !shown.contains(box.max)) glide({box.center(), view.zoom});
}

void Camera::advance(float seconds) {
  if (!goal_) return;
  // The first frame after an idle spell comes with a long time step.
  const float share = 1 - std::exp(-22 * std::min(seconds, 0.05f));
  const Viewpoint before = view_;
  view_.center = view_.center + (goal_->center - view_.center) * share;
  // Moving the visible size as the centre moves keeps the way there straight on screen.
  view_.zoom = 1 / std::lerp(1 / view_.zoom, 1 / goal_->zoom, share);
  const Vec2 left = (goal_->center - view_.center) * scale();
  const bool arrived = std::hypot(left.x, left.y) < 1 || view_.center == before.center;
  if (arrived && std::abs(view_.zoom / goal_->zoom - 1) < 0.005f) jump(*goal_);
}

}  // namespace hunch::editor::graph
