#include "compare.h"

namespace hunch::test {
namespace {

struct CellType {
  const char* type;
  int64_t gates;
  std::vector<Attribute> attributes;
};

std::vector<CellType> cell_types() {
  return {
      {"RNN", 1, {}}, {"GRU", 3, {}}, {"GRU", 3, {{"linear_before_reset", 1}}}, {"LSTM", 4, {}}};
}

struct CellForm {
  int64_t steps = 4;
  int64_t rows = 5;
  int64_t size = 19;
  bool lengths = false;
  bool peepholes = false;
  std::vector<Attribute> attributes = {};
};

/// Every length from 0 to all steps comes up.
Inputs cell_inputs(Net& net, const CellForm& form) {
  Inputs inputs = {{"x", net.noise({form.steps, form.rows, 3})},
                   {"state", net.noise({2, form.rows, form.size})}};
  std::vector<double> lengths;
  lengths.reserve(static_cast<size_t>(form.rows));
  for (int64_t row = 0; row < form.rows; ++row) {
    lengths.push_back(static_cast<double>(form.steps - row % (form.steps + 1)));
  }
  if (form.lengths) inputs["lengths"] = tensor(DataType::int32, {form.rows}, lengths);
  return inputs;
}

/// In both directions, with a dynamic batch and time.
Net cell_net(const CellType& cell, CellForm form) {
  Net net;
  const int64_t columns = cell.gates * form.size;
  const Slot state = net.input("state", {2, "rows", form.size});
  std::vector<Slot> sources = {
      net.input("x", {"steps", "rows", 3}),
      net.constant(net.noise({2, columns, 3}, 1.f / 32)),
      net.constant(net.noise({2, columns, form.size}, form.size > 64 ? 1.f / 512 : 1.f / 128)),
      net.constant(net.noise({2, 2 * columns}, 1.f / 32)),
      form.lengths ? net.input("lengths", {"rows"}, DataType::int32) : nullptr,
      state};
  if (cell.gates == 4) sources.push_back(net.add("Neg", {state}));
  if (form.peepholes) sources.push_back(net.constant(net.noise({2, 3 * form.size}, 1.f / 32)));
  form.attributes.insert(form.attributes.end(), cell.attributes.begin(), cell.attributes.end());
  form.attributes.push_back({"direction", "bidirectional"});
  Layer& added = net.add(cell.type, sources, form.attributes, cell.gates == 4 ? 3 : 2)->layer();
  for (int i = 0; i < added.output_count(); ++i) net.output(&added.output(i));
  net.inputs = cell_inputs(net, form);
  return net;
}

}  // namespace

TEST_CASE("recurrent: every cell, direction and tail") {
  for (const CellType& cell : cell_types()) {
    for (int turn = 0; const int64_t size : {1, 3, 4, 7, 8, 13, 16, 21, 35}) {
      Net net;
      ++turn;
      const int64_t rows = size == 35 ? 14 : turn % 3 * 6 + 1;
      const int64_t steps = size == 35 ? 12 : 3;
      const int64_t directions = 1 + turn % 2;
      const bool batch_first = turn % 3 == 0;
      const bool lstm = cell.gates == 4;
      const Tensor weights = net.noise({directions, cell.gates * size, size}, 1.f / 64);
      std::vector<Slot> sources = {
          net.input(net.noise(batch_first ? Shape{rows, steps, 5} : Shape{steps, rows, 5})),
          net.constant(net.noise({directions, cell.gates * size, 5}, 1.f / 32)),
          turn % 4 == 0 ? net.input(weights) : net.constant(weights),
          turn == 2 ? nullptr : net.constant(net.noise({directions, 2 * cell.gates * size})),
          nullptr};
      for (int state = 0; turn % 4 != 1 && state < (lstm ? 2 : 1); ++state) {
        const Ints shape =
            batch_first ? Ints{rows, directions, size} : Ints{directions, rows, size};
        sources.push_back(net.input(net.noise(Shape(shape))));
      }
      std::vector<Attribute> attributes = cell.attributes;
      attributes.push_back({"layout", int64_t{batch_first}});
      attributes.push_back({"direction", std::string(directions == 2 ? "bidirectional"
                                                     : turn % 4 == 0 ? "reverse"
                                                                     : "forward")});
      Layer& added = net.add(cell.type, sources, attributes, lstm ? 3 : 2)->layer();
      for (int i = 0; i < added.output_count(); ++i) net.output(&added.output(i));
      compare(net, {"recurrent", {2e-6}});
    }
  }
}

TEST_CASE("recurrent: rows of their own lengths, as batch and time shrink") {
  for (const CellType& cell : cell_types()) {
    CellForm form = {.steps = 13, .rows = 50, .size = 12, .lengths = true};
    Net net = cell_net(cell, form);
    std::vector<Inputs> runs = {net.inputs};
    for (const auto& [steps, rows] : {std::pair(9, 31), {1, 3}, {5, 1}}) {
      form.steps = steps;
      form.rows = rows;
      runs.push_back(cell_inputs(net, form));
    }
    compare_rebound(net, runs, {"recurrent", {2e-6}});
  }
}

TEST_CASE("recurrent: the cell of a crowd multiplies its own input") {
  for (const CellType& cell : cell_types()) {
    for (const int64_t size : {5, 32}) {
      CellForm form = {.steps = 3, .rows = 49, .size = size};
      Net net = cell_net(cell, form);
      form.rows = 1;
      compare_rebound(net, {net.inputs, cell_inputs(net, form)}, {"recurrent", {2e-6}, "gemm"});
    }
  }
}

TEST_CASE("recurrent: threads that share a crowd or a wide cell change no bit") {
  const Context context({.threads = 2});
  for (const CellForm& form : {CellForm{.steps = 6, .rows = 200, .size = 40, .lengths = true},
                               CellForm{.steps = 4, .rows = 13, .size = 256}}) {
    const Net net = cell_net(cell_types().back(), form);
    Worker alone = net.worker({.threads = 1}, context);
    Worker shared = net.worker({.threads = 2}, context);
    const std::vector<Tensor> expected = run(alone);
    const std::vector<Tensor> found = run(shared);
    for (size_t i = 0; i < expected.size(); ++i) CHECK(difference(found[i], expected[i]) == "");
  }
}

TEST_CASE("recurrent: every activation, and clips") {
  for (const CellType& cell : cell_types()) {
    for (const char* name : {"Relu", "Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh",
                             "HardSigmoid", "Elu", "Softsign", "Softplus"}) {
      std::vector<std::string> names(cell.gates == 1 ? 2 : cell.gates == 3 ? 4 : 6, "Sigmoid");
      names.front() = names.back() = name;
      const std::vector<Attribute> attributes = {{"activations", names},
                                                 {"activation_alpha", std::vector{0.3f, 0.6f}},
                                                 {"activation_beta", std::vector{0.4f, 0.7f}},
                                                 {"clip", 1.25f}};
      compare(cell_net(cell, {.attributes = attributes}), {"recurrent", {2e-6}});
    }
  }
}

TEST_CASE("recurrent: peepholes and coupled gates") {
  for (const int64_t rows : {1, 14}) {
    for (const int64_t coupled : {0, 1}) {
      const CellForm form = {
          .rows = rows, .peepholes = true, .attributes = {{"input_forget", coupled}}};
      compare(cell_net(cell_types().back(), form), {"recurrent", {2e-6}});
    }
  }
}

TEST_CASE("recurrent: a wide cell divides its time steps, and a long one its sequence") {
  for (const CellType& cell : cell_types()) {
    const bool lstm = cell.gates == 4;
    const CellForm wide = {.steps = 2, .rows = 25, .size = 211, .lengths = true, .peepholes = lstm};
    CHECK(compare(cell_net(cell, wide), {"recurrent", {2e-6}}) > 8);
    const CellForm lengthy = {.steps = 1500, .rows = 1, .size = 8};
    CHECK(compare(cell_net(cell, lengthy), {"recurrent", {2e-6}}) > 6);
  }
  for (const CellType& cell : cell_types()) {
    compare(cell_net(cell, {.steps = 3, .rows = 1, .size = 100}), {"recurrent", {2e-6}});
  }
  for (const CellType& cell : cell_types()) {
    if (cell.gates == 1) continue;
    CHECK(compare(cell_net(cell, {.steps = 2, .rows = 1, .size = 530}), {"recurrent", {2e-6}}) > 8);
  }
}

}  // namespace hunch::test
