// Small models, and ways to run them, for the tests of editing.
#pragma once

#include <doctest/doctest.h>

#include "base/failure.h"
#include "hunch/context.h"
#include "support/run_layer.h"

namespace hunch::test {

using Numbers = std::vector<double>;
using Names = std::vector<std::string>;

TensorDescriptor floats_of(std::vector<Dimension> shape);
/// A layer's first output, which is named like the layer.
OutputSlot* add(Model& model, std::string type, const std::string& name,
                const std::vector<OutputSlot*>& sources);
Subgraph as_subgraph(Model model);

/// hidden = x [batch, 3] times [[1, 0], [0, 1], [1, -1]], in the layer "dense"; y = Relu(hidden).
Model dense_relu();
/// For it, `hidden` is {4, -1, 10, -1} and `y` is {4, 0, 10, 0}.
Tensor two_rows();

Names names_of(const std::vector<Port>& ports);
/// The elements of every output, one after another. Both back ends must agree.
Numbers results(const Model& model, const std::vector<Tensor>& inputs,
                const Context& context = Context());

void check_holds(const std::string& message, const Names& parts);
template <class T>
void check_fails(const Result<T>& result, const Names& parts) {
  check_holds(result ? "no error" : result.error().message, parts);
}

}  // namespace hunch::test
