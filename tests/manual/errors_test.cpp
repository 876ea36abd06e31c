// Makes the mistakes that docs/errors.md lists for the C++ API, and checks that the page quotes
// each message as it is.
#include <fstream>
#include <sstream>

#include "manual/models.h"

namespace manual {
namespace {

template <class T>
void check_quoted(const hunch::Result<T>& result) {
  std::stringstream page;
  page << std::ifstream(CHECKOUT "/docs/errors.md").rdbuf();
  REQUIRE(!result);
  const std::string& message = result.error().message;
  CHECK_MESSAGE(page.str().find("`" + message + "`") != std::string::npos, message);
}

TEST_CASE("a game goes on without its model") {
  std::string logged;
  const auto log = [&](const std::string& message) { logged = message; };
  const auto use_scripted_behaviour = [] {};

  const hunch::Result<hunch::Model> model = hunch::Model::load("enemy.hunch");
  if (!model) {
    log(model.error().message);
    use_scripted_behaviour();
  }

  CHECK(logged.find("enemy.hunch") != std::string::npos);
  CHECK(model.error().code == hunch::ErrorCode::io);
  check_quoted(hunch::Model::load("policy.onnx"));
}

TEST_CASE("the page quotes a worker's errors") {
  const hunch::Context context;
  hunch::Worker worker = or_exit(context.make_worker(policy(), {.plan_in_frame = false}));
  or_exit(worker.prepare());
  const float floats[8] = {};
  const double doubles[4] = {};
  check_quoted(worker.set_input("input", {floats, {1, 4}}));
  check_quoted(worker.set_input("obs", {floats, {4}}));
  check_quoted(worker.set_input("obs", {doubles, {1, 4}}));
  check_quoted(worker.run());
  check_quoted(worker.output("action"));
  check_quoted(worker.step(2ms));
  check_quoted(worker.set_input("obs", hunch::ImageView{floats, 1, 1}));
  check_quoted(worker.feed_back("action", "obs"));
  or_exit(worker.set_input("obs", {floats, {2, 4}}));
  check_quoted(worker.run());
  or_exit(worker.set_input("obs", {floats, {1, 4}}));
  or_exit(worker.schedule());
  check_quoted(worker.set_input("obs", {floats, {1, 4}}));
}

TEST_CASE("the page quotes a batcher's errors") {
  hunch::Batcher batcher = or_exit(hunch::Context().make_batcher(policy(), {.capacity = 1}));
  check_quoted(batcher.submit(7, "obs", {too_fast, {4}}));
  or_exit(batcher.add_agent(7));
  check_quoted(batcher.add_agent(8));
  check_quoted(batcher.output(7, "action"));
}

}  // namespace
}  // namespace manual
