// What `run`, `bench` and `verify` do alike.
#pragma once

#include <functional>

#include "hunch/context.h"
#include "hunch/import.h"
#include "internal.h"
#include "tools/command/commands.h"

namespace hunch::cli {

/// A value for each of `ports`. An input that no argument names has an `undefined` tensor. Those
/// that are images are added to `images`.
std::vector<Tensor> read_inputs(
    std::span<const Port> ports, const InputArguments& arguments, const Limits& limits,
    std::vector<std::pair<std::string, ImageMapping>>* images = nullptr);

/// Fills each `undefined` tensor of `values`, and returns how many there were. A dynamic dimension
/// takes the extent that its name has in a given value or shape, or else `io::guess_shape`'s.
size_t make_up_inputs(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                      const RunOptions& options, std::span<Tensor> values);

/// Throws unless `values` has one for each input of `model` that is not state.
void require_inputs(const Model& model, std::span<const Tensor> values);

/// The files that `arguments` give for `ports`.
std::vector<std::string> input_paths(std::span<const Port> ports, const InputArguments& arguments);
/// The input files, and all that importing `model` reads.
std::vector<std::string> files_read(const std::string& model, std::span<const Port> ports,
                                    const InputArguments& arguments, const Limits& limits);

ImportOptions import_options(const RunOptions& options);
/// If `arguments` normalise images, no normalisation is baked, so that they can override it.
Model import_to_run(const std::string& path, const InputArguments& arguments,
                    const RunOptions& options);
/// Throws if the options do not go together.
Context make_context(const RunOptions& options, const Allocator& allocator = {});

WorkerOptions worker_options(const RunOptions& options);
/// Errors name `path`, the model's file.
Worker make_worker(const Context& context, const Model& model, std::string_view path,
                   const RunOptions& options, size_t trace_slices = 0);

/// Sets the inputs that have a value, given in the order of the worker's.
void set_inputs(Worker& worker, std::span<const Tensor> values);

using SteadyClock = std::chrono::steady_clock;
double microseconds_since(SteadyClock::time_point start);

/// One run: whole, or in steps if there is a budget. `on_step` gets each step's microseconds.
void run_once(Worker& worker, const RunOptions& options,
              const std::function<void(double)>& on_step = {});

}  // namespace hunch::cli
