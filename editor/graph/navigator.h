// The state of a graph view: which scene it shows, where it looks, and what is selected and found.
// Has no ImGui.
#pragma once

#include <future>
#include <utility>

#include "editor/graph/camera.h"
#include "editor/graph/graph_view.h"
#include "editor/graph/scene.h"

namespace hunch::editor::graph {

class Navigator {
 public:
  Camera camera;

  void set_model(const Model& model, bool keep_view);
  void show_optimized(bool on);
  void enter(int card, const Attribute& subgraph);
  /// Goes back out until `depth` subgraphs are left.
  void leave_to(size_t depth);
  /// What was asked for last, which the scene may not show yet.
  const SceneRequest& wanted() const { return wanted_; }

  /// Whether `update` needs the font, to start on a new scene.
  bool outdated() const { return outdated_; }
  void set_font(const FontWidths& font) { wanted_.font = font; }
  /// Starts and ends work on another thread. Returns whether there is a new scene. The camera's
  /// screen must be set.
  bool update();
  bool working() const { return outdated_ || job_.valid(); }
  /// Null before the first one is made, and if that failed.
  const Scene* scene() const { return scene_.get(); }
  const std::string& problem() const { return problem_; }

  const GraphSelection& selection() const { return selection_; }
  std::optional<Spot> selected() const { return selected_; }
  /// Selects a layer on the application's behalf.
  void select(std::optional<uint32_t> source_id);
  /// Selects what the user clicked or walked to.
  void pick(std::optional<Spot> spot, int output = 0);
  /// Picks a card that feeds (dy < 0) or reads (dy > 0) the selected one, or is beside it.
  void walk(int dx, int dy);
  /// Whether the user has changed the selection since the last call.
  bool take_picked() { return std::exchange(picked_, false); }

  void search(std::string_view query);
  /// Picks the next match, or the one before.
  void step_match(bool forwards);
  const std::vector<Spot>& matches() const { return matches_; }
  /// For each card, whether it matches. Empty without a query.
  const std::vector<bool>& found() const { return found_; }
  /// Which match is selected.
  std::optional<size_t> current_match() const;

 private:
  void install(std::unique_ptr<const Scene> scene);
  void keep_place(const Scene& old, std::optional<Spot> was_selected);
  void find_selection(const Scene* old);
  void find_matches();
  void reveal(Spot spot);
  Viewpoint opening_view() const;
  std::shared_ptr<const Layer> shown_at(Spot spot) const;

  SceneRequest wanted_;
  bool outdated_ = false;
  std::future<Result<std::unique_ptr<const Scene>>> job_;
  std::unique_ptr<const Scene> scene_;
  std::string problem_;
  std::vector<Viewpoint> outer_views_;  // where the camera was when each subgraph was entered

  GraphSelection selection_;
  std::optional<Spot> selected_;
  bool picked_ = false;
  bool must_reveal_ = false;

  std::string query_;
  bool stepping_ = false;  // a match of this query has been picked
  std::vector<Spot> matches_;
  std::vector<bool> found_;
};

}  // namespace hunch::editor::graph
