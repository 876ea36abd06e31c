// Edits, checks and walks whole models. For single layers and slots, see model.h.
//
//   auto backbone = hunch::cut_model(model, {.outputs = {"features"}});
//   auto tuned = hunch::join_models(*backbone, head, {{"features", "x"}});
//
// An edit that fails changes nothing. Results share the constants of the models that they were made
// from, but don't need those models to live on. A model that is being changed must not be used by
// another thread; Programs and Workers that were made from it are not affected.
#pragma once

#include <functional>

#include "hunch/worker.h"
#include "hunch/xlib_names.h"

namespace hunch {

class Context;

/// Finds the tensor of that name; else that of the model's output of that name; else an output of
/// the layer of that name, as "layer" for its first or "layer:2". Fails if there is none, or
/// several. Does not look into subgraphs. The functions below find tensors in this way.
Result<OutputSlot*> find_tensor(Model& model, std::string_view name);
Result<const OutputSlot*> find_tensor(const Model& model, std::string_view name);

/// Makes a tensor an output too, named `output_name` or else `tensor`.
Result<BindingId> expose_tensor(Model& model, std::string_view tensor,
                                std::string_view output_name = {});

struct CutInput {
  std::string tensor;
  /// Without a descriptor, the input requires what the model declares of the tensor.
  std::optional<TensorDescriptor> descriptor{};
};

struct Cut {
  /// Tensors that become inputs, under these names.
  std::vector<CutInput> inputs{};
  /// Tensors that become the only outputs, under these names. With none, the outputs stay.
  std::vector<std::string> outputs{};
};

/// The part of `model` that computes the outputs from the inputs. Old inputs that this needs stay.
/// Layers and ports that stay keep their ids, and new ports come after them.
Result<Model> cut_model(const Model& model, const Cut& cut);

/// Feeds a tensor of the first model to an input of the second.
struct Link {
  std::string tensor;
  std::string input;
};

/// One model that does the work of both. Its ports are those of `first`, with their ids, then those
/// of `second`, without the outputs and inputs that `links` name. `prefix` goes before every name
/// that comes from `second`. Fails if two ports would have one name, or linked types differ.
/// Quantised values are converted to the scale of the input that they are linked to.
Result<Model> join_models(const Model& first, const Model& second, const std::vector<Link>& links,
                          std::string_view prefix = {});

/// Gives every dimension of that name a fixed extent. Fails if no input has one.
Status fix_dimension(Model& model, std::string_view name, int64_t extent);
/// Fixes, frees or renames one dimension of an input; a negative axis counts from the end. If it
/// was fixed, the extents declared for what is computed from the input become unknown. Sizes that
/// the model holds in constants, as for a Reshape, stay: `validate` finds those that no longer fit.
Status set_dimension(Model& model, Binding input, int axis, Dimension dimension);

/// Something that `validate` has to say about a layer.
struct Finding {
  enum class Kind {
    cycle,
    loose_slot,      // a required input has no source
    bad_layer,       // its type, its attributes or its number of slots
    mismatch,        // of shapes, element types or attribute values, whatever the dynamic sizes are
    trial_mismatch,  // the same, at the trial sizes; the model may run at others
    unchecked,       // the shapes from here on are not known without running the model
    unused,          // nothing reads any of its outputs
  };

  Kind kind = Kind::unchecked;
  /// A layer of the outermost graph. For a finding in a subgraph, it is the layer that holds it.
  uint32_t layer_id = 0;
  std::string message;  // names the layer, and any trial sizes

  /// Whether the model is wrong for certain.
  bool is_error() const;
};

/// An example of an input that the model will get. With null data it is only a type and a shape.
struct ExampleInput {
  std::string name;
  StoredView value;
};

struct ValidateOptions {
  /// These inputs replace the trial sizes, so a mismatch is certain for them. Give the elements of
  /// an input that decides a shape or a branch, and the layers in between are then computed.
  std::vector<ExampleInput> inputs{};
  /// Where custom layers are registered, and whose limits hold. With none, StandIns are
  /// `unchecked`.
  const Context* context = nullptr;
};

/// Lists all that is wrong with `model`. The list is empty if it was checked in full and is right.
/// Only the layers that depend on a wrong one go unreported. Shapes are checked by planning, in the
/// branches that are taken. All dynamic dimensions get one trial size, and several are tried before
/// a mismatch is reported. Fails only for wrong options or lack of memory.
Result<std::vector<Finding>> validate(const Model& model, const ValidateOptions& options = {});

/// What `visit_layers` shows of a layer. It is valid during the visitor's call.
struct VisitedLayer {
  const Layer& layer;
  /// The layer's own attributes, and its type's defaults for the others, sorted by name.
  std::span<const Attribute> attributes;
  /// For each input, the tensor of the Constant layer that it reads, or null.
  std::span<const Tensor* const> constants;
  /// The layer that holds the subgraph which this one is in, or null.
  const VisitedLayer* parent = nullptr;
};

/// Calls `visitor` for every layer, after its sources and before the layers of its subgraphs. Fails
/// on a cycle. The visitor must not change the model.
Status visit_layers(const Model& model, const std::function<void(const VisitedLayer&)>& visitor);

}  // namespace hunch
