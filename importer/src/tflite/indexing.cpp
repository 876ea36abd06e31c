// Operators that read or write at indices.
#include <algorithm>
#include <limits>

#include "tflite/operators.h"
#include "tflite/weights.h"

namespace hunch::tflite {
namespace {

/// Takes from a table of weights before it is dequantised, so that the table stays small.
Term take_real(const FileTensor& table, const Term& indices, int64_t axis) {
  const Attributes along = {{"axis", axis}};
  if (table.block_scales || (table.quantization.axis && table.quantization.axis != axis)) {
    return compute("Gather", {table.dequantized(), indices}, along);
  }
  FileTensor taken = table;
  taken.stored = compute("Gather", {table.stored ? table.stored : table.value(), indices}, along);
  if (!table.quantization.axis) return taken.dequantized();

  // Each row has its own scale.
  Graph& graph = *indices.graph;
  Integers shape(static_cast<size_t>(table.stored.constant.shape().rank()), 1);
  check_index(axis, std::ssize(shape), "axis");
  shape[axis] = -1;
  const auto rows = [&](const Term& all) {
    return compute("Gather", {reshape(all, shape), indices}, along);
  };
  const Integers& zeros = table.quantization.zero_points;
  return (cast(taken.stored, DataType::float32) - rows(graph.reals({zeros.begin(), zeros.end()}))) *
         rows(graph.reals(table.quantization.scales));
}

void take(Operation& op, const FileTensor& table, const Term& indices, int64_t axis) {
  op.set_output(is_floating_point(op.output_descriptor().data_type())
                    ? take_real(table, indices, axis)
                    : compute("Gather", {table.value(), indices}, {{"axis", axis}}));
}

void convert_gather(Operation& op) {
  const auto& options = op.options<schema::GatherOptions>();
  if (options.batch_dims() == 0) {
    const FileTensor table = op.operand(0);
    return take(op, table, op.input(1),
                table.quantization.axis ? op.normalized_axis(0, options.axis()) : options.axis());
  }
  const int64_t batch = options.batch_dims() + (options.batch_dims() < 0 ? op.rank(1) : 0);
  const int64_t axis = op.normalized_axis(0, options.axis());
  require(batch >= 0 && batch <= axis && batch <= op.rank(1), "batch_dims cannot be {}",
          options.batch_dims());
  // GatherND indexes the axis after the batch, and leaves the indices' own axes there.
  const Term data = transpose(op.input(0), moved_axis(op.rank(0), axis, batch));
  const Term y =
      compute("GatherND", {data, unsqueeze(op.indices(1), {-1})}, {{"batch_dims", batch}});
  const int64_t own = op.rank(1) - batch;
  Integers order = moved_axis(op.rank(0) - 1 + own, 0, 0);
  std::rotate(order.begin() + batch, order.begin() + batch + own, order.begin() + axis + own);
  op.set_output(transpose(y, order));
}

void convert_embedding_lookup(Operation& op) {
  take(op, weights_of(op, 1, op.output_descriptor().data_type()), op.input(0), 0);
}

void convert_scatter_nd(Operation& op) {
  const Term updates = op.input(1);
  const Term zeros = compute("Expand", {like(updates, 0), op.list(2)});
  op.set_output(compute("ScatterND", {zeros, op.indices(0), updates},
                        {{"reduction", updates.type == DataType::boolean ? "max" : "add"}}));
}

void convert_sparse_to_dense(Operation& op) {
  const Term shape = op.list(1);
  const Term points =
      compute("Reshape", {op.indices(0), concat({op.graph().list({-1}), shape_of(shape)}, 0)});
  const Term values = compute("Expand", {op.input(2), slice(shape_of(points), 0, 0, 1)});
  op.set_output(compute("ScatterND", {compute("Expand", {op.input(3), shape}), points, values}));
}

/// A scatter, since the plan then need not know where the slice starts.
void convert_dynamic_update_slice(Operation& op) {
  const Term x = op.input(0);
  const Term update = op.input(1);
  const Term shape = shape_of(x);
  const Term sizes = shape_of(update);
  const Term starts = compute("Max", {compute("Min", {op.list(2), shape - sizes}), like(shape, 0)});
  Term places = like(shape, 0);
  Term first = places;
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    const Term extent = pick(shape, 0, axis);
    places = unsqueeze(places * extent, {-1}) + iota(pick(sizes, 0, axis));
    first = first * extent + pick(starts, 0, axis);
  }
  const Term y = compute("ScatterElements",
                         {reshape(x, {-1}), reshape(places, {-1}) + first, reshape(update, {-1})});
  op.set_output(compute("Reshape", {y, shape}, {{"allowzero", 1}}));
}

void convert_one_hot(Operation& op) {
  const Term indices = op.indices(0);
  const Term depth = reshape(op.indices(1), {});
  const Term values = concat({reshape(op.input(3), {1}), reshape(op.input(2), {1})}, 0);
  // In ONNX a negative index counts from the end.
  op.set_output(compute("OneHot",
                        {select(indices < like(indices, 0), depth, indices), depth, values},
                        {{"axis", op.options<schema::OneHotOptions>().axis()}}));
}

void convert_reverse_sequence(Operation& op) {
  const auto& options = op.options<schema::ReverseSequenceOptions>();
  const int64_t time = op.normalized_axis(0, options.sequence_axis());
  const int64_t batch = op.normalized_axis(0, options.batch_axis());
  if (time == batch) fail(ErrorCode::invalid_model, "the sequence and the batch share an axis");
  Integers order = {time, batch};
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    if (axis != time && axis != batch) order.push_back(axis);
  }
  const Term y = compute("ReverseSequence", {transpose(op.input(0), order), op.indices(1)});
  op.set_output(transpose(y, inverse_of(order)));
}

