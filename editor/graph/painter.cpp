#include "editor/graph/painter.h"

#include "editor/graph/card_text.h"
#include "editor/panels/theme.h"

namespace hunch::editor::graph {
namespace {

// Below this zoom, cards are plain boxes and wires are plain lines.
constexpr float outline_zoom = 0.24f;
constexpr float corner_radius = 6;
constexpr ImU32 card_body = theme::rgb(0x242833);
constexpr ImU32 minor_wire = theme::rgb(0x434a5c);
constexpr ImU32 feeds_color = theme::good;
constexpr ImU32 reads_color = theme::warning;

Vec2 snapped(Vec2 pixel) { return {std::round(pixel.x), std::round(pixel.y)}; }

class GraphPainter {
 public:
  explicit GraphPainter(const SceneFrame& picture)
      : picture_(picture),
        scene_(picture.scene),
        camera_(picture.camera),
        list_(*ImGui::GetWindowDrawList()),
        visible_(camera_.visible().grown(8 + 8 / camera_.scale())),
        zoom_(camera_.view().zoom),
        scale_(camera_.scale()),
        hairline_(std::max(1.0f, std::floor(camera_.unit))) {}

  void paint() {
    paint_grid();
    paint_welds();
    paint_wires();
    paint_lit_wires();
    for (int card = 0; card < std::ssize(scene_.cards); ++card) {
      if (!visible_.overlaps(scene_.layout.nodes[card])) continue;
      zoom_ < outline_zoom ? paint_block(card) : paint_card(card);
      const LayerMark mark = picture_.coloring.cards[card].mark;
      if (mark != LayerMark::none) ring(card, mark_color(mark), 2);
    }
    for (int card = 0; zoom_ >= detail_zoom && card < std::ssize(scene_.cards); ++card) {
      if (visible_.overlaps(scene_.layout.nodes[card].grown(300))) paint_shapes(card);
    }
    paint_highlights();
  }

 private:
  static ImU32 mark_color(LayerMark mark) {
    return mark == LayerMark::failed ? theme::error : theme::warning;
  }

  // The search dims what it did not find.
  ImU32 shade(int card, ImU32 color) const {
    const bool dim = picture_.searching && !picture_.found.empty() && !picture_.found[card];
    return dim ? mixed(color, theme::canvas, 0.62f) : color;
  }

  Box pixels(const Box& box) const {
    return {snapped(camera_.to_screen(box.min)), snapped(camera_.to_screen(box.max))};
  }

  // Whole sizes spare an ImGui that rasterises on demand from doing so at every zoom.
  float font_size(float size) const { return std::floor(size * scale_ + 0.25f); }

  void paint_grid() {
    if (zoom_ < detail_zoom) return;
    constexpr float pitch = 48;
    const Vec2 first{std::floor(visible_.min.x / pitch), std::floor(visible_.min.y / pitch)};
    const Vec2 corner = camera_.to_screen(first * pitch);
    for (int row = 0; row <= static_cast<int>(visible_.height() / pitch) + 1; ++row) {
      for (int column = 0; column <= static_cast<int>(visible_.width() / pitch) + 1; ++column) {
        const Vec2 step{static_cast<float>(column), static_cast<float>(row)};
        const Vec2 dot = snapped(corner + step * (pitch * scale_));
        list_.AddRectFilled(vec(dot), vec(dot + Vec2{2, 2} * hairline_), theme::rgb(0x1f222a));
      }
    }
  }

  // A band joins neighbouring cards that run as one step.
  void paint_welds() {
    if (zoom_ < outline_zoom) return;
    for (const LayoutEdge& wire : scene_.wires) {
      const CardLook& look = picture_.coloring.cards[wire.from];
      if (!look.fused_into || look.fused_into != picture_.coloring.cards[wire.to].fused_into)
        continue;
      const Box& from = scene_.layout.nodes[wire.from];
      const Box& to = scene_.layout.nodes[wire.to];
      const float half = std::min(from.width(), to.width()) / 2 - 2 * corner_radius;
      const Box band{{from.center().x - half, from.max.y}, {to.center().x + half, to.min.y}};
      if (from.center().x != to.center().x || band.height() < 0 || !visible_.overlaps(band))
        continue;
      const Box box = pixels(band);
      const ImU32 top = theme::with_alpha(shade(wire.from, look.color), 64);
      const ImU32 bottom =
          theme::with_alpha(shade(wire.to, picture_.coloring.cards[wire.to].color), 64);
      list_.AddRectFilledMultiColor(vec(box.min), vec(box.max), top, top, bottom, bottom);
    }
  }

