// Label files as people save them.
#include "importer/src/labels/labels.h"

#include "hunch/model.h"
#include "sandbox.h"

namespace hunch::test {
namespace {

/// The labels between bars, or the error.
std::string labels_in(std::string_view content, std::string_view name = "labels.txt") {
  const auto found = guarded([&] { return parse_labels(content, name); });
  return found ? join(*found, "|") : "error: " + found.error().message;
}

/// As Windows PowerShell saves ASCII.
std::string as_windows_text(std::string_view content) {
  std::string saved = "\xFF\xFE";
  for (const char c : content) {
    if (c == '\n') saved += {'\r', '\0'};
    saved += {c, '\0'};
  }
  return saved;
}

TEST_CASE("labels: every form gives the same classes, whatever the file is called") {
  for (const std::string content : {
           R"(["cat", "sea lion", "owl"])",
           "[\n  \"cat\",\n  \"sea lion\",\n  \"owl\",\n]\n",
           "['cat', 'sea lion', \"owl\"]",
           R"({"2": "owl", "0": "cat", "1": "sea lion"})",
           R"({"owl": 2, "cat": 0, "sea lion": 1})",
           "{0: 'cat',\n 1: 'sea lion',\n 2: 'owl'}",
           R"({"0": ["n01", "cat"], "1": ["n02", "sea lion"], "2": ["n03", "owl"]})",
           R"({"architectures": ["Net"], "eps": 1e-12, "id2label": {"0": "cat", "1": "sea lion",
               "2": "owl"}, "label2id": {"LABEL_0": 0}, "num_labels": 3})",
           R"({"version": 2, "labels": ["cat", "sea lion", "owl"]})",
           R"([{"id": 1, "name": "sea lion"}, {"id": 0, "name": "cat"}, {"id": 2, "name": "owl"}])",
           "index,name\n0,cat\n1,sea lion\n2,owl\n",
           "Name;Class ID\nowl;2\ncat;0\nsea lion;1\n;\n",
           "id\tlabel\tcount\n0\tcat\t9\n1\tsea lion\t7\n2\towl\t8\n",
           "index,mid,display_name\n0,/m/1,cat\n1,/m/2,\"sea lion\"\n2,/m/3,owl\n",
           ("sep=,\nAnimals,\n\n\"id\", \"name\"\n\"0\", \"cat\"\n\"1\", \"sea lion\"\n\"2\", "
            "\"owl\""),
           "Nr,Tier\n0,cat\n1,sea lion\n2,owl\n",
           ",0\n0,cat\n1,sea lion\n2,owl\n",
           "name,colour\ncat,red\nsea lion,grey\nowl,brown\n",
           "0,cat\n1,sea lion\n2,owl\n",
           "cat,0\nsea lion,1\nowl,2\n",
           "0 cat\n1 sea lion\n2 owl\n",
           "0: cat\n1: sea lion\n2: owl\n\n",
           "0:cat\n1:sea lion\n2:owl",
           "2\towl\n0\tcat\n1\tsea lion\n",
           "# Animals\nnames:\n  0: cat\n  1: 'sea lion'\n  2: owl\n",
           "00. cat\n01. sea lion\n02. owl\n",
       }) {
    CAPTURE(content);
    for (const std::string& saved : {content, "\xEF\xBB\xBF" + content, as_windows_text(content)}) {
      CHECK(labels_in(saved) == "cat|sea lion|owl");
    }
  }
  for (const char* content :
       {"label\ncat\n\"sea lion\"\nowl\n", "cat\nsea lion\nowl\n", "cat,sea lion,owl\n",
        "Animals\n\nlabel\ncat\n \nsea lion\nowl\n", "cat,\nsea lion,\nowl,\n,\n"}) {
    CHECK(labels_in(content, "a.CSV") == "cat|sea lion|owl");
  }
}

