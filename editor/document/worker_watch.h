// Keeps a Document in step with a worker that a game is running.
#pragma once

#include "editor/document/document.h"

namespace hunch::editor {

class WorkerWatch {
 public:
  /// What is on show. Each costs the game's thread a copy, a few times a second.
  struct Needs {
    bool inputs = false;
    bool trace = false;
  };

  /// Call it in each frame; `now` is in seconds. Throws Failures.
  void update(Worker& worker, Document& document, Needs needs, double now);

 private:
  /// When something was last handed to the document.
  struct Handed {
    bool is_due(uint64_t runs_now, double now);
    uint64_t runs = 0;
    double time = 0;
  };

  std::weak_ptr<const void> program_;
  TimingHistory history_;
  Handed timings_;
  Handed inputs_;
  Handed trace_;
};

}  // namespace hunch::editor
