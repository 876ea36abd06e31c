// Times Hunch's MatMul and Conv beside CLBlast's, at the shapes of the benchmark set's models.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

// The tests' helpers refer to doctest, whose code would otherwise come with a second main.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "contest.h"

namespace hunch::bench {
namespace {

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void summarize(const std::map<std::string, std::vector<double>>& ratios) {
  say("\n| Kind | Shapes | Geometric mean of CLBlast / Hunch | Lowest |\n|---|--:|--:|--:|");
  for (const auto& [kind, values] : ratios) {
    double logs = 0;
    for (const double ratio : values) logs += std::log(ratio);
    say(text("| {} | {} | {:.2f} | {:.2f} |", kind, values.size(),
             std::exp(logs / static_cast<double>(values.size())), std::ranges::min(values)));
  }
}

void compare_with_clblast(const std::vector<std::string>& filters, const ContestOptions& options) {
  const std::vector<Entry> cases = select_cases(filters);
  const Context context;
  const DeviceInfo device = unwrap(context.opencl_device());
  say(text(
      "{} ({}), {}, driver {}\n\n"
      "| First in | Kind | Shape | Hunch µs | CLBlast µs | Its fastest way | CLBlast / Hunch |\n"
      "|---|---|---|--:|--:|---|--:|",
      device.name, to_string(device.kind), device.platform, device.driver));
  std::set<std::string> seen;
  std::map<std::string, std::vector<double>> ratios;
  for (const Entry& entry : cases) {
    for (const Problem& problem : problems_of(entry)) {
      const std::string shape = shape_of(problem);
      if (!seen.insert(shape).second) continue;
      const ContestResult result =
          with_context([&] { return text("{}", shape); },
                       [&] { return run_contest(context, problem, options); });
      const double ratio = result.clblast / result.hunch;
      for (const char* kind : {kind_of(problem), "all"}) ratios[kind].push_back(ratio);
      say(text("| {} | {} | {} | {:.1f} | {:.1f} | {} | {:.2f} |", entry.name(), kind_of(problem),
               shape, result.hunch, result.clblast, result.routine, ratio));
    }
  }
  summarize(ratios);

  const int64_t size = device.kind == DeviceKind::cpu ? 1024 : 4096;
  const Problem cube = MatMulProblem{1, size, size, size};
  const ContestResult result = run_contest(context, cube, options);
  const double operations = 2 * multiply_adds_of(cube);
  say(text("\nA {}-cubed MatMul on this {}: Hunch {:.1f} GFLOP/s, CLBlast {:.1f} GFLOP/s", size,
           to_string(device.kind), operations / result.hunch / 1000,
           operations / result.clblast / 1000));
}

}  // namespace
}  // namespace hunch::bench

int main(int argc, char** argv) {
  hunch::bench::ContestOptions options;
  std::vector<std::string> filters;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    bool valid = true;
    if (word == "--tune") {
      options.tune = true;
    } else if (word == "--seconds" && i + 1 < argc) {
      char* end = nullptr;
      options.seconds = std::strtod(argv[++i], &end);
      valid = end != argv[i] && !*end && options.seconds >= 0 && options.seconds <= 1000;
    } else {
      filters.emplace_back(word);
      valid = !word.starts_with('-');
    }
    if (valid) continue;
    std::fputs("usage: bench_opencl [--seconds S] [--tune] [FILTER...]\n", stderr);
    return 2;
  }
  const hunch::Status status =
      hunch::guarded([&] { hunch::bench::compare_with_clblast(filters, options); });
  if (!status) std::fprintf(stderr, "bench: %s\n", status.error().message.c_str());
  return status ? 0 : 1;
}
