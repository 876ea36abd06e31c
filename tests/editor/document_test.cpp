#include <cmath>

#include "editor/panels/graph_panel.h"
#include "opened.h"

namespace hunch::test {
namespace {

using namespace editor;
using Floats = std::vector<float>;

TEST_CASE("a fused layer's tensor can be read, on each back end") {
  Opened file(root_model(0));
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    file.project.set_run_settings({backend});
    file.type(0, "1 4 9 16");
    CHECK(file.values("root") == Floats{1, 2, 3, 4});
    CHECK(file.values("clamp") == Floats{2, 4, 6, 8});
    CHECK(file.values("shift") == Floats{0, 0, 0, 0});
    // Without the survey's copy, it takes a run of its own.
    file.document.advance_inputs({floats({1, 4}, {25, 36, 49, 64})});
    CHECK(file.values("root") == Floats{5, 6, 7, 8});
  }
}

TEST_CASE("a tensor in a branch can be read while the branch is taken") {
  const OnnxGraph yes{.nodes = {{"Neg", {"x"}, {"n"}, {}, "negate"}, {"Exp", {"n"}, {"a"}}},
                      .outputs = {{"a"}}};
  const OnnxGraph no{.nodes = {{"Abs", {"x"}, {"m"}, {}, "magnitude"}, {"Exp", {"m"}, {"b"}}},
                     .outputs = {{"b"}}};
  Opened file(encode(
      {.graph = {
           .inputs = {{"x", {DataType::float32, {2}}}, {"c", {DataType::boolean, {}}}},
           .nodes = {{"If", {"c"}, {"y"}, {{"then_branch", yes}, {"else_branch", no}}, "choose"}},
           .outputs = {{"y"}}}}));
  file.type(0, "-1, 2");
  file.type(1, "true");
  CHECK(file.values("negate") == Floats{1, -2});
  CHECK(contains(file.view("magnitude").why_not, "not taken"));
  CHECK(file.values("choose")[0] == doctest::Approx(std::exp(1.0)));
  file.type(1, "false");
  CHECK(file.values("magnitude") == Floats{1, 2});
}

TEST_CASE("a tensor in a loop has an entry for each pass, and so has its time") {
  Opened file(loop_model());
  file.type(0, "10 20");
  file.type(1, "3");
  CHECK(file.values("increment") == Floats{11, 21, 12, 22, 13, 23});
  CHECK(file.view("increment").value->tensor.shape() == Shape{3, 2});
  CHECK(file.document.timings()->steps_of_layer.contains(&file.layer("increment")));
}

TEST_CASE("a tensor in a scan has an entry for each pass") {
  const OnnxGraph body{.inputs = {{"item"}},
                       .nodes = {{"Neg", {"item"}, {"n"}, {}, "negate"}, {"Abs", {"n"}, {"out"}}},
                       .outputs = {{"out"}}};
  Opened file(encode({.graph = {.inputs = {{"x", {DataType::float32, {3, 1}}}},
                                .nodes = {{"Scan",
                                           {"x"},
                                           {"y"},
                                           {{"body", body},
                                            {"num_scan_inputs", int64_t{1}},
                                            {"scan_output_directions", std::vector<int64_t>{1}}},
                                           "scan"}},
                                .outputs = {{"y"}}}}));
  file.type(0, "1 2 3");
  CHECK(file.values("negate") == Floats{-1, -2, -3});
  CHECK(file.values("scan") == Floats{3, 2, 1});
}

TEST_CASE("a sequence is passed over, and what reads it is shown") {
  const int64_t second = 1;
  Opened file(encode({.graph = {.inputs = {{"x", {DataType::float32, {2, 2}}}},
                                .initializers = {{"at", unwrap(Tensor::copy_of({&second, {}}))}},
                                .nodes = {{"SplitToSequence", {"x"}, {"s"}, {}, "split"},
                                          {"SequenceAt", {"s", "at"}, {"p"}, {}, "pick"},
                                          {"Neg", {"p"}, {"y"}}},
                                .outputs = {{"y"}}}}));
  file.type(0, "1 2 3 4");
  CHECK(file.document.survey()->first_failure == nullptr);
  CHECK(contains(file.view("split").why_not, "sequence"));
  CHECK(file.values("pick") == Floats{3, 4});
}

TEST_CASE("a layer that is wrongly given a sequence is marked as the one that fails") {
  Opened file(encode({.graph = {.inputs = {{"x", {DataType::float32, {2, 2}}}},
                                .nodes = {{"SplitToSequence", {"x"}, {"s"}, {}, "split"},
                                          {"Neg", {"s"}, {"y"}, {}, "negate"}},
                                .outputs = {{"y"}}}}));
  file.type(0, "1 2 3 4");
  const OutputSlot* failure = file.document.survey()->first_failure;
  REQUIRE(failure != nullptr);
  CHECK(failure->layer().name() == "negate");
}

TEST_CASE("what comes before an unsupported operator runs, and the operator is marked") {
  Opened file(mystery_model());
  file.type(0, "-1 2 -3");
  CHECK(contains(file.document.run_error(), "Mystery"));
  CHECK(file.values("before") == Floats{1, 2, 3});
  CHECK(contains(file.view("after").why_not, "Mystery"));
  const GraphDecorations marks = decorate(file.document);
  CHECK(marks.layers.at(file.layer("odd").id()).mark == LayerMark::unsupported);
  CHECK(marks.layers.at(file.layer("after").id()).mark == LayerMark::none);
}

TEST_CASE("the layer at which a run fails is found") {
  Opened file(
      encode({.graph = {.inputs = {{"x", {DataType::float32, {3}}}, {"i", {DataType::int64, {40}}}},
                        .nodes = {{"Abs", {"x"}, {"a"}, {}, "fine"},
                                  {"Gather", {"a", "i"}, {"g"}, {}, "look up"},
                                  {"Neg", {"g"}, {"y"}}},
                        .outputs = {{"y"}}}}));
  file.type(1, "7");
  CHECK(contains(file.document.run_error(), "look up"));
  CHECK(file.document.survey()->first_failure == &file.layer("look up").output());
  CHECK(decorate(file.document).layers.at(file.layer("look up").id()).mark == LayerMark::failed);
  file.type(1, "2");
  CHECK(file.document.run_error().empty());
}

TEST_CASE("the search for a NaN names its cause") {
  const auto verdict = [](float planted, const char* input) {
    Opened file(root_model(planted));
    file.type(0, input);
    file.document.find_first_nan();
    file.finish();
    return file.document.notice.text;
  };
  CHECK(verdict(0, "1") == "No tensor holds a NaN or an infinity.");
  CHECK(verdict(2, "1") ==
        "The first NaN is in 'root'. What it reads is finite, so the layer makes it.");
  CHECK(verdict(NAN, "1") == "The first NaN is in 'move'. Its weight 'shift' holds NaN.");
  CHECK(verdict(0, "1 nan") == "The first NaN is in 'x'. It is in the input itself.");
  CHECK(verdict(0, "-inf") == "The first NaN is in 'root'. It reads an infinity from 'moved'.");
  CHECK(verdict(0, "inf") == "No tensor holds a NaN. The first infinity is in 'x'.");
}

TEST_CASE("a comparison with another model starts to diverge where they differ") {
  Opened file(root_model(0));
  file.type(0, "4");
  file.document.compare_with({"other", Backend::cpu, [](const Model& own) {
                                Model other = own.clone();
                                other.find_layer("two")->set_attribute("value", floats({}, {2.5f}));
                                return other;
                              }});
  file.finish();
  REQUIRE(file.document.comparison());
  const Difference* first = file.document.comparison()->first_beyond(1e-3);
  REQUIRE(first);
  CHECK(first->tensor->name() == "doubled");
  CHECK(first->largest == 1);
  CHECK(first->relative == doctest::Approx(0.2));
  file.document.side = Side::rival;
  CHECK(file.values("clamp") == Floats{5, 5, 5, 5});
  file.document.side = Side::difference;
  CHECK(file.values("clamp") == Floats{-1, -1, -1, -1});

  file.type(0, "16");  // compares again
  CHECK(file.document.comparison()->first_beyond(1e-3)->largest == 2);
}

TEST_CASE("a run that never ends can be stopped, and another takes its place") {
  Opened file(loop_model());
  const auto start_endless_run = [&] {
    file.project.sources[1] = {.kind = InputSource::Kind::constant,
                               .constant = "9000000000000000000"};
    file.project.apply_inputs();
    file.until([&] { return file.project.activity().value().label == "Running"; });
  };
  start_endless_run();
  file.document.viewed();
  file.document.stop();
  CHECK(file.document.viewed().why_not == "The run was stopped.");
  CHECK(!file.project.activity());
  file.type(1, "2");
  CHECK(file.values("repeat")[0] == file.values("x")[0] + 1 + 1);

  file.values("repeat");
  start_endless_run();
  CHECK(file.document.awaits_trace());
  file.document.stop();
  CHECK(!file.document.viewed().value);  // it was of the last input
  CHECK(!file.document.awaits_trace());
}

TEST_CASE("a continuous run carries the model's state along") {
  const TensorDescriptor one(DataType::float32, {1});
  Opened file(encode({.graph = {.inputs = {{"count", one}},
                                .initializers = {{"one", floats({}, {1})}},
                                .nodes = {{"Add", {"count", "one"}, {"next"}, {}, "add"}},
                                .outputs = {{"next", one}}}}));
  write(ImportSettings::path_for(file.path),
        unwrap(ImportSettings{.inputs = {{"count", {.feed_back = {{"next"}}}}}}.to_json()));
  file.project.close();
  file.project.open(file.path);
  file.finish();
  CHECK(file.values("add") == Floats{1});
  file.document.set_continuous(true);
  file.until([&] { return floats_of(file.document.outputs()[0])[0] > 1; });
  file.document.set_continuous(false);
  file.finish();
  CHECK(file.values("add")[0] == file.values("count")[0] + 1);
}

TEST_CASE("timings name their layers, and frames hold all the steps") {
  Opened file(dense_model());
  file.project.extents["batch"] = 512;
  file.project.apply_inputs();
  file.finish();
  const Timings& timings = *file.document.timings();
  CHECK(timings.multiply_adds == 512 * 64 * 64);
  const StepTiming& dense =
      timings.steps[timings.steps_of_layer.find(&file.layer("dense"))->second];
  CHECK(dense.layers == std::vector{&file.layer("dense"), &file.layer("squash")});
  CHECK(dense.median <= dense.p99);
  REQUIRE(timings.machine);
  CHECK(dense.limit.seconds >= 512 * 64 * 64 / timings.machine->operations_per_second);

  file.document.frames(1e-9);
  file.finish();
  const RunTrace& trace = *file.document.frames(1e-9);
  REQUIRE(trace.frames.size() > 1);
  size_t next = 0;
  for (const TraceFrame& frame : trace.frames)
    CHECK(frame.first_slice == std::exchange(next, frame.end_slice));
  CHECK(next == trace.tracks[0].slices.size());
}

TEST_CASE("a trace has a track for each thread that worked") {
  const Outline outline{Model()};
  using namespace std::chrono_literals;
  const TimelineSlice slices[] = {
      {.begin = 1000us, .end = 1010us, .track = 1, .track_name = "caller", .is_call = true},
      {.begin = 1001us, .end = 1009us, .track = 1, .track_name = "caller", .name = "a"},
      {.begin = 1002us, .end = 1008us, .track = 101, .track_name = "helper 1", .name = "a"}};
  const RunTrace trace = make_run_trace(slices, outline);
  REQUIRE(trace.tracks.size() == 2);
  CHECK(trace.tracks[1].name == "helper 1");
  CHECK(trace.tracks[1].slices[0].begin * 1e6 == doctest::Approx(2));
  CHECK(trace.duration * 1e6 == doctest::Approx(10));
  CHECK(trace.frames[0].end_slice == 1);
}

}  // namespace
}  // namespace hunch::test
