#include "editor/graph/minimap.h"

#include "editor/panels/theme.h"

namespace hunch::editor::graph {

Box Minimap::mark_box(const Box& box) const {
  const Vec2 min = to_map(box.min);
  const Vec2 max = to_map(box.max);
  const Vec2 corner{std::round(min.x), std::round(min.y)};
  return {corner,
          {std::max(std::round(max.x), corner.x + 1), std::max(std::round(max.y), corner.y + 1)}};
}

void Minimap::rebuild(const SceneFrame& picture) {
  const GraphLayout& layout = picture.scene.layout;
  const float margin = theme::scaled(8);
  const float largest = theme::scaled(0.14f);
  scale_ = {
      std::clamp((size_.x - 2 * margin) / std::max(layout.bounds.width(), 1.0f), 1e-9f, largest),
      std::clamp((size_.y - 2 * margin) / std::max(layout.bounds.height(), 1.0f), 1e-9f, largest)};
  offset_ = {size_.x / 2 - layout.bounds.center().x * scale_.x,
             size_.y / 2 - layout.bounds.center().y * scale_.y};

  marks_.clear();
  for (const Route& route : layout.routes) {
    if (route.count < 5 || route.own_from > 0) continue;
    const Box trunk = mark_box({route.points[2], route.points[3]});
    if (trunk.height() > 2) marks_.push_back({trunk, theme::border});
  }
  // Of the cards that fall on one pixel, the map keeps the one that matters most.
  struct Claim {
    size_t mark;
    uint32_t importance;
  };
  std::unordered_map<int64_t, Claim> pixels;
  for (size_t card = 0; card < layout.nodes.size(); ++card) {
    const CardLook& look = picture.coloring.cards[card];
    Mark mark{mark_box(layout.nodes[card]), look.color};
    // A speck needs size and light to be seen.
    if (mark.box.width() < theme::scaled(4)) {
      mark.box = mark.box.joined({mark.box.min - Vec2{1, 0} * std::round(theme::scaled(1)),
                                  mark.box.min + Vec2{3, 2} * std::round(theme::scaled(1))});
      mark.color = mixed(mark.color, theme::text, 0.12f);
    }
    uint32_t importance = (look.color >> IM_COL32_R_SHIFT) & 255U;  // hotter is redder
    if (picture.coloring.ramp_labels.empty()) importance = 0;
    if (!picture.found.empty()) {
      mark.color = picture.found[card] ? theme::text : mixed(mark.color, theme::surface, 0.6f);
      importance = picture.found[card] ? 256 : 0;
    }
    if (look.mark != LayerMark::none) mark.color = theme::error, importance = 257;
    const auto pixel =
        static_cast<int64_t>(mark.box.min.y) * 65536 + static_cast<int64_t>(mark.box.min.x);
    const auto [claim, fresh] = pixels.try_emplace(pixel, Claim{marks_.size(), importance});
    if (fresh) {
      marks_.push_back(mark);
    } else if (importance > claim->second.importance) {
      marks_[claim->second.mark] = mark;
      claim->second.importance = importance;
    }
  }
}

std::optional<Vec2> Minimap::draw(const SceneFrame& picture, const Box& strip) {
  if (size_ != strip.max - strip.min) {
    size_ = strip.max - strip.min;
    rebuild(picture);
  }
  ImGui::SetCursorScreenPos(vec(strip.min));
  ImGui::InvisibleButton("minimap", vec(size_));
  const bool held = ImGui::IsItemActive();

  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PushClipRect(vec(strip.min), vec(strip.max), true);
  list.AddRectFilled(vec(strip.min), vec(strip.max), mixed(theme::canvas, theme::surface, 0.5f));
  for (const Mark& mark : marks_) {
    list.AddRectFilled(vec(strip.min + mark.box.min), vec(strip.min + mark.box.max), mark.color);
  }
  if (picture.selected) {
    const Box box =
        mark_box(picture.scene.layout.nodes[picture.selected->card]).grown(theme::scaled(2));
    list.AddRectFilled(vec(strip.min + box.min), vec(strip.min + box.max), theme::accent);
  }
  const Box view = mark_box(picture.camera.visible()).grown(1);
  const Vec2 min = strip.min + Vec2{std::max(view.min.x, 1.0f), std::max(view.min.y, 0.0f)};
  const Vec2 max = strip.min + Vec2{std::min(view.max.x, size_.x), std::min(view.max.y, size_.y)};
  const bool lit = held || ImGui::IsItemHovered();
  list.AddRectFilled(vec(min), vec(max), theme::with_alpha(theme::text, lit ? 34 : 20));
  compat::add_outline(list, vec(min), vec(max), theme::with_alpha(theme::text, lit ? 150 : 90));
  list.PopClipRect();

  if (!held) return std::nullopt;
  const Vec2 mouse = point_of(ImGui::GetIO().MousePos) - strip.min - offset_;
  return Vec2{mouse.x / scale_.x, mouse.y / scale_.y};
}

}  // namespace hunch::editor::graph