/// Rows of input 0 are combined into the rows that input 1 names, or into none if that is negative.
void combine_segments(Operation& op, const Term& count, const char* reduction, const Term& start) {
  Graph& graph = op.graph();
  const Term data = op.input(0);
  const Term ids = op.indices(1);
  const Term rows = reshape(count, {1});
  const Term row_shape =
      compute("Slice", {shape_of(data), shape_of(shape_of(ids)), graph.list({INT64_MAX})});
  const Term all = compute("Expand", {start, concat({rows + like(rows, 1), row_shape}, 0)});
  const Term targets = unsqueeze(select(ids < like(ids, 0), reshape(count, {}), ids), {-1});
  const Term y = compute("ScatterND", {all, targets, data}, {{"reduction", reduction}});
  op.set_output(compute("Slice", {y, graph.list({0}), rows}));
}

void convert_segment_sum(Operation& op) {
  const Term last = compute("ReduceMax", {concat({op.list(1), op.graph().list({-1})}, 0)});
  combine_segments(op, last + like(last, 1), "add", like(op.input(0), 0));
}

template <bool largest>
void convert_segment_extreme(Operation& op) {
  const Term data = op.input(0);
  // A Cast to an integer saturates.
  constexpr double most = std::numeric_limits<float>::max();
  combine_segments(op, op.indices(2), largest ? "max" : "min", like(data, largest ? -most : most));
}

/// Booleans [rows, columns].
Term diagonal_of(const Term& rows, const Term& columns) {
  return compute("Equal", {unsqueeze(iota(rows), {1}), iota(columns)});
}

void convert_matrix_diag(Operation& op) {
  const Term x = op.input(0);
  const Term size = extent_of(x, -1);
  op.set_output(select(diagonal_of(size, size), unsqueeze(x, {-1}), op.operand(0).stored_zero()));
}

void convert_matrix_set_diag(Operation& op) {
  const Term x = op.input(0);
  const Term values = op.input(1);
  const Term rows = extent_of(x, -2);
  const Term sources = compute("Min", {iota(rows), extent_of(values, -1) - like(rows, 1)});
  const Term by_row = unsqueeze(compute("Gather", {values, sources}, {{"axis", -1}}), {-1});
  op.set_output(select(diagonal_of(rows, extent_of(x, -1)), by_row, x));
}

void convert_unique(Operation& op) {
  const Term x = op.input(0);
  const Terms found =
      op.graph().add("Unique", {x}, {{"sorted", 0}}, {x.type, DataType::int64, DataType::int64});
  op.set_outputs({found[0], found[2]});
}

}  // namespace

OperatorRows indexing_operators() {
  return {
      {"DYNAMIC_UPDATE_SLICE", convert_dynamic_update_slice},
      {"EMBEDDING_LOOKUP", convert_embedding_lookup},
      {"GATHER", convert_gather, OperatorKind::moving},
      {"GATHER_ND",
       [](Operation& op) {
         op.set_output(compute("GatherND", {op.input(0), op.indices(1)}));
       },
       OperatorKind::moving},
      {"MATRIX_DIAG", convert_matrix_diag},
      {"MATRIX_SET_DIAG", convert_matrix_set_diag},
      {"ONE_HOT", convert_one_hot},
      {"REVERSE_SEQUENCE", convert_reverse_sequence},
      {"SCATTER_ND", convert_scatter_nd},
      {"SEGMENT_SUM", convert_segment_sum},
      {"SPARSE_TO_DENSE", convert_sparse_to_dense},
      {"UNIQUE", convert_unique},
      {"UNSORTED_SEGMENT_MAX", convert_segment_extreme<true>},
      {"UNSORTED_SEGMENT_MIN", convert_segment_extreme<false>},
      {"UNSORTED_SEGMENT_PROD",
       [](Operation& op) { combine_segments(op, op.indices(2), "mul", like(op.input(0), 1)); }},
      {"UNSORTED_SEGMENT_SUM",
       [](Operation& op) { combine_segments(op, op.indices(2), "add", like(op.input(0), 0)); }},
      {"WHERE",
       [](Operation& op) {
         op.set_output(transpose(compute("NonZero", {op.input(0)}), {1, 0}));
       }},
  };
}

}  // namespace hunch::tflite
