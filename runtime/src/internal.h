// The one header of runtime/src that the importer, the tools, the editor and the C API may include.
// Nothing here is promised to games. It includes nothing from ir/, plan/, run/, backends/ or
// worker/, so it is cheap to compile, and those folders can change without touching the tools.
#pragma once

#include "asset/format.h"
#include "asset/identify.h"
#include "base/failure.h"
#include "base/format.h"
#include "base/limit_checks.h"
#include "base/text.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "image/checks.h"
#include "image/image_shape.h"
#include "image/options.h"
#include "layers/check_layer.h"
#include "layers/custom_registry.h"
#include "layers/table.h"
#include "passes/checks.h"
#include "passes/rewriter.h"
#include "passes/state.h"
#include "platform/file.h"
#include "platform/library.h"
#include "platform/path.h"
#include "platform/plain_numbers.h"
#include "platform/process.h"
#include "tensor/convert.h"

namespace hunch {

class Context;
class Worker;

/// Runs one layer on constants. plan/evaluate.h states the contract.
std::optional<std::vector<Tensor>> evaluate_layer(const Layer& layer,
                                                  std::span<const Tensor> inputs,
                                                  int64_t max_elements, Limits& limits);

// For tools that look inside a worker; see worker/inspection.cpp. Each call counts as using it.

/// Identifies the worker's compiled model, which changes with a hot reload or a fallback.
std::shared_ptr<const void> program_identity(const Worker& worker);
/// Whether a background task has the worker's run, so that its inputs and times must not be read.
bool runs_in_background(const Worker& worker);
/// The tensor that an input holds now. Nothing if it is not set, or if only a device has it.
std::optional<TensorView> present_input(const Worker& worker, size_t input);
/// Whether the latest run made a sequence for this output. Such a run fails, since a worker's
/// outputs are tensors.
bool made_sequence(const Worker& worker, size_t output);

/// The custom layers of the worker's context, including those that are registered later.
std::shared_ptr<CustomRegistry> custom_layers_of(const Worker& worker);
/// Makes a context that has not been used yet share these custom layers in place of its own.
void share_custom_layers(Context& context, std::shared_ptr<CustomRegistry> layers);

}  // namespace hunch
