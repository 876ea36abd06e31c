// The graph, kept in step with a Document.
#pragma once

#include "editor/document/document.h"
#include "editor/graph/graph_view.h"

namespace hunch::editor {

GraphDecorations decorate(const Document& document);

class GraphPanel {
 public:
  void draw(Document& document);

  GraphView view;

 private:
  std::shared_ptr<const Outline> outline_;
  uint64_t revision_ = 0;
  Selection selection_;
};

}  // namespace hunch::editor
