// Upscales a flat grey image with the model in the given file. It should stay that grey.
#include <cstdio>
#include <hunch/hunch.hpp>
#include <vector>

#ifdef GAME_IMPORTS
#include <hunch/import.h>
#endif

namespace {

int report(const hunch::Error& error) {
  std::puts(error.message.c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
#ifdef GAME_IMPORTS
  const auto model = hunch::import_model(argv[1]);
#else
  const auto model = hunch::Model::load(argv[1]);
#endif
  if (!model) return report(model.error());
  auto worker = hunch::Context({.threads = 2}).make_worker(*model);
  if (!worker) return report(worker.error());

  const std::vector<float> grey(size_t{3} * 16 * 16, 0.4F);
  hunch::Status status = worker->set_input("image", {grey.data(), {1, 3, 16, 16}});
  if (status) status = worker->run();
  if (!status) return report(status.error());
  const auto output = worker->output("upscaled");
  if (!output) return report(output.error());
  const std::span<const float> values = output->as<float>();
  std::printf("%zu values, %.1f in the middle\n", values.size(), values[16 * 32 + 16]);
}
