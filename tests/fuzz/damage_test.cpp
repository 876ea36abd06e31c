// Real models and their assets, cut short or with bytes changed, through the real command.
// HUNCH_TEST_DAMAGES says how many there are, and HUNCH_TEST_SEED which is the first.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "../pipeline/process.h"
#include "mutate.h"
#include "platform/file.h"
#include "platform/library.h"
#include "support/test_data.h"
#include "tools/io/cases.h"

namespace hunch::test {
namespace {

constexpr rlim_t most_seconds = 10;
constexpr int64_t most_kilobytes = 4'000'000'000 / 1024;

struct Original {
  std::string name;
  std::string bytes;
  bool is_asset = false;
  Words inputs;  // as arguments
};

std::vector<Original> read_originals(const Sandbox& sandbox, const std::string& folder) {
  std::vector<Original> originals;
  for (const std::string& path : io::find_cases(io::real_path(folder))) {
    const io::Case test = io::open_case(path);
    Words inputs;
    for (const std::string& name : io::list_folder(test.data_sets[0])) {
      if (!name.starts_with("input_")) continue;
      const std::string file = io::join_path(test.data_sets[0], name);
      inputs.emplace_back("-i");
      inputs.push_back(unwrap(import_tensor_proto(read_file(file).bytes)).name + "=" + file);
    }
    const std::string name = io::name_of(path);
    sandbox.succeeds({"import", test.model, "-o", name + ".hunch"});
    originals.push_back({name, std::string(as_text(read_file(test.model).bytes)), false, inputs});
    originals.push_back({name + ".hunch", sandbox.read(name + ".hunch"), true, inputs});
  }
  return originals;
}

/// Most of a file is weights, where any bytes will do, so this favours text and small numbers.
size_t telling_position(std::string_view bytes, Dice& dice) {
  size_t position = 0;
  for (int tries = dice.one_in(4) ? 1 : 2000; tries > 0; --tries) {
    position = static_cast<size_t>(dice.between(0, std::ssize(bytes) - 1));
    const std::string_view near = bytes.substr(position, 32);
    const auto high = std::ranges::count_if(near, [](char c) { return (c & 0x80) != 0; });
    if (high <= 1 && near.find_first_not_of('\0') != std::string_view::npos) break;
  }
  return position;
}

std::string damaged(const std::string& original, Dice& dice) {
  if (dice.one_in(4)) return original.substr(0, telling_position(original, dice));
  std::string bytes = original;
  for (int changes = dice.pick({1, 1, 1, 2, 8}); changes > 0 || bytes == original; --changes) {
    const size_t position = telling_position(bytes, dice);
    if (dice.one_in(2)) {
      bytes[position] = static_cast<char>(dice.between(0, 255));
    } else {
      fuzz::overwrite_number(bytes, position, dice);
    }
  }
  return bytes;
}

/// What `waitpid` says. The clock has more time than the processor, since the machine may be busy.
int run_within_limits(const Sandbox& sandbox, Words arguments) {
  arguments.insert(arguments.begin(), HUNCH_COMMAND_WORDS);
  return Process(sandbox, arguments,
                 [] {
                   const rlimit seconds{most_seconds, most_seconds};
                   setrlimit(RLIMIT_CPU, &seconds);
                   alarm(20 * most_seconds);
                 })
      .wait();
}

uint64_t setting(const char* name, uint64_t usual) {
  const std::string value = environment_variable(name);
  return value.empty() ? usual : std::stoull(value);
}

TEST_CASE("a damaged model runs or is refused, and a damaged asset is refused" *
          doctest::test_suite("damage") * doctest::skip()) {
  if (!has_test_data(HUNCH_MODELS)) return;
  const Sandbox sandbox;
  const std::vector<Original> originals = read_originals(sandbox, HUNCH_MODELS);
  const uint64_t first = setting("HUNCH_TEST_SEED", 0);
  const uint64_t count = setting("HUNCH_TEST_DAMAGES", originals.size());
  int refusals = 0;
  std::chrono::duration<double> longest{};
  rusage children{};
  for (uint64_t seed = first; seed < first + count; ++seed) {
    Dice dice(seed);
    const Original& original = originals[seed % originals.size()];
    sandbox.write("damaged", damaged(original.bytes, dice));
    Words run{"run", "damaged", "-o", "outputs"};
    run.insert(run.end(), original.inputs.begin(), original.inputs.end());
    for (const Words& arguments :
         {run, {"inspect", "damaged"}, {"import", "damaged", "-o", text("{}.hunch", seed)}}) {
      const auto start = std::chrono::steady_clock::now();
      const int status = run_within_limits(sandbox, arguments);
      longest = std::max<decltype(longest)>(longest, std::chrono::steady_clock::now() - start);
      INFO(text("seed {}: hunch {} on {} ended with {:#x}: {}", seed, arguments[0], original.name,
                status, sandbox.read("log").substr(0, 2000)));
      const bool refused = WIFEXITED(status) && WEXITSTATUS(status) == 1;
      CHECK((refused || (status == 0 && !original.is_asset)));
      CHECK((!refused || !sandbox.read("log").empty()));
      getrusage(RUSAGE_CHILDREN, &children);
      REQUIRE(children.ru_maxrss < most_kilobytes);
      refusals += refused;
    }
    unlink(sandbox.path(text("{}.hunch", seed)).c_str());
  }
  MESSAGE(text("{} files, {} commands, {} refusals; at most {:.2f} s and {} MB", count, count * 3,
               refusals, longest.count(), children.ru_maxrss / 1000));
}

}  // namespace
}  // namespace hunch::test
