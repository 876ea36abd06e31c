// Einsum, as views, sums and one matrix product for each further operand.
#include <algorithm>
#include <map>

#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// A letter for each axis. The axes under an ellipsis are labelled 1, 2, ... from the last.
using Labels = std::string;

struct Factor {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// The labels that are, or are not, among `others`.
Labels filter(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](char label) { return has(others, label) != among; });
  return labels;
}

/// `ellipsis` is the number of axes that "..." stands for.
Labels parse_term(const std::string& term, int64_t ellipsis) {
  Labels labels = term;
  const size_t dots = labels.find("...");
  if (dots != Labels::npos) labels.erase(dots, 3);
  require(std::ranges::all_of(labels, is_letter),
          "the term '{}' should hold only letters and at most one ellipsis", term);
  for (char label = 1; dots != Labels::npos && label <= ellipsis; ++label) {
    labels.insert(dots, 1, label);
  }
  return labels;
}

/// With a repeated label, the diagonal.
Factor make_term(const Value& value, const std::string& written) {
  const Labels labels = parse_term(written, value.rank() - (std::ssize(written) - 3));
  require(std::ssize(labels) == value.rank(), "the term '{}' does not fit {}", written,
          to_string(value));
  Factor term{value, {}};
  term.value.shape.clear();
  term.value.strides.clear();
  for (int axis = 0; axis < value.rank(); ++axis) {
    const size_t earlier = term.labels.find(labels[axis]);
    if (earlier == Labels::npos) {
      term.labels += labels[axis];
      term.value.shape.push_back(value.dim(axis));
      term.value.strides.push_back(value.stride(axis));
      continue;
    }
    require(term.value.shape[earlier] == value.dim(axis),
            "the axes that '{}' repeats should have one extent, but the input is {}", written,
            to_string(value));
    term.value.strides[earlier] = term.value.strides[earlier] + value.stride(axis);
  }
  return term;
}

/// Gives each label one extent in all terms.
void broadcast_terms(std::vector<Factor>& terms) {
  std::map<char, Dims> extents;
  for (const Factor& term : terms) {
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      Dims& extent = extents[term.labels[axis]];
      extent = broadcast_shapes(extent, {term.value.shape[axis]});
    }
  }
  for (Factor& term : terms) {
    Dims shape;
    for (const char label : term.labels) shape.push_back(extents[label][0]);
    term.value = broadcast_to(term.value, shape);
  }
}

std::vector<int> axes_of(const Factor& term, const Labels& labels) {
  std::vector<int> axes;
  for (const char label : labels) axes.push_back(static_cast<int>(term.labels.find(label)));
  return axes;
}

Dims shape_of(const Factor& term, const Labels& labels) {
  Dims shape;
  for (const int axis : axes_of(term, labels)) shape.push_back(term.value.dim(axis));
  return shape;
}

Factor sum_all_but(const Factor& term, const Labels& kept) {
  const std::vector<int> axes = axes_of(term, filter(term.labels, kept, false));
  if (axes.empty()) return term;
  return {reduce(term.value, kernels::ReduceOp::sum, axes, false), filter(term.labels, kept, true)};
}

Value as_matrices(const Factor& term, const Labels& batch, const Labels& rows,
                  const Labels& columns) {
  Dims shape = shape_of(term, batch);
  shape.push_back(product(shape_of(term, rows)));
  shape.push_back(product(shape_of(term, columns)));
  return reshape(transpose(term.value, axes_of(term, batch + rows + columns)), shape);
}

/// The product, summed over the labels that are not `needed`.
Factor contract(const Factor& left, const Factor& right, const Labels& needed) {
  const Factor a = sum_all_but(left, needed + right.labels);
  const Factor b = sum_all_but(right, needed + left.labels);
  const Labels shared = filter(a.labels, b.labels, true);
  const Labels batch = filter(shared, needed, true);
  const Labels inner = filter(shared, needed, false);
  const Labels rows = filter(a.labels, shared, false);
  const Labels columns = filter(b.labels, shared, false);
  const Labels labels = batch + rows + columns;
  require_supported(labels.size() + 2 <= kernels::max_dims, "a partial product would have {} axes",
                    labels.size());

  const Value first = as_matrices(a, batch, rows, inner);
  const Value second = as_matrices(b, batch, inner, columns);
  Dims shape = shape_of(a, batch + rows);
  for (const Dim extent : shape_of(b, columns)) shape.push_back(extent);
  return {reshape(inner.empty() ? first * second : matmul(first, second), shape), labels};
}

/// The result's labels, from what follows the arrow, if there is one. `all` joins the terms'.
Labels result_labels(const std::string& equation, const Labels& all) {
  int64_t ellipsis = 0;
  while (has(all, static_cast<char>(ellipsis + 1))) ++ellipsis;
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) {
    const std::string_view terms = equation;
    Labels labels = parse_term("...", ellipsis);
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(terms, label) == 1) labels += label;
    }
    return labels;
  }
  Labels labels = parse_term(equation.substr(arrow + 2), ellipsis);
  for (const char label : labels) {
    require(has(all, label) && std::ranges::count(labels, label) == 1,
            "the result's label '{}' should occur once there, and in some input", label);
  }
  return labels;
}

void lower_einsum(Lowering& l) {
  std::string equation = l.string("equation");
  std::erase(equation, ' ');
  const std::string left = equation.substr(0, equation.find("->"));
  require(std::ranges::count(left, ',') + 1 == l.input_count(),
          "the equation '{}' should have a term for each of the {} inputs", equation,
          l.input_count());

  std::vector<Factor> terms;
  std::map<char, int> last_use;
  size_t begin = 0;
  for (int i = 0; i < l.input_count(); ++i) {
    const size_t end = std::min(left.find(',', begin), left.size());
    require_same_type(typed_input(l, i, Types::numbers), l.input(0), "every input");
    terms.push_back(make_term(l.input(i), left.substr(begin, end - begin)));
    for (const char label : terms.back().labels) last_use[label] = i;
    begin = end + 1;
  }
  broadcast_terms(terms);
  const auto used_after = [&](int index) {
    Labels labels;
    for (const auto& [label, last] : last_use) {
      if (last > index) labels += label;
    }
    return labels;
  };

  const Labels wanted = result_labels(equation, used_after(-1));
  Factor result = terms[0];
  for (int i = 1; i < l.input_count(); ++i) {
    result = contract(result, terms[i], wanted + used_after(i));
  }
  result = sum_all_but(result, wanted);
  l.set_output(transpose(result.value, axes_of(result, wanted)));
}

}  // namespace

LayerRows einsum_layers() {
  return {
      {"Einsum",
       "Inputs...",
       "Output",
       {required_attribute("equation", AttributeKind::string)},
       lower_einsum},
  };
}

}  // namespace hunch
