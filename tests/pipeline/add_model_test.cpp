// hunch_add_model, in a game's own project.
#include <filesystem>

#include "process.h"

namespace hunch::test {
namespace {

constexpr const char* game_project = R"cmake(
cmake_minimum_required(VERSION 3.22)
project(game C)
include("${MODULE}")
add_executable(game game.c)
add_library(tool INTERFACE game.c)
hunch_add_model(game SOURCE "my models/net.onnx")
hunch_add_model(tool SOURCE "my models/net.onnx")
add_subdirectory(extra)
)cmake";

constexpr const char* extra_folder = R"cmake(
hunch_add_model(game SOURCE "../my models/net.onnx" NAME 2-small EMBED WEIGHTS f16
                OPTIONS --metadata "a=b c")
)cmake";

constexpr const char* game_source = R"(
#include <stdio.h>
#include "_2_small_hunch.h"
int main(void) {
  fwrite(_2_small_hunch_data(), 1, _2_small_hunch_size(), stdout);
  return (size_t)_2_small_hunch_data() % 64;
}
)";

Words configure() {
  return {HUNCH_CMAKE,
          "-B",
          "build",
          "-G",
          HUNCH_GENERATOR,
          text("-DMODULE={}", HUNCH_MODULE),
          text("-DHUNCH_HOST_COMMAND={}", HUNCH_COMMAND)};
}

TEST_CASE_FIXTURE(Sandbox, "a build imports a model again when, and only when, its files change") {
  write("CMakeLists.txt", game_project);
  write("extra/CMakeLists.txt", extra_folder);
  write("game.c", game_source);
  write("my models/net.onnx", external_model());
  write("my models/weights.bin", diagonal_weights(1));
  const auto log_of = [&](const Words& words) {
    const int status = Process(*this, words).wait();
    REQUIRE_MESSAGE(status == 0, read("log"));
    return read("log");
  };
  const auto build_imports = [&] {
    return log_of({HUNCH_CMAKE, "--build", "build"}).find("Importing") != std::string::npos;
  };
  const auto check_build = [&] {
    CHECK(build_imports());
    succeeds({"import", "my models/net.onnx", "-o", "plain.hunch"});
    CHECK(read("build/net.hunch") == read("plain.hunch"));
    succeeds({"import", "my models/net.onnx", "-o", "small.hunch", "--weights", "f16", "--metadata",
              "a=b c"});
    CHECK(log_of({path("build/game")}) == read("small.hunch"));
    CHECK(!build_imports());
  };
  log_of(configure());
  check_build();
  write("my models/weights.bin", diagonal_weights(2));
  check_build();
  write("my models/net.onnx.import.json", R"({"metadata": {"run": "1"}})");
  check_build();
  write("my models/net.onnx.import.json", R"({"metadata": {"run": "2"}})");
  check_build();
  std::filesystem::remove(path("my models/net.onnx.import.json"));
  check_build();
  write("my models/net.onnx", sum_model());
  std::filesystem::remove(path("my models/weights.bin"));
  check_build();
}

TEST_CASE_FIXTURE(Sandbox, "libraries embed assets of one name, and an asset follows its program") {
  write("CMakeLists.txt", R"cmake(
cmake_minimum_required(VERSION 3.22)
project(game C)
include("${MODULE}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/bin>")
add_executable(game game.c)
hunch_add_model(game SOURCE a/net.onnx)
foreach(part a b)
  add_library(${part} STATIC part.c)
  target_compile_definitions(${part} PRIVATE PART=${part})
  hunch_add_model(${part} SOURCE ${part}/net.onnx EMBED)
  target_link_libraries(game ${part})
endforeach()
)cmake");
  write("part.c", "#include \"net_hunch.h\"\nsize_t PART(void) { return net_hunch_size(); }\n");
  write("game.c",
        "#include <stddef.h>\nsize_t a(void), b(void);\nint main(void) { return a() >= b(); }\n");
  write("a/net.onnx", sum_model());
  write("b/net.onnx", external_model());
  write("b/weights.bin", diagonal_weights(1));
  for (const Words& words :
       {configure(), {HUNCH_CMAKE, "--build", "build"}, Words{path("build/bin/game")}}) {
    const int status = Process(*this, words).wait();
    REQUIRE_MESSAGE(status == 0, read("log"));
  }
  CHECK(exists("build/bin/net.hunch"));
}

}  // namespace
}  // namespace hunch::test
