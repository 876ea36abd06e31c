// Hot reload, and the state and texture options that a model brings along.
#include <filesystem>
#include <thread>

#include "fixtures.h"
#include "platform/file.h"
#include "platform/path.h"
#include "support/net.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

using Numbers = std::vector<double>;

/// next = total + gain * x, where `total` is state that starts at `start`.
Model summing_model(double gain, double start = 0, int64_t width = 2) {
  Net net;
  Slot x = net.input("x", {"n", width});
  Slot total = net.input("total", {"n", width});
  unwrap(net.model.add_output("next",
                              *net.add("Add", {total, net.add("Mul", {x, net.scalar(gain)})})));
  unwrap(net.model.feed_back("next", "total",
                             floats({1, width}, Numbers(static_cast<size_t>(width), start))));
  return std::move(net.model);
}

Model scaling_model(double gain, std::vector<Dimension> shape) {
  Net net;
  net.output(net.add("Mul", {net.input("x", std::move(shape)), net.scalar(gain)}));
  return std::move(net.model);
}

Numbers next_after_run(Worker& worker) {
  unwrap(worker.run());
  return numbers(unwrap(worker.output("next")));
}

/// Tasks run at once, so each call of `update` takes a reload one step further.
struct Reloading {
  Worker first_worker(const WorkerOptions& options = {}) const {
    Worker worker = unwrap(context.make_worker(summing_model(1), options));
    unwrap(worker.set_input("x", floats({1, 2}, {1, 2})));
    return worker;
  }

  /// The first news within many frames.
  template <class Handle>
  Result<bool> settle(Handle& handle) {
    for (int frame = 0; frame < 10; ++frame) {
      if (Result<bool> news = reloader.update(handle); !news || *news) return news;
    }
    return false;
  }

  TemporaryFolder folder;
  std::string path = folder.path("mod\xc3\xa8le.hunch");
  Jobs jobs{Jobs::Order::at_once};
  Context context{{.jobs = jobs.hook()}};
  bool is_saved = summing_model(1).save(path).ok();
  HotReloader reloader{context, path, {.interval = 0ns}};
};

TEST_CASE("workers and batchers keep the state that their model names") {
  const Model model = unwrap(Model::load_memory(unwrap(summing_model(1, 10).serialize())));
  Worker worker = unwrap(Context().make_worker(model));
  unwrap(worker.set_input("x", floats({1, 2}, {1, 2})));
  CHECK(next_after_run(worker) == Numbers{11, 12});
  CHECK(next_after_run(worker) == Numbers{12, 14});
  unwrap(worker.feed_back("next", "total", floats({1, 2}, {5, 5})));
  CHECK(next_after_run(worker) == Numbers{6, 7});

  Worker plain = unwrap(Context().make_worker(model, {.feed_back = false}));
  unwrap(plain.set_input("x", floats({1, 2}, {1, 2})));
  check_error(plain.run(), ErrorCode::invalid_state, "'total' has not been set");

  Batcher batcher = unwrap(Context().make_batcher(model, {.capacity = 3}));
  for (const AgentId agent : {7, 8}) unwrap(batcher.add_agent(agent));
  for (const AgentId agent : {7, 8, 7}) {
    unwrap(batcher.submit(agent, "x", floats({2}, {1, 2})));
    unwrap(batcher.run());
  }
  CHECK(numbers(unwrap(batcher.output(7, "next"))) == Numbers{12, 14});
  CHECK(numbers(unwrap(batcher.output(8, "next"))) == Numbers{11, 12});
}

TEST_CASE_FIXTURE(Reloading, "a reloaded worker keeps its inputs, outputs, state and schedule") {
  Worker worker = first_worker();
  FrameScheduler scheduler(context);
  const ScheduleId id = unwrap(scheduler.add(worker, {.every_n_frames = 1}));
  unwrap(scheduler.tick(1s));
  CHECK(settle(worker) == false);
  CHECK(reloader.model() == nullptr);

  unwrap(summing_model(10, 100).save(path));
  CHECK(settle(worker) == true);
  CHECK(reloader.model() != nullptr);
  CHECK(numbers(unwrap(worker.output("next"))) == Numbers{1, 2});
  CHECK(worker.output_tag() == 1);
  unwrap(scheduler.tick(1s));
  CHECK(numbers(unwrap(worker.output("next"))) == Numbers{11, 22});
  CHECK(unwrap(scheduler.stats(id)).runs == 2);
  CHECK(unwrap(scheduler.stats(id)).replans == 1);  // the first run's
  unwrap(worker.reset_state());
  CHECK(next_after_run(worker) == Numbers{110, 120});

  unwrap(summing_model(10, 100).save(path));
  CHECK(settle(worker) == false);
}

TEST_CASE_FIXTURE(Reloading, "a run that is under way ends on the old model") {
  Worker worker = first_worker();
  unwrap(worker.schedule());
  unwrap(summing_model(10).save(path));
  CHECK(settle(worker) == false);
  unwrap(worker.finish());
  CHECK(reloader.update(worker) == true);
  CHECK(next_after_run(worker) == Numbers{11, 22});
}

