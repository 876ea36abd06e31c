// A game's mistakes that the failure handler hears of, one for each argument. It is built without
// exceptions.
#include <cstdio>
#include <hunch/hunch.hpp>
#include <string_view>

using namespace hunch;
using namespace std::chrono_literals;

// The game's own, which must not collide with anything of Hunch's.
template <class T>
static T check(Result<T> result) {
  return or_exit(std::move(result));
}

int main(int count, char** arguments) {
  const std::string_view mistake = count > 1 ? arguments[1] : "";
  const auto x = functional::input("x", {DataType::int32, {1}});
  const Model model = check(functional::build({x}, {{"y", x + 1}}));
  Worker worker = check(Context().make_worker(model));
  const int32_t one = 1;
  Tensor tensor = check(Tensor::borrow({&one, {1}}));

  if (mistake == "or_exit") or_exit(worker.run());
  if (mistake == "star") return (*worker.output("z")).shape.rank();
  if (mistake == "arrow") return Model::load("no such file")->name().empty();
  if (mistake == "type") return tensor.as<float>().empty() ? 0 : 2;
  if (mistake == "write") return tensor.as_mutable<int32_t>().empty() ? 0 : 2;
  for (int frame = 0; mistake == "compare" && frame < 3; ++frame) {
    if (worker.step(2ms) == Progress::done || Progress::done == worker.step(2ms)) return 2;
  }
  if (mistake == "handler") {
    set_failure_handler([](const Error& error, bool fatal) {
      std::fprintf(stderr, "heard %d %s\n", fatal, error.message.c_str());
    });
    or_exit(worker.run());
  }
  return 0;
}
