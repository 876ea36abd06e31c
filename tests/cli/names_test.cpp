// Names from a model stay text, in whatever the command prints or writes.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "hunch/import.h"
#include "sandbox.h"
#include "support/awkward_names.h"
#include "tools/io/ports.h"

namespace hunch::test {
namespace {

TEST_CASE("file names are safe and distinct") {
  const auto stems = [](const Words& names) { return join(io::safe_file_stems(names), " "); };
  CHECK(stems({"../up", "/abs", "C:\\x", "-rf", "", "a b:0"}) == "_.._up _abs C__x _-rf _ a_b_0");
  CHECK(stems({"a/b", "a_b", "a:b", "a_b_2"}) == "a_b_3 a_b a_b_4 a_b_2");
  CHECK(stems({"y", "Y"}) == "y Y_2");
  CHECK(stems({"NUL", "com1.x", "common"}) == "_NUL _com1.x common");
  const std::string kept(100, 'x');
  CHECK(stems({kept + "1", kept + "2"}) == text("{0} {0}_2", kept));
}

TEST_CASE("printable keeps text and escapes the rest") {
  const std::string plain = "a/b: \xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x8e\xae";
  CHECK(printable(plain) == plain);
  CHECK(printable({"\x1b[2J\n\0\x7f", 7}) == R"(\x1b[2J\x0a\x00\x7f)");
  CHECK(printable("\xc2\x9b") == R"(\xc2\x9b)");                  // a control character
  CHECK(printable("\xe2\x80\xa8") == R"(\xe2\x80\xa8)");          // a line separator
  CHECK(printable("\xc0\xaf") == R"(\xc0\xaf)");                  // overlong
  CHECK(printable("\xed\xa0\x80") == R"(\xed\xa0\x80)");          // a surrogate
  CHECK(printable("\xf4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");  // beyond Unicode
  CHECK(printable("\xffz\xe6\x97") == R"(\xffz\xe6\x97)");
  CHECK(printable("a\xc3\xa9z", 2) == "a...");
  CHECK(printable_lines("a\r\nb") == "a\\x0d\nb");
}

struct AwkwardModel : Sandbox {
  AwkwardModel() {
    write("m.onnx", awkward_model());
    write("x.npy", npy(tensor_of<float>({1, 2}, {1, -2})));
  }

  /// Whether it is valid UTF-8 with no control character but line breaks.
  static bool is_text(const std::string& output) { return printable_lines(output) == output; }
};

TEST_CASE_FIXTURE(AwkwardModel, "names reach a terminal as text, and forge no line") {
  for (const Words& arguments :
       std::vector<Words>{{"inspect", "m.onnx"},
                          {"run", "m.onnx", "-i", "x.npy"},
                          {"bench", "m.onnx", "--seconds", "0"},
                          {"import", "m.onnx", "-o", "a.hunch", "-i", "x.npy"},
                          {"run", "m.onnx", "-i", "absent=x.npy"}}) {
    const Outcome outcome = hunch(arguments);
    const std::string all = outcome.out + outcome.err;
    CAPTURE(arguments[0]);
    CHECK(is_text(all));
    check_contains(all, {R"(\x1b[2J\x0aforged)"});
  }
}

TEST_CASE_FIXTURE(AwkwardModel, "the library's messages are text too") {
  const Model model = unwrap(import_model(path("m.onnx")));
  const std::string message = error_of([&] { io::port_index(model.outputs(), "y", "output"); });
  CHECK(is_text(message));
  check_contains(message, {R"(nul\x00inside)"});
}

TEST_CASE_FIXTURE(AwkwardModel, "names come back out of JSON and traces, also from an asset") {
  using Json = nlohmann::json;
  succeeds({"import", "m.onnx", "-o", "m.hunch"});
  const Json inspected = Json::parse(succeeds({"inspect", "m.hunch", "--json"}));
  const Json timed =
      Json::parse(succeeds({"bench", "m.hunch", "--seconds", "0", "--json", "--trace", "t.json"}));
  const Json trace = Json::parse(read("t.json"));
  CHECK(is_text(read("t.json")));
  std::set<std::string> steps;
  std::set<std::string> events;
  for (const Json& step : timed["layers"]) {
    for (const Json& name : step["names"]) steps.insert(name.get<std::string>());
  }
  for (const Json& event : trace["traceEvents"]) events.insert(event["name"].get<std::string>());
  for (size_t i = 0; std::string name : awkward_names()) {
    if (name == "not \xff UTF-8") name = "not \xef\xbf\xbd UTF-8";
    CAPTURE(i);
    CHECK((inspected["outputs"][i++]["name"] == name));
    CHECK(steps.contains(name));
    CHECK(events.contains(name));
  }
}

TEST_CASE_FIXTURE(AwkwardModel, "names stay inside the labels of a DOT graph") {
  const std::string dot = succeeds({"inspect", "m.onnx", "--dot"});
  CHECK(is_text(dot));
  const auto outside_quotes = [](const std::string& graph) {
    std::string outside;
    bool quoted = false;
    for (size_t i = 0; i < graph.size(); ++i) {
      if (graph[i] == '"') quoted = !quoted;
      if (!quoted) outside += graph[i];
      if (quoted && graph[i] == '\\') ++i;
    }
    return outside;
  };
  write("plain.onnx", awkward_model(true));
  CHECK(outside_quotes(dot) == outside_quotes(succeeds({"inspect", "plain.onnx", "--dot"})));
  check_contains(dot, {R"(\"]; \\N <b>&amp;lt;)"});
  CHECK(dot.size() < 16384);
}

TEST_CASE_FIXTURE(AwkwardModel, "each output gets a file of its own, inside the folder") {
  const auto report = nlohmann::json::parse(
      succeeds({"run", "m.onnx", "-i", "x.npy", "-o", "deep/er/out", "--json"}));
  std::set<std::string> files;
  for (const auto& output : report["outputs"]) {
    const std::string file = output["file"];
    CHECK(exists("deep/er/out/" + file));
    files.insert(fold_case(file));
  }
  CHECK(files.size() == awkward_names().size());
  CHECK(io::list_folder(path("deep/er/out")).size() == files.size());
  CHECK(io::list_folder(path("deep/er")) == Words{"out"});
  CHECK(io::list_folder(path("deep")) == Words{"er"});
}

TEST_CASE_FIXTURE(AwkwardModel, "generated C holds no name but a safe form of its file's") {
  succeeds({"import", "m.onnx", "-o", "m.hunch", "--embed", "1 a-b\xc3\xa9.c"});
  const std::string source = read("1 a-b\xc3\xa9.c");
  check_contains(source, {"const void* _1_a_b___data(void)"});
  for (const std::string& name : awkward_names()) {
    if (name.size() > 3) CHECK(source.find(name) == std::string::npos);
  }
}

TEST_CASE_FIXTURE(Sandbox, "a model cannot put a command into a depfile") {
  std::string model = external_model();
  model.replace(model.find("weights.bin"), 11, "w;true .bin");
  write("m.onnx", model);
  write("w;true .bin", diagonal_weights(1));
  fails(1, {"import", "m.onnx", "-o", "m.hunch", "--depfile", "m.d"}, {"semicolon"});
  CHECK(!exists("m.d"));
}

}  // namespace
}  // namespace hunch::test
