// Decodes ONNX's tensors and types.
#pragma once

#include "import_budget.h"
#include "onnx/proto.h"

namespace hunch::onnx {

/// Throws, with the type's name, if Hunch lacks it.
DataType to_data_type(int64_t onnx_type);

/// For a model's input or output. Throws if Hunch cannot take or give such a value.
TensorDescriptor port_descriptor(const ValueInfoProto& value);
/// For any other value: as much of it as a descriptor can say.
TensorDescriptor hint_descriptor(const ValueInfoProto& value);

/// The result owns its elements. External ones are looked for in `folder`.
Tensor read_tensor(const TensorProto& proto, std::string_view folder);

/// Reads the tensors of one model, each once however often a function that holds it is inlined.
class TensorCache {
 public:
  TensorCache(std::string_view folder, ImportBudget& budget) : folder_(folder), budget_(budget) {}

  /// A sparse tensor is made dense.
  const Tensor& get(const StoredTensor& stored);

 private:
  Tensor read(const TensorProto& proto);
  Tensor read_sparse(const StoredTensor& stored);

  std::string_view folder_;
  ImportBudget& budget_;
  std::map<const StoredTensor*, Tensor> tensors_;
};

}  // namespace hunch::onnx
