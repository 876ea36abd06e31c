// A model as a graph for Graphviz.
#pragma once

#include "hunch/model.h"

namespace hunch::cli {

void print_dot(const Model& model);

}  // namespace hunch::cli