TEST_CASE("labels: indices decide the places, and names keep what they hold") {
  CHECK(labels_in("0 a\n1 b\n3 d\n") == "a|b||d");
  CHECK(labels_in("0 7 up\n1 0\n2 a, b\n") == "7 up|0|a, b");
  CHECK(labels_in("0 0\n1 1\n") == "0|1");
  CHECK(labels_in("0,tench, Tinca tinca\n1,goldfish\n") == "tench, Tinca tinca|goldfish");
  CHECK(labels_in("id,name\n0,\"a, \"\"b\"\"\"\n1,007\n") == "a, \"b\"|007");
  CHECK(labels_in("index,label\n0,9\n1,8\n") == "9|8");
  CHECK(labels_in("no\nyes\nwell;\n", "a.csv") == "no|yes|well;");
  CHECK(labels_in("[3, 1, 2]") == "3|1|2");
  CHECK(labels_in(R"({"0": "5", "1": "it's"})") == "5|it's");
  std::string many = "{";
  for (int i = 0; i < 12; ++i) many += text(R"("{0}": "c{0}",)", i);
  CHECK(labels_in(many + "}").ends_with("c9|c10|c11"));
}

TEST_CASE("labels: plain lines that look like another form stay text") {
  for (std::string content : {"7 up\ncola\nfanta",
                              "no, thanks\nyes, please",
                              "7 up\n100 plus\n5 alive",
                              "0\n1\n2",
                              "1\n2\n3",
                              "2\n0\n1",
                              "0 stars\n1 star\n2 stars",
                              "0 degrees\n90 degrees\n180 degrees",
                              "0-9\n10-19\n20+",
                              "0.5 l\n1 l\n2 l",
                              "0:00\n1:00\n2:00",
                              "1st\n2nd",
                              "0 people\ncrowd",
                              "7 up",
                              "tench, Tinca tinca\ngoldfish, Carassius auratus",
                              "n01 tench, Tinca\nn02 goldfish",
                              "name\naddress\nphone",
                              "[PAD]\n[UNK]\na",
                              "{\n}\n(",
                              "\"quoted\"\n\"",
                              "a;b\nc;d",
                              "#\n0\n1",
                              ",\n;\n\t.\nx"}) {
    const std::string found = labels_in(content);
    std::ranges::replace(content, '\n', '|');
    CHECK(found == content);
  }
}

TEST_CASE("labels: an ambiguous or damaged file is an error that names the cause") {
  const auto refused = [](const char* content, const char* cause, const char* name = "a.txt") {
    check_contains(labels_in(content, name), {"error: ", cause});
  };
  refused("1 cat\n2 dog\n3 owl\n", "start at 1");
  refused("1 person\n2 bicycle\n4 car\n", "start at 1");
  refused("item {\n  id: 1\n  name: 'cat'\n}\n", "a .pbtxt file", "label_map.pbtxt");
  refused("nc: 2\nnames: [cat, dog]\n", "a .yaml file", "data.yaml");
  refused(R"({"1": "cat", "2": "dog"})", "start at 1");
  refused("id,name\n1,cat\n2,dog\n", "start at 1");
  refused("0 cat\n1 dog\n1 owl\n", "class 1 is both");
  refused(R"({"0": "cat", "0": "dog"})", "repeated");
  refused("0 cat\n1 dog\nowl\n", "line 3");
  refused("id,english,german\n0,cat,Katze\n1,dog,Hund\n", "'english' or in column 'german'");
  refused("cat,Katze\ndog,Hund\n", "no header", "a.csv");
  refused("id,name\n0,tench, Tinca\n1,owl\n", "row 2 has 3", "a.csv");
  refused("[\"cat\", \"do", "parse error");
  refused(R"({"hidden_size": 768, "model_type": "vit"})", "id2label");
  refused(R"({"0": "a", "4000000000": "b"})", "class 4000000000");
  refused("[]", "no labels");
}

TEST_CASE_FIXTURE(Sandbox, "import: takes a config.json as labels, and refuses a wrong count") {
  const TensorDescriptor scores(DataType::float32, {1, 3});
  write("m.onnx", encode({.graph = {.inputs = {{"x", scores}},
                                    .nodes = {{"Relu", {"x"}, {"y"}}},
                                    .outputs = {{"y", scores}}}}));
  write("config.json", R"({"id2label": {"0": "a", "1": "b", "2": "c"}})");
  succeeds({"import", "m.onnx", "-o", "a.hunch", "--labels", "config.json"});
  CHECK(unwrap(Model::load(path("a.hunch"))).outputs()[0].labels == Words{"a", "b", "c"});
  write("four.txt", "a\nb\nc\nd\n");
  fails(1, {"import", "m.onnx", "-o", "a.hunch", "--labels", "four.txt"}, {"'y'", "4 labels"});
}

}  // namespace
}  // namespace hunch::test