  void paint_wires() {
    const ImDrawListFlags flags = list_.Flags;
    if (zoom_ < outline_zoom) list_.Flags &= ~ImDrawListFlags_AntiAliasedLines;
    const float thickness = std::max(1.0f, 1.4f * scale_);
    const ImU32 color = zoom_ < outline_zoom ? minor_wire : theme::line;
    for (int wire = 0; wire < std::ssize(scene_.wires); ++wire) {
      const Route& route = scene_.layout.routes[wire];
      if (route.bounds.height() * scale_ < 1 && route.bounds.width() * scale_ < 2) continue;
      paint_wire(route, route.own_from, scene_.wires[wire].minor ? minor_wire : color, thickness);
    }
    list_.Flags = flags;
  }

  // Lines run through the middle of pixels, where they are sharpest.
  Vec2 wire_pixel(Vec2 point) const { return snapped(camera_.to_screen(point)) + Vec2{0.5f, 0}; }

  void paint_wire(const Route& route, int first, ImU32 color, float thickness) {
    if (route.count == 0 || !visible_.overlaps(route.bounds)) return;
    const float arrow = zoom_ < outline_zoom ? 0 : std::max(7 * scale_, 4 * camera_.unit);
    path_.clear();
    for (int i = first; i + 1 < route.count; ++i) {
      Vec2 from = route.points[i];
      Vec2 to = route.points[i + 1];
      if (to.y < visible_.min.y || from.y > visible_.max.y || from == to) continue;
      if (from.x == to.x) {
        from.y = std::max(from.y, visible_.min.y);
        to.y = std::min(to.y, visible_.max.y);
      }
      from = wire_pixel(from);
      to = wire_pixel(to);
      if (i + 2 == route.count && !route.reversed) to.y = std::max(from.y, to.y - arrow + 1);
      if (path_.empty()) path_.push_back(vec(from));
      const float size = std::sqrt(std::min(std::abs(to.x - from.x), 2 * (to.y - from.y)));
      const int pieces = std::clamp(static_cast<int>(size * (arrow > 0 ? 1.8f : 0.8f)), 1, 24);
      for (int piece = 1; piece <= pieces; ++piece) {
        path_.push_back(
            vec(on_bend(from, to, static_cast<float>(piece) / static_cast<float>(pieces))));
      }
    }
    if (path_.size() < 2) return;
    compat::add_polyline(list_, path_.data(), static_cast<int>(path_.size()), color, thickness);

    const Vec2 end = route.reversed ? route.points[0] : route.points[route.count - 1];
    if (arrow == 0 || !visible_.contains(end)) return;
    const Vec2 tip = wire_pixel(end);
    const Vec2 back{0, route.reversed ? arrow : -arrow};
    const Vec2 side{back.y * 0.58f, 0};
    list_.AddTriangleFilled(vec(tip), vec(tip + back + side), vec(tip + back - side), color);
  }

  void paint_block(int card) {
    const Box box = camera_.to_screen(scene_.layout.nodes[card]);
    const Vec2 least{3 * hairline_, hairline_};
    const Vec2 half{std::max(box.width(), least.x) / 2, std::max(box.height(), least.y) / 2};
    list_.AddRectFilled(vec(box.center() - half), vec(box.center() + half),
                        shade(card, picture_.coloring.cards[card].color));
  }

