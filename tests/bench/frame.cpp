// Times the frame loop's promises: budgets, first runs, rebinding, planning and batching.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "benchmark_set.h"
#include "hunch/hunch.hpp"
#include "tools/io/cases.h"
#include "tools/io/files.h"

namespace hunch::bench {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;
using Times = std::vector<double>;  // microseconds

struct Options {
  int threads = 1;
  double seconds = 2;  // for each row
  std::vector<std::string> filters;
};

template <class Body>
double timed(Body body) {
  const auto start = SteadyClock::now();
  body();
  return std::chrono::duration<double, std::micro>(SteadyClock::now() - start).count();
}

/// At least three times.
template <class Body>
void repeat(const Options& options, Body body) {
  double us = 0;
  for (int i = 0; i < 3 || us < options.seconds * 1e6; ++i) us += timed([&] { body(i); });
}

double quantile(Times times, double share) {
  std::ranges::sort(times);
  return times[static_cast<size_t>(std::ceil(share * static_cast<double>(times.size()))) - 1];
}

double median(const Times& times) { return quantile(times, 0.5); }

void print(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

/// Without the graph's ends. Of an If's branches, only one is planned.
int64_t layer_count(const Model& model) {
  int64_t count = 0;
  for (const Layer* layer : model.layers()) {
    count += !layer->constant() && layer->type() != "Input" && layer->type() != "Output";
    int64_t inner = 0;
    for (const Attribute& attribute : layer->attributes()) {
      if (const auto* graph = std::get_if<Subgraph>(&attribute.value)) {
        inner = std::max(inner, layer_count(**graph));
      }
    }
    count += inner;
  }
  return count;
}

class Subject {
 public:
  Subject(const Entry& entry, const Options& options)
      : options_(options),
        files_(io::open_case(io::join_path(HUNCH_BENCH_MODELS, entry.model))),
        model_(unwrap(import_model(files_.model))),
        inputs_(io::read_data_set(files_.data_sets.at(entry.data_set), model_).inputs),
        context_({.threads = options.threads}),
        program_(unwrap(context_.compile(model_))) {}

  std::string slicing() const {
    Worker worker = prepared(program_);
    Times whole;
    Times sliced;
    Times steps;
    repeat(options_, [&](int) {
      whole.push_back(timed([&] { unwrap(worker.run()); }));
      double total = timed([&] { unwrap(worker.schedule()); });
      while (!worker.idle()) total += steps.emplace_back(timed([&] { unwrap(worker.step(1ms)); }));
      sliced.push_back(total);
    });
    const auto within = std::ranges::count_if(steps, [](double us) { return us <= 1100; });
    return text("{} | {:.0f} | {:.0f} | {:.2f} | {:.0f} | {:.3f}", steps.size(),
                quantile(steps, 0.99), quantile(steps, 1),
                100 * static_cast<double>(within) / static_cast<double>(steps.size()),
                median(whole), median(sliced) / median(whole));
  }

  std::string first_run() const {
    Times first;
    Times warm;
    repeat(options_, [&](int) {
      Worker worker = prepared(unwrap(context_.compile(model_)));
      for (Times* times : {&first, &warm, &warm, &warm})
        times->push_back(timed([&] { unwrap(worker.run()); }));
    });
    return text("{:.0f} | {:.0f} | {:.2f}", median(first), median(warm),
                median(first) / median(warm));
  }

  std::string planning() const {
    const Worker keeps_constants = prepared(program_);
    Times plans;
    repeat(options_, [&](int) {
      Worker worker = with_inputs(program_);
      // Planning shows as what a second run saves.
      const auto start = [&] { unwrap(worker.run()); };
      const double planned = timed(start);
      plans.push_back(planned - timed(start));
    });
    const int64_t layers = layer_count(program_.model());
    return text("{} | {:.0f} | {:.1f} | {}", layers, median(plans),
                median(plans) / static_cast<double>(layers), rebinding());
  }

  std::string batching() const {
    constexpr int64_t most = 1000;
    Shape shape = resized(inputs_.at(0), 1).value().shape();
    const Tensor observations = unwrap(Tensor::zeros(DataType::float32, {most, shape[1]}));
    const Tensor states = unwrap(Tensor::zeros(DataType::float32, {most}));
    const float* const rows = observations.as<float>().data();
    Worker worker = unwrap(context_.make_worker(program_, {.plan_in_frame = false}));
    unwrap(worker.prepare({{"obs", observations.shape()}, {"state_ins", states.shape()}}));
    Batcher batcher =
        unwrap(context_.make_batcher(program_, {.capacity = most,
                                                .state = {{"state_outs", "state_ins"}},
                                                .worker = {.plan_in_frame = false}}));
    const BindingId obs = worker.inputs()[0].id;
    const BindingId action = worker.outputs()[0].id;

    Times plain;
    Times batched;
    Times ratios;
    Times bulk_ratios;
    std::vector<AgentId> ids(most);
    std::iota(ids.begin(), ids.end(), 0);
    std::vector<float> actions(most * 64);
    repeat(options_, [&](int frame) {
      const int64_t count = most - frame * 7 % 20;
      plain.push_back(timed([&] {
        unwrap(worker.set_input(obs, TensorView(rows, {count, shape[1]})));
        unwrap(worker.set_input("state_ins", TensorView(states.as<float>().data(), {count})));
        unwrap(worker.run());
        unwrap(worker.output(action));
      }));
      batched.push_back(timed([&] {
        const auto agents = [&] { return static_cast<AgentId>(batcher.agent_count()); };
        while (batcher.agent_count() < count) unwrap(batcher.add_agent(agents()));
        while (batcher.agent_count() > count) unwrap(batcher.remove_agent(agents() - 1));
        TensorView row(rows, shape);
        for (int64_t agent = 0; agent < count; ++agent) {
          row.data = rows + agent * shape[1];
          unwrap(batcher.submit(static_cast<AgentId>(agent), obs, row));
        }
        unwrap(batcher.run());
        for (int64_t agent = 0; agent < count; ++agent)
          unwrap(batcher.output(static_cast<AgentId>(agent), action));
      }));
      const auto agents = std::span(ids).first(static_cast<size_t>(count));
      const double at_once = timed([&] {
        unwrap(batcher.submit_all(agents, obs, TensorView(rows, {count, shape[1]})));
        unwrap(batcher.run());
        unwrap(batcher.read_all(agents, action, actions));
      });
      ratios.push_back(batched.back() / plain.back());
      bulk_ratios.push_back(at_once / plain.back());
    });
    return text("{:.0f} | {:.2f} | {:.2f}", median(plain), median(ratios), median(bulk_ratios));
  }

  /// Every worker is due in every frame. Against a loop of `run`, pausing and timing count as
  /// losses too.
  std::string scheduling() const {
    std::vector<Worker> workers;
    workers.reserve(20'000);
    for (int i = 0; i < 20'000; ++i) workers.push_back(prepared(program_));
    FrameScheduler scheduler(context_);
    int64_t runs = 0;
    std::vector<ScheduleId> ids(workers.size());
    const double adding = timed([&] {
      for (size_t i = 0; i < ids.size(); ++i) {
        ids[i] = unwrap(
            scheduler.add(workers[i], {.every_n_frames = 1, .on_done = [&](auto&) { ++runs; }}));
      }
    });
    Times ticks;
    Times shares;
    repeat(options_, [&](int) {
      double total = 0;
      for (runs = 0; runs < std::ssize(workers);)
        total += ticks.emplace_back(timed([&] { unwrap(scheduler.tick(1ms)); }));
      const double plain = timed([&] {
        for (Worker& worker : workers) unwrap(worker.idle() ? worker.run() : worker.finish());
      });
      shares.push_back(100 * plain / total * static_cast<double>(runs) / 20'000);
    });
    std::chrono::duration<double, std::micro> in_runs{};
    for (const ScheduleId id : ids) in_runs += unwrap(scheduler.stats(id)).total_time;
    return text("{:.2f} | {:.0f} | {:.0f} | {:.0f}", adding / 20'000, quantile(ticks, 0.99),
                100 * in_runs.count() / std::reduce(ticks.begin(), ticks.end()), median(shares));
  }

 private:
  Worker with_inputs(const Program& program) const {
    Worker worker = unwrap(context_.make_worker(program));
    for (const auto& [name, tensor] : inputs_) unwrap(worker.set_input(name, tensor));
    return worker;
  }

  Worker prepared(const Program& program) const {
    Worker worker = with_inputs(program);
    unwrap(worker.prepare());
    return worker;
  }

  /// Zeros like `input`, with this extent along its first dynamic axis, if it has one.
  std::optional<Tensor> resized(const NamedTensor& input, int64_t extent) const {
    for (const Port& port : model_.inputs()) {
      const std::vector<Dimension>& declared = port.descriptor.shape();
      const auto axis = std::ranges::find_if(declared, &Dimension::is_dynamic);
      if (port.name != input.name || axis == declared.end()) continue;
      Shape shape = input.tensor.shape();
      shape[static_cast<int>(axis - declared.begin())] = extent;
      return unwrap(Tensor::zeros(input.tensor.data_type(), shape));
    }
    return std::nullopt;
  }

  /// All of `schedule` at another size, for each step.
  std::string rebinding() const {
    constexpr int64_t largest = 4;
    Worker worker = with_inputs(program_);
    std::vector<InputRange> ranges;
    std::vector<std::array<Tensor, 2>> smaller;
    for (const NamedTensor& input : inputs_) {
      const std::optional<Tensor> maximum = resized(input, largest);
      if (!maximum) continue;
      unwrap(worker.set_input(input.name, *maximum));
      ranges.push_back({input.name, maximum->shape()});
      smaller.push_back({*resized(input, largest - 1), *resized(input, largest - 2)});
    }
    if (ranges.empty()) return "fixed shapes";
    unwrap(worker.prepare(ranges));
    if (worker.stats().plans > 1) return "several plans";
    Times times;
    for (size_t frame = 0; frame < 200; ++frame) {
      for (size_t i = 0; i < ranges.size(); ++i)
        unwrap(worker.bind_input(ranges[i].input, smaller[i][frame % 2]));
      times.push_back(timed([&] { unwrap(worker.schedule()); }));
      worker.cancel();
    }
    if (worker.stats().plans > 1) return "plans again";
    return text("{:.3f}", median(times) / static_cast<double>(worker.profile().size()));
  }

  const Options& options_;
  io::Case files_;
  Model model_;
  std::vector<NamedTensor> inputs_;
  Context context_;
  Program program_;
};

struct Table {
  const char* title;
  const char* columns;
  bool (*takes)(const Entry& entry);
  std::string (Subject::*measure)() const;
};

bool is_conv(const Entry& entry) { return entry.group == "conv"; }

constexpr Table tables[] = {
    {"A budget of 1 ms. Aims: 99% of steps within 1100; sliced at most 1.05x whole.",
     "Steps | p99 | Longest | % within 1100 | Whole run | Sliced / whole",
     [](const Entry& entry) { return is_conv(entry) || entry.name() == "gtcrn_stream"; },
     &Subject::slicing},
    {"The first run after prepare. Aim: at most 1.5x a warm one.", "First | Warm | First / warm",
     is_conv, &Subject::first_run},
    {"A new plan with weights packed, and a new size. Aims: 20 a layer; 1 a step.",
     "Layers | Plan | Plan / layer | Rebind / step",
     [](const Entry& entry) { return entry.data_set == 0; }, &Subject::planning},
    {"From 981 to 1,000 agents, another count in each frame. Aim: at most 1.2x a plain batch.",
     "Plain batch | Agent by agent / plain | All at once / plain",
     [](const Entry& entry) { return entry.name() == "godot_rl_robot_fps"; }, &Subject::batching},
    {"Ticks of 1 ms with 20,000 workers. Aim: at least 80% of the time on runs.",
     "Adding one | p99 of a tick | % on runs | % of a loop's runs",
     [](const Entry& entry) {
       return entry.name() == "godot_rl_robot_fps" || entry.name() == "mujoco_g1_walk";
     },
     &Subject::scheduling},
};

bool run(const Options& options) {
  const std::vector<Entry> cases = select_cases(options.filters);
  print(text("Threads: {}. Hunch ({}). Times are in microseconds.", options.threads,
             unwrap(Context().cpu_target())));
  bool passed = true;
  for (const Table& table : tables) {
    if (std::ranges::none_of(cases, table.takes)) continue;
    std::string rule = "|---|--:|";
    for (const char letter : std::string_view(table.columns)) rule += letter == '|' ? "--:|" : "";
    print(text("\n{}\n\n| Case | {} |\n{}", table.title, table.columns, rule));
    for (const Entry& entry : cases) {
      if (!table.takes(entry)) continue;
      const auto row = guarded([&] { return (Subject(entry, options).*table.measure)(); });
      print(text("| {} | {} |", entry.name(), row ? *row : "failed: " + row.error().message));
      passed &= row.ok();
    }
  }
  return passed;
}

std::optional<Options> parse(std::span<char*> words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (!word.starts_with('-')) {
      options.filters.emplace_back(word);
      continue;
    }
    if (++i == words.size()) return std::nullopt;
    char* end = nullptr;
    const double value = std::strtod(words[i], &end);
    if (end == words[i] || *end || !(value >= 0 && value <= 1024)) return std::nullopt;
    if (word == "--seconds") {
      options.seconds = value;
    } else if (word == "--threads" && value >= 1 && value == std::floor(value)) {
      options.threads = static_cast<int>(value);
    } else {
      return std::nullopt;
    }
  }
  return options;
}

}  // namespace
}  // namespace hunch::bench

int main(int argc, char** argv) {
  const auto options = hunch::bench::parse({argv + 1, argv + argc});
  if (!options) {
    std::fputs("usage: bench_frame [--threads N] [--seconds S] [FILTER...]\n", stderr);
    return 2;
  }
  const auto passed = hunch::guarded([&] { return hunch::bench::run(*options); });
  if (!passed) std::fprintf(stderr, "bench: %s\n", passed.error().message.c_str());
  return passed == true ? 0 : 1;
}
