// The subcommands. Each returns the exit status, or throws a Failure, which means 1.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hunch/import_settings.h"
#include "hunch/worker.h"
#include "tools/command/image_options.h"

namespace hunch::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

/// What `run`, `bench` and `verify` share.
struct RunOptions {
  Backend backend = Backend::cpu;
  int threads = 1;
  int64_t budget_us = 0;  // 0: run in one piece
  uint64_t seed = 0;
  std::string device;  // these two are for opencl
  bool float16_storage = false;
  std::string signature;
  Limits limits;
};

struct InputArguments {
  std::vector<std::string> files;    // [NAME=]FILE
  std::vector<ImageArgument> image;  // for every file that is one
};

struct ShapeArgument {
  std::optional<std::string> input;
  Shape shape;
};

struct ImportCommand {
  std::vector<std::string> sources;
  std::string out;
  std::string settings;  // empty: the file beside each source
  bool save_settings = false;

  // These change the settings.
  std::string signature;
  std::optional<WeightFormat> weights;
  bool stand_ins = false;
  std::map<std::string, int64_t> dimensions;
  std::vector<ShapeArgument> shapes;
  std::vector<std::string> keep_outputs;
  Metadata metadata;
  std::vector<std::string> labels;      // [NAME=]FILE
  std::vector<std::string> feed_backs;  // OUTPUT=INPUT
  std::vector<std::string> images;      // inputs
  bool bake = false;

  InputArguments samples;  // its image options are the inputs' too
  bool force = false;
  bool watch = false;
  std::string depfile;  // these two are empty if not wanted
  std::string embed;
  Limits limits;
};

struct InspectCommand {
  std::string model;
  bool json = false;
  bool dot = false;
  std::string signature;
  bool stand_ins = false;
  Limits limits;
};

struct RunCommand {
  std::string model;
  InputArguments inputs;
  std::string folder;  // empty: write nothing
  bool png = false;
  bool floats = false;
  bool json = false;
  RunOptions options;
};

struct BenchCommand {
  std::string model;
  InputArguments inputs;
  std::vector<ShapeArgument> shapes;
  double seconds = 1;
  std::string trace;  // empty: write none
  bool tune = false;
  bool json = false;
  RunOptions options;
};

struct VerifyCommand {
  std::vector<std::string> folders;
  std::vector<std::string> skipped;
  bool via_asset = false;
  bool verbose = false;
  RunOptions options;
};

struct OpsCommand {};

struct DevicesCommand {
  bool json = false;
};

int execute(const ImportCommand& command);
int execute(const InspectCommand& command);
int execute(const RunCommand& command);
int execute(const BenchCommand& command);
int execute(const VerifyCommand& command);
int execute(const OpsCommand& command);
int execute(const DevicesCommand& command);

}  // namespace hunch::cli