  void paint_card(int index) {
    const Card& card = scene_.cards[index];
    const CardLook& look = picture_.coloring.cards[index];
    const bool hovered = picture_.hovered && picture_.hovered->card == index;
    const ImU32 color =
        shade(index, hovered ? mixed(look.color, IM_COL32_WHITE, 0.12f) : look.color);
    const ImU32 ink = shade(index, ink_on(look.color));
    const Box box = pixels(scene_.layout.nodes[index]);
    const float radius = radius_of(index);
    if (zoom_ < detail_zoom) {
      list_.AddRectFilled(vec(box.min), vec(box.max), color, radius);
      const float size = std::floor(std::min(13 * camera_.unit, heading_height * scale_));
      if (size < 9 * camera_.unit) return;
      const float spare = std::max(box.width() - compat::text_width(card.title, size), 4.0f) / 2;
      write(card.title, size, ink, {box.min + Vec2{spare, 0}, box.max - Vec2{1, 0}}, false);
      return;
    }

    const Box heading = pixels(scene_.box_of({index}));
    if (!card.rows.empty()) {
      const Vec2 rim{hairline_, hairline_};
      list_.AddRectFilled(vec(box.min), vec(box.max), mixed(color, card_body, 0.45f), radius);
      list_.AddRectFilled(vec(box.min + rim), vec(box.max - rim), shade(index, card_body),
                          radius - hairline_);
    }
    list_.AddRectFilled(vec(heading.min), vec(heading.max), color, radius,
                        card.rows.empty() ? 0 : ImDrawFlags_RoundCornersTop);
    const std::string badge = picture_.coloring.badge(index);
    write_pair(inset(heading, card.category == Category::port ? 1.4f : 1), card.title,
               font_size(title_size), ink, badge.empty() ? card.name : badge,
               badge.empty() ? mixed(ink, color, 0.3f) : ink);
    for (int row = 0; row < std::ssize(card.rows); ++row) paint_row({index, row});
    if (look.mark != LayerMark::none) {
      tag(box, look.mark == LayerMark::failed ? "failed" : "unsupported", mark_color(look.mark));
    }
  }

  float radius_of(int card) const {
    const bool pill =
        scene_.cards[card].category == Category::port && scene_.cards[card].rows.empty();
    return (pill ? heading_height / 2 : corner_radius) * scale_;
  }

  void paint_row(Spot spot) {
    const CardRow& row = scene_.cards[spot.card].rows[spot.row];
    const Box box = pixels(scene_.box_of(spot));
    const bool is_button = row.kind == CardRow::Kind::weight || row.kind == CardRow::Kind::subgraph;
    const bool selected = picture_.selected == spot;
    if (selected || (is_button && picture_.hovered == spot)) {
      const Box lit = inset(box, 0.4f);
      list_.AddRectFilled(vec(lit.min), vec(lit.max),
                          selected ? theme::accent_fill : theme::hovered, 3 * scale_);
    }
    ImU32 left = selected ? theme::text : theme::dim_text;
    ImU32 right = theme::text;
    if (row.kind == CardRow::Kind::subgraph) left = right = theme::accent;
    if (row.kind == CardRow::Kind::absorbed) left = theme::good, right = theme::dim_text;
    write_pair(inset(box, 1), row.left, font_size(detail_size), shade(spot.card, left), row.right,
               shade(spot.card, right));
  }

  Box inset(const Box& box, float paddings) const {
    const Vec2 by{std::round(paddings * card_padding * scale_), 0};
    return {box.min + by, box.max - by};
  }

  void write_pair(Box box, std::string_view left, float size, ImU32 left_color,
                  std::string_view right, ImU32 right_color) {
    box.min.x += write(left, size, left_color, box, false) + 10 * scale_;
    write(right, font_size(detail_size), right_color, box, true);
  }

  // Writes as much as fits, and returns its width. Text on the right keeps its end, which is where
  // the names in a model differ.
  float write(std::string_view text, float size, ImU32 color, const Box& box, bool right) {
    float width = compat::text_width(text, size);
    if (width > box.width()) {
      width += compat::text_width("..", size);
      while (!text.empty() && width > box.width()) {
        const auto continues = [&](size_t i) { return (text[i] & 0xc0) == 0x80; };
        size_t bytes = 1;
        while (bytes < text.size() && continues(right ? bytes : text.size() - bytes)) ++bytes;
        width -= compat::text_width(text.substr(right ? 0 : text.size() - bytes, bytes), size);
        text = text.substr(right ? bytes : 0, text.size() - bytes);
      }
      if (text.size() < 2) return 0;
      cut_.assign(text).insert(right ? 0 : text.size(), "..");
      text = cut_;
    }
    if (text.empty()) return 0;
    const Vec2 corner{right ? box.max.x - width : box.min.x, box.center().y - size / 2};
    list_.AddText(ImGui::GetFont(), size, vec(snapped(corner)), color, &text.front(),
                  &text.back() + 1);
    return width;
  }

  Box label_box(std::string_view text, Vec2 center) const {
    const float size = font_size(detail_size);
    const Vec2 half{compat::text_width(text, size) / 2 + 4 * scale_, size / 2 + scale_};
    return {snapped(center - half), snapped(center + half)};
  }

  void label(std::string_view text, const Box& box, ImU32 ink, ImU32 fill) {
    list_.AddRectFilled(vec(box.min), vec(box.max), fill, 4 * scale_);
    write(text, font_size(detail_size), ink, {box.min + Vec2{4 * scale_, 0}, box.max}, false);
  }

