// A look at every tensor of a run: its shape, and whether it holds a NaN.
#pragma once

#include "editor/document/capture.h"
#include "tools/io/statistics.h"

namespace hunch::editor {

struct Sighting {
  /// Its tensor is dropped once the survey holds too many bytes.
  Captured captured;
  TensorView form;  // with no data
  io::Statistics statistics;
};

struct Survey {
  /// Null for a constant.
  const Sighting* find(const OutputSlot& tensor) const;

  std::unordered_map<const OutputSlot*, Sighting> tensors;
  // The first in the outline's order, or null:
  const OutputSlot* first_nan = nullptr;
  const OutputSlot* first_infinity = nullptr;
  const OutputSlot* first_failure = nullptr;
  /// Where the first NaN comes from, or that there is none, as a sentence.
  std::string nan_verdict;
};

Survey take_survey(const Subject& subject, EditorJob& job);

}  // namespace hunch::editor