TEST_CASE_FIXTURE(Reloading, "a reloaded worker is prepared as the old one was, and stays bound") {
  Worker worker = unwrap(context.make_worker(scaling_model(1, {"n", 2}), {.plan_in_frame = false}));
  unwrap(worker.prepare({{"x", {8, 2}}}));
  std::array<float, 6> result{};
  const std::array<float, 6> x{1, 2, 3, 4, 5, 6};
  unwrap(worker.bind_input("x", {x.data(), {2, 2}}));
  unwrap(worker.bind_output("0", std::as_writable_bytes(std::span(result))));
  unwrap(scaling_model(2, {"batch", 2}).save(path));
  REQUIRE(settle(worker) == true);
  const LibcCalls calls = watch_libc([&] {
    unwrap(worker.run());
    unwrap(worker.bind_input("x", {x.data(), {3, 2}}));
    unwrap(worker.run());
  });
  CHECK(calls.allocations == 0);
  CHECK(result == std::array<float, 6>{2, 4, 6, 8, 10, 12});
}

TEST_CASE_FIXTURE(Reloading, "a reload repeats every prepare, and keeps a large input") {
  Worker worker = unwrap(context.make_worker(scaling_model(1, {"n", 2}), {.plan_in_frame = false}));
  const Tensor inputs[] = {ramp({3, 2}), ramp({7, 2}), ramp({200'000, 2})};
  for (const Tensor& input : inputs) {
    unwrap(worker.set_input("x", input));
    unwrap(worker.prepare());
  }
  unwrap(scaling_model(2, {"n", 2}).save(path));
  REQUIRE(settle(worker) == true);
  CHECK(run(worker)[0].as<float>().back() == 2 * 399'999);
  for (const Tensor& input : inputs)
    CHECK(run(worker, {{"x", input}})[0].as<float>().back() == 2 * input.as<float>().back());
}

TEST_CASE_FIXTURE(Reloading, "images follow the texture options of the model at hand") {
  const auto with_scale = [](double gain, float scale) {
    Model model = scaling_model(gain, {1, 1, 1, 2});
    unwrap(model.set_input_texture("x", TextureOptions{.layout = Layout::nchw, .scale = scale}));
    unwrap(model.set_output_texture("0", TextureOptions{.layout = Layout::nchw, .scale = 255}));
    return model;
  };
  using Pixels = std::array<uint8_t, 2>;
  const Pixels in{10, 20};
  Pixels out{};
  const ImageView image{in.data(), 2, 1, PixelFormat::r8};
  Worker worker = unwrap(context.make_worker(with_scale(1, 510)));
  unwrap(worker.bind_output("0", MutableImageView{out.data(), 2, 1, PixelFormat::r8}));
  unwrap(worker.set_input("x", image));
  unwrap(worker.run());
  CHECK(out == Pixels{20, 40});

  unwrap(worker.set_input("x", image));
  unwrap(with_scale(3, 255).save(path));
  REQUIRE(settle(worker) == true);
  CHECK(settle(worker) == false);  // the old model is gone by now
  unwrap(worker.run());
  CHECK(out == Pixels{30, 60});
  unwrap(worker.set_input("x", image));
  unwrap(worker.run());
  CHECK(out == Pixels{30, 60});
}

TEST_CASE_FIXTURE(Reloading, "a bad asset is reported once, and the old model goes on") {
  Worker worker = first_worker();
  unwrap(worker.run());
  const auto refused = [&](ErrorCode code, std::string_view part) {
    const Result<bool> news = settle(worker);
    check_error(news, code, part);
    check_error(news, code, "le.hunch");
    CHECK(settle(worker) == false);
  };
  const Bytes whole = unwrap(summing_model(10).serialize());
  write_file_atomically(path, std::span(whole).first(whole.size() - 20));
  refused(ErrorCode::bad_format, "truncated");
  std::filesystem::remove(to_path(path));
  refused(ErrorCode::io, "cannot read");
  unwrap(summing_model(10, 0, 3).save(path));
  refused(ErrorCode::invalid_model, "input 'x' was float32 [n, 2], and is now float32 [n, 3]");
  unwrap(scaling_model(1, {"n", 2}).save(path));
  refused(ErrorCode::invalid_model, "input 'total' is gone; output 'next' is gone; output '0'");

  Model changed = summing_model(10);
  unwrap(changed.remove_feed_back("total"));
  unwrap(changed.save(path));
  refused(ErrorCode::invalid_model, "it fed back 'next' into 'total', and now nothing");
  changed = summing_model(10);
  changed.find_layer("Mul0")->input(1).source()->layer().set_attribute("value",
                                                                       floats({3}, {1, 2, 3}));
  unwrap(changed.save(path));
  refused(ErrorCode::invalid_model, "Mul0");

  CHECK(next_after_run(worker) == Numbers{2, 4});
  write_file_atomically(path, whole);
  CHECK(settle(worker) == true);
  CHECK(next_after_run(worker) == Numbers{12, 24});
}

TEST_CASE_FIXTURE(Reloading, "an asset that is still being written is no error") {
  Worker worker = first_worker();
  const Bytes whole = unwrap(summing_model(10).serialize());
  for (size_t size = 0; size < whole.size(); size += 100) {
    write_file_atomically(path, std::span(whole).first(size));
    CHECK(reloader.update(worker) == false);
  }
  write_file_atomically(path, whole);
  CHECK(settle(worker) == true);
}

TEST_CASE_FIXTURE(Reloading, "a change that keeps the file's size and time is noticed") {
  Worker worker = first_worker();
  const auto time = std::filesystem::last_write_time(to_path(path));
  unwrap(summing_model(2).save(path));
  std::filesystem::last_write_time(to_path(path), time);
  CHECK(settle(worker) == true);
}

TEST_CASE_FIXTURE(Reloading, "the game may try a model out, and refuse it") {
  reloader = HotReloader(context, path, {.interval = 0ns, .on_prepare = [](Worker& next) -> Status {
                                           if (next_after_run(next)[0] > 0) return {};
                                           return Error{ErrorCode::invalid_model, "it diverged"};
                                         }});
  Worker worker = first_worker();
  unwrap(summing_model(-1).save(path));
  check_error(settle(worker), ErrorCode::invalid_model, "it diverged");
  unwrap(summing_model(3).save(path));
  CHECK(settle(worker) == true);
  CHECK(next_after_run(worker) == Numbers{3, 6});
}

TEST_CASE_FIXTURE(Reloading, "a worker that maps the file, or has another context, is refused") {
  Worker mapped = unwrap(context.make_worker(unwrap(Model::load(path, {.in_place = true}))));
  check_error(reloader.update(mapped), ErrorCode::invalid_argument, "maps it");
  CHECK(settle(mapped) == false);
  Worker foreign = unwrap(Context().make_worker(summing_model(1)));
  check_error(reloader.update(foreign), ErrorCode::invalid_argument, "another context");
}

TEST_CASE_FIXTURE(Reloading, "a reloaded batcher keeps its agents and what they submitted") {
  Batcher batcher = unwrap(context.make_batcher(summing_model(1), {.capacity = 4}));
  const Tensor x = floats({2}, {1, 2});
  unwrap(batcher.add_agent(7));
  unwrap(batcher.submit(7, "x", x));
  unwrap(batcher.run());
  unwrap(batcher.submit(7, "x", x));
  unwrap(summing_model(10, 100).save(path));
  REQUIRE(settle(batcher) == true);
  CHECK(numbers(unwrap(batcher.output(7, "next"))) == Numbers{1, 2});
  CHECK(watch_libc([&] {
          unwrap(batcher.add_agent(8));
          unwrap(batcher.submit(8, "x", x));
          unwrap(batcher.run());
        }).allocations == 0);
  CHECK(numbers(unwrap(batcher.output(7, "next"))) == Numbers{11, 22});
  CHECK(numbers(unwrap(batcher.output(8, "next"))) == Numbers{110, 120});
}

TEST_CASE_FIXTURE(Reloading, "a frame in which nothing has changed allocates nothing") {
  const auto at_once = [](void (*task)(void*), void* argument, void* /*user*/) {
    task(argument);
    return argument;
  };
  context = Context({.jobs = {at_once, [](void* /*handle*/, void* /*user*/) {}}});
  reloader = HotReloader(context, path, {.interval = 0ns});
  std::filesystem::last_write_time(to_path(path),
                                   std::filesystem::file_time_type::clock::now() - 1h);
  Worker worker = first_worker();
  CHECK(settle(worker) == false);
  CHECK(watch_libc([&] { unwrap(settle(worker)); }).allocations == 0);
}

TEST_CASE("workers that share a reloader run on while threads reload them") {
  const TemporaryFolder folder;
  const std::string path = folder.path("a.hunch");
  const Context context({.threads = 2});
  HotReloader reloader(context, path, {.interval = 0ns});
  std::vector<Worker> workers;
  workers.reserve(3);
  for (int i = 0; i < 3; ++i) workers.push_back(image_worker(context));
  unwrap(workers[0].run());
  const Bytes expected = output_bytes(workers[0]);
  for (const char* name : {"first", "second"}) {
    Model model = image_model();
    model.set_name(name);
    unwrap(model.save(path));
    for (size_t swaps = 0; swaps < workers.size(); std::this_thread::yield()) {
      for (Worker& worker : workers) {
        swaps += unwrap(reloader.update(worker)) ? 1 : 0;
        unwrap(worker.run());
        REQUIRE(output_bytes(worker) == expected);
      }
    }
    CHECK(reloader.model()->name() == name);
    workers.pop_back();
  }
}

}  // namespace
}  // namespace hunch::test
