// Whether sizes drawn at random inside a prepared range cost a plan or memory.
#include <malloc.h>

#include <cstdlib>
#include <new>
#include <random>

#include "hunch/context.h"
#include "subject.h"

namespace {

thread_local int64_t allocations = 0;

}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes + !bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace hunch::bench {
namespace {

constexpr int draws = 1000;

/// As make_dynamic_zoo.py names a dimension. Extents are drawn from its upper half.
struct Range {
  int64_t maximum = 0;
  int64_t step = 1;
  int64_t extent = 0;
};

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

class RangedRunner : public Runner {
 public:
  RangedRunner(const Options& options, const Workload& workload)
      : examples_(workload.inputs),
        worker_(unwrap(Context({.threads = options.threads})
                           .make_worker(unwrap(import_model(workload.model_path))))) {
    std::vector<InputRange> maxima;
    for (const auto& [name, example] : examples_) {
      const Port& port = *std::ranges::find(worker_.inputs(), name, &Port::name);
      const Tensor& largest = largest_.emplace_back(filled(shape_of(port), example));
      ports_.push_back(&port);
      maxima.push_back({name, largest.shape()});
      unwrap(worker_.bind_input(name, largest));
    }
    unwrap(worker_.prepare(maxima));
  }

  void run() override {
    for (const auto& [name, example] : examples_) unwrap(worker_.bind_input(name, example));
    unwrap(worker_.run());
  }

  std::vector<NamedTensor> outputs() const override {
    std::vector<NamedTensor> all;
    for (const Port& port : worker_.outputs())
      all.push_back({port.name, unwrap(Tensor::copy_of(unwrap(worker_.output(port.id))))});
    return all;
  }

  /// Runs go to their end while there is time, and later ones only start.
  std::vector<Figure> measure(double seconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    const uint64_t plans = worker_.stats().plans;
    const double heap = heap_bytes();
    const int64_t before = allocations;
    int whole = 0;
    for (int i = 0; i < draws; ++i) {
      draw();
      unwrap(worker_.schedule());
      const bool has_time = std::chrono::steady_clock::now() < end || whole < 5;
      unwrap(worker_.step(has_time ? std::chrono::hours(1) : std::chrono::hours(0)));
      if (has_time && !worker_.idle()) unwrap(worker_.finish());
      whole += has_time;
      worker_.cancel();
    }
    const auto made = static_cast<double>(allocations - before);
    const double growth = heap_bytes() - heap;
    return {{static_cast<double>(worker_.stats().plans - plans)},
            {made},
            {growth / 1000},
            {static_cast<double>(whole)},
            {static_cast<double>(ranges_.size())}};
  }

 private:
  Shape shape_of(const Port& port) {
    const std::vector<Dimension>& declared = port.descriptor.shape();
    const std::array<int64_t, max_rank> zeros{};
    Shape shape = std::span(zeros).first(declared.size());
    for (int axis = 0; const Dimension& dimension : declared) {
      shape[axis++] = dimension.is_dynamic() ? range_of(dimension.name).extent : dimension.extent;
    }
    return shape;
  }

  const Range& range_of(const std::string& name) {
    Range& range = ranges_[name];
    if (range.maximum > 0) return range;
    const size_t by = name.find(" by ");
    require_argument(by != std::string::npos, "the dimension '{}' names no range", name);
    return range = {std::stoll(name), std::stoll(name.substr(by + 4)), std::stoll(name)};
  }

  static Tensor filled(const Shape& shape, const Tensor& example) {
    Tensor tensor = unwrap(Tensor::zeros(example.data_type(), shape));
    const std::span<const std::byte> bytes = example.bytes();
    for (size_t i = 0; std::byte & each : tensor.mutable_bytes()) each = bytes[i++ % bytes.size()];
    return tensor;
  }

  void draw() {
    for (auto& [name, range] : ranges_)
      range.extent = range.maximum - range.step * (static_cast<int64_t>(dice_()) %
                                                   (range.maximum / range.step / 2 + 1));
    for (size_t i = 0; i < ports_.size(); ++i) {
      TensorView view = largest_[i];
      view.shape = shape_of(*ports_[i]);
      unwrap(worker_.bind_input(ports_[i]->id, view));
    }
  }

  const std::vector<NamedTensor>& examples_;
  std::vector<Tensor> largest_;
  Worker worker_;
  std::vector<const Port*> ports_;
  std::map<std::string, Range> ranges_;
  std::minstd_rand dice_{1};  // NOLINT(bugprone-random-generator-seed)
};

}  // namespace

Table measure_sizes(const Options& options) {
  Table table(
      text("What {} sizes inside a prepared range cost. Threads: {}.", draws, options.threads),
      {{"Plans", Column::worst},
       {"Allocations", Column::worst},
       {"Growth, kB", Column::worst},
       {"Whole runs"},
       {"Dynamic sizes"}});
  table.rank_by(1, 0);
  for (const Entry& entry : chosen_cases(options)) {
    table.add_row(entry.group, entry.name(), [&] {
      const Subject subject(options, entry);
      RangedRunner runner(options, subject.workload());
      const std::vector<Figure> figures = runner.measure(options.seconds);
      runner.run();
      subject.check(runner);
      return figures;
    });
  }
  return table;
}

}  // namespace hunch::bench
