// One use of one of the file's subgraphs: what its tensors stand for, as its operators are
// converted in order.
#pragma once

#include "tflite/file_tensor.h"
#include "tflite/tensors.h"

namespace hunch::tflite {

/// What all the scopes of one import share.
struct ImportState {
  ImportState(std::span<const std::byte> bytes, const Limits& limits)
      : file(bytes, limits), constants(file) {}

  File file;
  Constants constants;
  int depth = 0;
};

/// The present value of each variable tensor and resource variable. The former are known by
/// `variable_key`, and the latter as "resource NAME".
using Variables = std::map<std::string, Term>;
std::string variable_key(int64_t subgraph, int64_t tensor);

class Scope {
 public:
  Scope(ImportState& source, Graph& graph, Variables& variables, int64_t subgraph);

  ImportState& source() const { return source_; }
  Graph& graph() const { return graph_; }
  Variables& variables() const { return variables_; }
  const schema::Subgraph& subgraph() const { return subgraph_; }

  /// Adds the subgraph's layers to the graph, and gives its outputs.
  std::vector<FileTensor> convert(const std::vector<FileTensor>& arguments);

  const schema::Tensor& tensor(int64_t index) const;
  TensorDescriptor descriptor(int64_t index) const;
  /// The subgraph's variable tensors that are not among its inputs.
  Integers variable_tensors() const;
  Term initial_state(int64_t index) const;
  /// Throws if nothing has given the tensor a value.
  FileTensor get(int64_t index) const;
  void set(int64_t index, FileTensor operand);

  /// Runs `body`, and names the tensor in its errors.
  template <class Body>
  decltype(auto) about(int64_t index, Body&& body) const {
    const std::string_view name = text_of(tensor(index).name());
    return with_context([&] { return text("tensor {} '{}'", index, name); }, body);
  }

 private:
  FileTensor read_constant(int64_t index) const;

  ImportState& source_;
  Graph& graph_;
  Variables& variables_;
  int64_t index_;
  const schema::Subgraph& subgraph_;
  std::map<int64_t, FileTensor> values_;
};

/// A complex tensor from its parts along the last axis of `pairs`.
FileTensor complex_operand(const Term& pairs);

}  // namespace hunch::tflite
