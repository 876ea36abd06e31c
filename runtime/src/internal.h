// The one header of runtime/src that the importer, the tools, the editor and the C API may include.
// Nothing here is promised to games. It shows no type of ir/, plan/, run/, backends/ or worker/,
// so it is cheap to compile, and those folders can change without touching the tools.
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
#include "worker/inspection.h"

namespace hunch {

/// Runs one layer on constants. plan/evaluate.h states the contract.
std::optional<std::vector<Tensor>> evaluate_layer(const Layer& layer,
                                                  std::span<const Tensor> inputs,
                                                  int64_t max_elements, Limits& limits);

}  // namespace hunch
