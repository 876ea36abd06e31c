// Small TFLite files with the results of LiteRT's interpreter. fixtures/make_fixtures.py makes
// them.
#pragma once

#include "hunch/import.h"

namespace hunch::test {

struct FixtureRun {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

struct Fixture {
  std::string name;
  std::vector<std::byte> file;
  float error = 0;     // of floats, as a share of the output's largest
  uint32_t steps = 0;  // of integers
  /// In order, on one worker. None for a file that should be refused.
  std::vector<FixtureRun> runs;
};

const std::vector<Fixture>& tflite_fixtures();
/// Throws if there is none.
const Fixture& tflite_fixture(std::string_view name);

}  // namespace hunch::test
