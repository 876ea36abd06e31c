// The list of back ends. Outside backends/, only backends.cpp knows which there are.
#pragma once

#include "run/device_access.h"
#include "worker/context_state.h"

namespace hunch {

/// Opens the context's device if the back end needs it. Throws if it cannot be opened.
std::unique_ptr<PlanBackend> open_backend(ContextState& context, Backend backend);
bool takes_optimized_model(Backend backend);
/// The first of the options' back ends that opens, and is not slower than the CPU's own.
Backend choose_backend(ContextState& context, const WorkerOptions& wanted);
/// The first of the options' fallbacks that is not `failed`.
std::optional<Backend> next_backend(const WorkerOptions& options, Backend failed);
/// Throws the error for a call that needs a GPU, on a worker that has `backend`.
[[noreturn]] void refuse_without_device(Backend backend);
/// Null unless the context's options ask for sharing with OpenGL and its device can share. Throws
/// if the driver refuses this texture.
std::unique_ptr<SharedTexture> share_gl_texture(ContextState& context, uint32_t target,
                                                uint32_t texture);

}  // namespace hunch
