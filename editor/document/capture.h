// The elements of any tensor, from a copy of the model that has it as an output and ends there.
//
// A tensor inside a Loop or Scan gains a first axis, with an entry for each pass.
#pragma once

#include "editor/document/subject.h"

namespace hunch::editor {

struct Captured {
  enum class Outcome {
    computed,
    skipped,  // it is in a branch that was not taken, or is a sequence
    failed,   // its own layer fails
    blocked,  // a layer before it fails
  };

  Outcome outcome = Outcome::computed;
  Tensor tensor;
  std::string why;  // unless it was computed
};

/// One result for each of `tensors`, which should be in the outline's order. Throws only if the job
/// is cancelled.
std::vector<Captured> capture(const Subject& subject, std::span<const OutputSlot* const> tensors,
                              EditorJob& job);

/// Calls `body` with consecutive parts of `tensors`, each small enough to capture at once, and
/// makes each a stage of the job.
void in_batches(const Subject& subject, std::span<const OutputSlot* const> tensors, EditorJob& job,
                const std::function<void(std::span<const OutputSlot* const>)>& body);

}  // namespace hunch::editor