  // Draws a label on the upper right corner of a card.
  void tag(const Box& card, std::string_view text, ImU32 color) {
    const Box size = label_box(text, {});
    label(text, label_box(text, {card.max.x - size.max.x, card.min.y - size.max.y - 3 * scale_}),
          theme::canvas, color);
  }

  // One label for each output, on its straightest wire, unless another label is in the way.
  void paint_shapes(int index) {
    const Card& card = scene_.cards[index];
    struct Choice {
      int wire = -1;
      float sway = 0;
    };
    std::vector<Choice> choices(card.tensors.size());
    for (const int wire : card.outgoing) {
      const Route& route = scene_.layout.routes[wire];
      if (route.count == 0 || route.reversed) continue;
      Choice& choice = choices[scene_.wires[wire].output];
      const float sway = std::abs(route.points[2].x - route.points[1].x);
      if (choice.wire < 0 || sway < choice.sway) choice = {wire, sway};
    }
    for (int output = 0; output < std::ssize(choices); ++output) {
      if (choices[output].wire < 0) continue;
      const std::string text = picture_.shape_of(index, output);
      if (text.empty()) continue;
      const Route& route = scene_.layout.routes[choices[output].wire];
      const Box box =
          label_box(text, camera_.to_screen(on_bend(route.points[1], route.points[2], 0.38f)));
      if (!box.overlaps(camera_.screen)) continue;
      if (std::ranges::any_of(labels_, [&](const Box& other) { return other.overlaps(box); }))
        continue;
      labels_.push_back(box);
      const ImU32 ink = scene_.wires[choices[output].wire].minor ? theme::line : theme::dim_text;
      label(text, box, shade(index, ink), theme::with_alpha(theme::canvas, 235));
    }
  }

  void ring(int card, ImU32 color, float thickness) {
    if (!visible_.overlaps(scene_.layout.nodes[card])) return;
    const float gap = std::round((1 + thickness / 2) * camera_.unit);
    const Box box = pixels(scene_.layout.nodes[card]).grown(gap);
    compat::add_outline(list_, vec(box.min), vec(box.max), color, radius_of(card) + gap,
                        thickness * hairline_);
  }

  void paint_highlights() {
    if (const auto next = picture_.decorations.next_layer) {
      if (const auto spot = scene_.spots.find(*next); spot != scene_.spots.end()) {
        const int card = spot->second.card;
        ring(card, theme::text, 2);
        if (zoom_ >= detail_zoom) tag(pixels(scene_.layout.nodes[card]), "next", theme::text);
      }
    }
    if (!picture_.selected) return;
    const Card& card = scene_.cards[picture_.selected->card];
    for (const int wire : card.incoming) ring(scene_.wires[wire].from, feeds_color, 1);
    for (const int wire : card.outgoing) ring(scene_.wires[wire].to, reads_color, 1);
    ring(picture_.selected->card, theme::accent, 2);
  }

  void paint_lit_wires() {
    const float thickness = std::max(1.5f * camera_.unit, 2.2f * scale_);
    const auto light = [&](int wire, ImU32 color) {
      paint_wire(scene_.layout.routes[wire], 0, color, thickness);
    };
    if (picture_.selected) {
      const Card& card = scene_.cards[picture_.selected->card];
      for (const int wire : card.incoming) light(wire, feeds_color);
      for (const int wire : card.outgoing) light(wire, reads_color);
    }
    if (picture_.hovered_wire) light(*picture_.hovered_wire, theme::text);
  }

  const SceneFrame& picture_;
  const Scene& scene_;
  const Camera& camera_;
  ImDrawList& list_;
  Box visible_;
  float zoom_;
  float scale_;
  float hairline_;
  std::vector<ImVec2> path_;
  std::vector<Box> labels_;
  std::string cut_;
};

}  // namespace

std::string SceneFrame::shape_of(int card, int output) const {
  if (const std::optional<SourceTensor>& tensor = scene.cards[card].tensors[output]) {
    const auto layer = decorations.layers.find(tensor->layer_id);
    if (layer != decorations.layers.end() && tensor->output < std::ssize(layer->second.shapes) &&
        !layer->second.shapes[tensor->output].empty()) {
      return layer->second.shapes[tensor->output];
    }
  }
  return shape_label(scene.cards[card].layer->output(output).descriptor());
}

void paint_graph(const SceneFrame& picture) { GraphPainter(picture).paint(); }

}  // namespace hunch::editor::graph
