// Every fuzz target in one libFuzzer program, which run.sh drives. From the repository's root:
//
//   hunch_fuzz --target=NAME [--seeds=FOLDER] [LIBFUZZER'S OPTIONS] [FOLDER... | FILE...]
//
// --seeds first writes the target's own inputs into that folder. With no target, it lists them.
#define DOCTEST_CONFIG_IMPLEMENT  // for the tests' helpers, which would bring its `main`
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/format.h"
#include "corpus.h"
#include "platform/file.h"
#include "support/onnx_writer.h"
#include "targets.h"
#include "tools/io/files.h"

namespace {

using namespace hunch;

const fuzz::FuzzTarget* chosen = nullptr;

std::string_view option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return {};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::span arguments(*words, static_cast<size_t>(*count));
  const std::string_view name = option(arguments, "--target=");
  const std::span targets = fuzz::fuzz_targets();
  const auto found = std::ranges::find(targets, name, &fuzz::FuzzTarget::name);
  if (found == targets.end()) {
    if (!name.empty()) std::fputs("There is no such target. These are all:\n", stderr);
    std::puts(join(targets, " ", [](const auto& each) { return std::string(each.name); }).c_str());
    std::exit(name.empty() ? 0 : 2);
  }
  chosen = &*found;
  if (const std::string_view folder = option(arguments, "--seeds="); !folder.empty()) {
    for (int i = 0; const std::string& input : fuzz::own_inputs(name)) {
      write_file_atomically(io::join_path(folder, text("own{}", i++)), test::bytes_of(input));
    }
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string defect = fuzz::find_defect(*chosen, std::as_bytes(std::span(data, size)));
  if (defect.empty()) return 0;
  std::fprintf(stderr, "DEFECT: %s\n", defect.c_str());
  std::abort();
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  fuzz::Dice dice(seed);
  if (chosen->is_binary && dice.one_in(3)) return LLVMFuzzerMutate(data, size, max_size);
  std::string input(data, data + size);
  chosen->mutate(input, dice);
  if (input.size() > max_size) return size;
  std::ranges::copy(input, data);
  return input.size();
}
}
// NOLINTEND(readability-identifier-naming)
