// An import that is killed, runs out of room, or watches.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "process.h"

namespace hunch::test {
namespace {

/// The asset is out of date.
struct Retrained : Sandbox {
  Retrained() {
    write("src/net.onnx", external_model());
    write("src/weights.bin", diagonal_weights(1));
    succeeds({"import", "src/net.onnx", "-o", "out/net.hunch"});
    old_asset = read("out/net.hunch");
    write("src/weights.bin", diagonal_weights(2));
    succeeds({"import", "src/net.onnx", "-o", "new.hunch"});
    new_asset = read("new.hunch");
    REQUIRE(old_asset != new_asset);
  }

  /// For a system that does not let a process trace its child.
  void kill_at_random() const {
    for (int delay = 0; delay < 10'000; delay += 100) {
      write("out/net.hunch", old_asset);
      const Process process(*this, import);
      std::this_thread::sleep_for(std::chrono::microseconds(delay));
      kill(process.id(), SIGKILL);
      CHECK(std::set{old_asset, new_asset}.contains(read("out/net.hunch")));
    }
  }

  const Words import{HUNCH_COMMAND, "import", "src/net.onnx", "-o", "out/net.hunch"};
  std::string old_asset;
  std::string new_asset;
};

// Files change only in system calls, so these are all the moments that differ.
TEST_CASE_FIXTURE(Retrained,
                  "an import that is killed before any of its system calls leaves a whole asset") {
  std::set<std::string> outcomes;
  std::set<std::string> leftovers;
  for (int calls = 0, status = -1; !WIFEXITED(status); ++calls) {
    write("out/net.hunch", old_asset);
    {
      Process process(*this, import, [] { ptrace(PTRACE_TRACEME, 0, nullptr, nullptr); });
      status = process.wait();
      if (!WIFSTOPPED(status)) return kill_at_random();
      // It stops on entering each call, and on leaving it.
      for (int stop = 0; stop < 2 * calls && WIFSTOPPED(status); ++stop) {
        REQUIRE(ptrace(PTRACE_SYSCALL, process.id(), nullptr, nullptr) == 0);
        status = process.wait();
      }
    }
    outcomes.insert(read("out/net.hunch"));
    for (const std::string& name : io::list_folder(path("out"))) leftovers.insert(name);
  }
  CHECK(outcomes == std::set{old_asset, new_asset});
  CHECK(leftovers.size() > 1);  // one was killed just before it renamed
  CHECK(io::list_folder(path("out")) == Words{"net.hunch"});
}

TEST_CASE_FIXTURE(Retrained, "an import clears away what a killed one left, but not a live one's") {
  write("out/net.hunch", new_asset);
  write("out/.hunch-notes.tmp", "the user's");
  close(creat(path("out/.hunch-1-0.tmp").c_str(), 0600));
  const int live = creat(path("out/.hunch-2-0.tmp").c_str(), 0600);
  REQUIRE(flock(live, LOCK_EX) == 0);
  fails(0, {import.begin() + 1, import.end()}, {"up to date"});
  close(live);
  CHECK(io::list_folder(path("out")) == Words{".hunch-2-0.tmp", ".hunch-notes.tmp", "net.hunch"});
}

TEST_CASE_FIXTURE(Retrained,
                  "an import that runs out of room says so, and leaves the old asset alone") {
  for (const size_t room : {size_t{200}, new_asset.size() / 2, new_asset.size() - 1}) {
    Process process(*this, import, [room] {
      const rlimit limit{room, room};
      setrlimit(RLIMIT_FSIZE, &limit);
    });
    const int status = process.wait();
    CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 1));
    check_contains(read("log"), {"cannot write 'out/net.hunch'"});
    CHECK(read("out/net.hunch") == old_asset);
    CHECK(io::list_folder(path("out")) == Words{"net.hunch"});
  }
}

TEST_CASE_FIXTURE(Retrained, "--watch imports what changes or appears, and outlives a bad file") {
  const Process process(*this, {HUNCH_COMMAND, "import", "src", "-o", "out", "--watch"});
  const auto eventually = [&](const auto& holds) {
    for (int i = 0; i < 6000 && !holds(); ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    REQUIRE_MESSAGE(holds(), read("log"));
  };
  const auto logged = [&](const char* part) {
    eventually([&] { return read("log").find(part) != std::string::npos; });
  };
  const auto becomes = [&](const std::string& asset) {
    eventually([&] { return exists("out/net.hunch") && read("out/net.hunch") == asset; });
  };
  becomes(new_asset);
  write("src/weights.bin", "half");
  logged("truncated");
  CHECK(read("out/net.hunch") == new_asset);
  write("src/weights.bin", diagonal_weights(1));
  becomes(old_asset);
  std::filesystem::remove(path("out/net.hunch"));
  becomes(old_asset);
  write("src/net.onnx.import.json", R"({"weights": "int8"})");
  logged("int8 weights");
  write("src/more/sum.onnx", sum_model());
  eventually([&] { return exists("out/more/sum.hunch"); });
  CHECK(read("log").find("truncated") == read("log").rfind("truncated"));
}

}  // namespace
}  // namespace hunch::test
