// Layer types that the application brings. In a model, such a layer is a "StandIn" that names its
// type; it can be saved and inspected anywhere, and runs in a Context where the type is registered.
//
//   hunch::or_exit(context.register_layer({
//       .domain = "com.example",
//       .type = "Twice",
//       .shapes = [](hunch::CustomShapes& s) -> hunch::Status {
//         s.outputs[0] = s.inputs[0];
//         return {};
//       },
//       .kernel = [](const hunch::CustomCall& call) -> hunch::Status {
//         auto out = call.outputs[0].as<float>().begin();
//         for (float x : call.inputs[0].as<float>()) *out++ = 2 * x;
//         return {};
//       }}));
#pragma once

#include <chrono>
#include <functional>

#include "hunch/model.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// The attributes in which a StandIn names its type. Names that begin with "stand_in." are Hunch's;
/// all its other attributes, of any name and kind, are the custom type's own.
inline constexpr char stand_in_type[] = "stand_in.type";        // a string
inline constexpr char stand_in_domain[] = "stand_in.domain";    // a string; absent means ""
inline constexpr char stand_in_version[] = "stand_in.version";  // the opset that it was imported in

/// A tensor without its elements. The type of an input that was left out is `undefined`.
struct TensorSpec {
  DataType type = DataType::undefined;
  Shape shape;
};

/// What a shape function is asked, and where it answers. Valid during the call.
struct CustomShapes {
  const Layer& layer;
  std::span<const TensorSpec> inputs;
  /// One for each output of the layer, all to be set.
  std::span<TensorSpec> outputs;

  /// Into how many pieces the work is cut. A run can pause between tiles, and threads share them.
  int64_t tiles = 1;
  /// Roughly what one takes. Aim for 10 to 50 microseconds.
  std::chrono::nanoseconds tile_time = std::chrono::microseconds(20);
  /// Tiles run in order and never at the same time, so they may hand data on through the outputs.
  bool serial = false;
  /// Temporary memory for each call of the kernel.
  size_t scratch_bytes = 0;
  /// The first axis of input 0 and of every output is a batch, and this answer holds for any
  /// smaller batch too. `tiles` then counts the tiles of one row of the batch. Under a prepared
  /// maximum such a layer follows the batch without a new plan; any other change of shape needs
  /// one.
  bool batched = false;

  /// How many times to call the OpenCL function, for one row if `batched`. 0 means once for each
  /// element of output 0.
  int64_t opencl_items = 0;
  /// OpenCL C to put before its source, such as `#define`s of sizes and attributes.
  std::string opencl_definitions{};
};

/// Dense row-major elements to be written, aligned for their type.
struct MutableTensorView {
  DataType type = DataType::undefined;
  Shape shape;
  void* data = nullptr;

  /// The elements. If they are of another type, the run fails with that cause.
  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(data), TensorView(type, shape, data).as<T>().size()};
  }
};

/// What a kernel is given. Valid during the call. Outputs overlap neither inputs nor each other.
struct CustomCall {
  const Layer& layer;
  std::span<const TensorView> inputs;
  /// The outputs are not cleared, so the tiles together must write every element.
  std::span<const MutableTensorView> outputs;
  /// Do the tiles from `first_tile` to just before `end_tile`, of `tiles` in all. The result must
  /// not depend on how they are shared among calls.
  int64_t first_tile = 0;
  int64_t end_tile = 1;
  int64_t tiles = 1;
  /// Temporary memory, aligned to 64 bytes. Its content is not kept from call to call.
  std::span<std::byte> scratch;
};

/// Both functions may be called on several threads at once, and are destroyed with the last of the
/// Context, Programs and Workers that use them. An error from either fails the run or the planning,
/// with its code, and with the layer's name before its message.
struct CustomLayer {
  std::string domain{};
  std::string type{};
  /// Called while planning. Checks the inputs and attributes, and describes the outputs and the
  /// work. The same inputs and attributes must always give the same description.
  std::function<Status(CustomShapes& shapes)> shapes{};
  /// Called in every run, and by `Worker::prepare`, with denormals flushed to zero. It may read the
  /// application's state: a custom layer is never folded into a constant or merged with an
  /// identical layer. It is dropped if nothing reads it, unless it has `LayerFlags::preserve`.
  std::function<Status(const CustomCall& call)> kernel{};
  /// Optional OpenCL C 1.2 for `Backend::opencl`, which otherwise falls back to `kernel`. It
  /// defines `void run(int item, global const T* input..., global U* output...)`, with a pointer
  /// for each operand that is present. Items run in any order, and at the same time.
  std::string opencl_source{};
};

/// Adds a StandIn, as `Model::add_layer` adds other layers. Set its attributes afterwards. To run,
/// it may have up to 12 inputs and as many outputs.
Result<Layer*> add_stand_in(Model& model, std::string domain, std::string type, std::string name,
                            const std::vector<OutputSlot*>& sources, int output_count = 1);

}  // namespace hunch
