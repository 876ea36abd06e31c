// The command line's grammar. CLI11 is slow to compile, so it stays in this file.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdint>
#include <cstdio>

#include "internal.h"
#include "tools/command/commands.h"
#include "tools/command/image_options.h"
#include "tools/command/terminal.h"
#include "tools/io/numbers.h"

namespace hunch::cli {
namespace {

[[noreturn]] void refuse_word(const std::string& option, std::string_view expected,
                              const std::string& word) {
  throw CLI::ValidationError(option, text("expected {}, found '{}'", expected, word));
}

template <class T>
CLI::Option* add_number(CLI::App& app, const std::string& name, T& target, T lowest, T highest,
                        const std::string& help) {
  const auto store = [=, &target](const std::string& word) {
    const std::optional<T> value = io::parse_number(word, lowest, highest);
    if (!value) refuse_word(name, text("a number from {} to {}", lowest, highest), word);
    target = *value;
  };
  return app.add_option_function<std::string>(name, store, help)->type_name("N");
}

/// "[NAME=]1x3x64x64". The name may hold '=', since the extents cannot.
ShapeArgument parse_shape(const std::string& word) {
  ShapeArgument argument;
  std::string_view rest = word;
  if (const size_t equals = word.rfind('='); equals != std::string::npos) {
    argument.input = word.substr(0, equals);
    rest.remove_prefix(equals + 1);
  }
  const auto extents = io::parse_numbers<int64_t>(rest, 'x', 0, INT64_MAX);
  argument.shape = Shape(extents);
  if (extents.empty() || !argument.shape.valid()) {
    refuse_word("--shape", "a tensor's shape, as in NAME=1x3x64x64", word);
  }
  return argument;
}

std::string not_empty(const std::string& word) { return word.empty() ? "the path is empty" : ""; }

/// An option that may be repeated, with one word each time.
CLI::Option* add_words(CLI::App& app, const std::string& name, const std::string& form,
                       const std::string& help, std::function<void(const std::string&)> store) {
  const auto store_all = [store = std::move(store)](const std::vector<std::string>& words) {
    for (const std::string& word : words) store(word);
  };
  return app.add_option_function<std::vector<std::string>>(name, store_all, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

CLI::Option* add_list(CLI::App& app, const std::string& name, const std::string& form,
                      const std::string& help, std::vector<std::string>& list) {
  return add_words(app, name, form, help,
                   [&list](const std::string& word) { list.push_back(word); });
}

void add_limits(CLI::App& app, Limits& limits) {
  const std::string names =
      join(named_limits(), ", ", [](const NamedLimit& limit) { return limit.name; });
  const auto store = [names, &limits](const std::string& word) {
    for (const auto& [name, field] : named_limits()) {
      if (!word.starts_with(text("{}=", name))) continue;
      const auto value = io::parse_number<uint64_t>(word.substr(word.find('=') + 1), 0, UINT64_MAX);
      if (!value) break;
      limits.*field = *value;
      return;
    }
    throw CLI::ValidationError("--limit",
                               text("expected NAME=N with one of {}; found '{}'", names, word));
  };
  add_words(app, "--limit", "NAME=N", "Change one of: " + names, store);
}

CLI::Option* add_signature(CLI::App& app, std::string& signature) {
  return app.add_option("--signature", signature, "Which of a TFLite file's signatures to take")
      ->type_name("NAME");
}

void add_run_options(CLI::App& app, RunOptions& options) {
  add_signature(app, options.signature);
  const auto store_backend = [&options](const std::string& word) {
    for (const Backend backend : {Backend::cpu, Backend::opencl, Backend::reference}) {
      options.backend = backend;
      if (word == to_string(backend)) return;
    }
    refuse_word("--backend", "cpu, opencl or reference", word);
  };
  app.add_option_function<std::string>("--backend", store_backend, "The default is cpu")
      ->type_name("cpu|opencl|reference");
  app.add_option("--device", options.device, "For opencl: a number from 'hunch devices', or a name")
      ->type_name("DEVICE");
  app.add_flag("--float16-storage", options.float16_storage,
               "For opencl: keep weights and activations as float16");
  add_number(app, "--threads", options.threads, 0, 1024,
             "Threads that work on a run; 0 is all of them. The default is 1");
  add_number<int64_t>(app, "--budget-us", options.budget_us, 1, 3'600'000'000,
                      "Run in steps of N microseconds, as a game does across frames");
  add_number<uint64_t>(app, "--seed", options.seed, 0, UINT64_MAX,
                       "Of random layers and made-up inputs. The default is 0");
  add_limits(app, options.limits);
}

void add_model(CLI::App& app, std::string& model, bool& json) {
  app.add_option("MODEL", model, "An ONNX or TFLite file, or a .hunch asset")
      ->type_name("")
      ->required();
  app.add_flag("--json", json, "Print JSON");
}

void add_inputs(CLI::App& app, InputArguments& inputs) {
  add_list(app, "-i", "NAME=FILE",
           "A .npy, .pb or image file; a model's only input needs no NAME=", inputs.files);
  for (const ImageOption& option : image_options()) {
    const auto store = [&option, &inputs](const std::string& word) {
      inputs.image.push_back({&option, word});
      if (TextureOptions trial; !option.store(word, trial))
        refuse_word(option.name, option.form, word);
    };
    CLI::Option* added = option.form
                             ? app.add_option_function<std::string>(option.name, store, option.help)
                                   ->type_name(option.form)
                             : app.add_flag_callback(
                                   option.name, [store] { store(""); }, option.help);
    added->group("Image options");
  }
}

void add_stand_ins(CLI::App& app, bool& stand_ins) {
  app.add_flag("--stand-ins", stand_ins, "Keep unknown operators as StandIn layers");
}

CLI::Option* add_shapes(CLI::App& app, const std::string& help,
                        std::vector<ShapeArgument>& shapes) {
  return add_words(app, "--shape", "NAME=1x3x64x64", help,
                   [&shapes](const std::string& word) { shapes.push_back(parse_shape(word)); });
}

void add_settings(CLI::App& app, ImportCommand& command) {
  const auto store_weights = [&command](const std::string& word) {
    for (const WeightFormat format : {WeightFormat::f32, WeightFormat::f16, WeightFormat::int8}) {
      command.weights = format;
      if (word == to_string(format)) return;
    }
    refuse_word("--weights", "f32, f16 or int8", word);
  };
  const auto store_dimension = [&command](const std::string& word) {
    const size_t equals = word.rfind('=');
    const auto extent = io::parse_number<int64_t>(word.substr(equals + 1), 0, INT64_MAX);
    if (equals == std::string::npos || !extent) refuse_word("--dimension", "NAME=N", word);
    command.dimensions[word.substr(0, equals)] = *extent;
  };
  const auto store_metadata = [&command](const std::string& word) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) refuse_word("--metadata", "KEY=TEXT", word);
    command.metadata[word.substr(0, equals)] = word.substr(equals + 1);
  };
  for (CLI::Option* option :
       {add_signature(app, command.signature),
        app.add_option_function<std::string>(
               "--weights", store_weights,
               "How weights are stored; f32 keeps them as the source has them")
            ->type_name("f32|f16|int8"),
        add_words(app, "--dimension", "NAME=N", "Fix a named dimension", store_dimension),
        add_shapes(app, "Fix an input's shape", command.shapes),
        add_list(app, "--keep-output", "TENSOR", "Keep only these as outputs",
                 command.keep_outputs),
        add_words(app, "--metadata", "KEY=TEXT", "Store a text", store_metadata),
        add_list(app, "--labels", "NAME=FILE", "An output's class labels: lines, JSON or CSV",
                 command.labels),
        add_list(app, "--feed-back", "OUTPUT=INPUT", "Keep an input as state", command.feed_backs),
        add_list(app, "--image", "NAME",
                 "The input that image options are stored for, if several are images",
                 command.images),
        app.add_flag("--bake-normalization", command.bake,
                     "Move an image's scale, mean and deviation into the model")}) {
    option->group("Settings");
  }
}

void describe(CLI::App& app, ImportCommand& command) {
  const auto add_path = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)->type_name("FILE")->check(not_empty);
  };
  app.add_option("SOURCE", command.sources, "ONNX or TFLite files, or folders of them")
      ->type_name("")
      ->required();
  add_path("-o", command.out, "The asset; with several sources, a folder")
      ->type_name("OUT")
      ->required();
  add_path("--settings", command.settings, "Take the place of SOURCE.import.json");
  app.add_flag("--save-settings", command.save_settings, "Write the options into that file");
  app.add_flag("--force", command.force, "Also import what is up to date");
  app.add_flag("--watch", command.watch, "Go on importing what changes, until interrupted");
  add_path("--depfile", command.depfile, "Write the files that were read, as Makefile rules");
  add_path("--embed", command.embed, "Also write the asset as C source");
  add_stand_ins(app, command.stand_ins);
  add_limits(app, command.limits);
  add_settings(app, command);
  add_inputs(app, command.samples);
}

void describe(CLI::App& app, InspectCommand& command) {
  add_model(app, command.model, command.json);
  app.add_flag("--dot", command.dot, "Print the graph for Graphviz")->excludes("--json");
  add_signature(app, command.signature);
  add_stand_ins(app, command.stand_ins);
  add_limits(app, command.limits);
}

void describe(CLI::App& app, RunCommand& command) {
  add_model(app, command.model, command.json);
  add_inputs(app, command.inputs);
  CLI::Option* folder = app.add_option("-o", command.folder, "Write each output there as .npy")
                            ->type_name("DIR")
                            ->check(not_empty);
  app.add_flag("--png", command.png, "Also write image-shaped outputs as PNG")->needs(folder);
  app.add_flag("--floats", command.floats, "Write every output as float32, in real values")
      ->needs(folder);
  add_run_options(app, command.options);
}

void describe(CLI::App& app, BenchCommand& command) {
  add_model(app, command.model, command.json);
  add_inputs(app, command.inputs);
  add_shapes(app, "Of a made-up input; otherwise its dynamic dimensions are 1", command.shapes);
  add_number(app, "--seconds", command.seconds, 0.0, 86400.0,
             "How long to measure. The default is 1")
      ->type_name("S");
  app.add_option("--trace", command.trace,
                 "Write the profiled runs for Perfetto or chrome://tracing")
      ->type_name("FILE");
  app.add_flag("--tune", command.tune, "For opencl: first find and store the fastest kernels");
  add_run_options(app, command.options);
}

void describe(CLI::App& app, VerifyCommand& command) {
  app.add_option("CASE_OR_FOLDER", command.folders, "Cases in ONNX's test layout, at any depth")
      ->type_name("")
      ->required();
  add_list(app, "--skip", "NAME", "Leave out the case whose folder has this name", command.skipped);
  app.add_flag("--via-asset", command.via_asset, "Run each model from the asset made of it");
  app.add_flag("-v,--verbose", command.verbose, "Name each case before it runs");
  add_run_options(app, command.options);
}

void describe(CLI::App& /*app*/, OpsCommand& /*command*/) {}

void describe(CLI::App& app, DevicesCommand& command) {
  app.add_flag("--json", command.json, "Print JSON");
}

/// `chosen` is set to the work if the user asks for this subcommand.
template <class Command>
void add_command(CLI::App& app, const std::string& name, const std::string& help,
                 std::function<int()>& chosen) {
  const auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, help);
  describe(subcommand, *command);
  subcommand.callback([command, &chosen] { chosen = [command] { return execute(*command); }; });
}

int wrong_usage(const CLI::App& app, std::string_view cause) {
  print_error(cause);
  const std::vector<CLI::App*> used = app.get_subcommands();
  print_line(text("See 'hunch {}--help'.", used.empty() ? "" : used[0]->get_name() + " "), stderr);
  return exit_usage;
}

int parse_and_execute(int argc, char** argv) {
  CLI::App app("Imports, runs and measures neural networks.", "hunch");
  app.set_version_flag("--version", "hunch " HUNCH_CLI_VERSION);
  app.require_subcommand(0, 1);
  app.allow_windows_style_options(false);
  app.get_formatter()->column_width(32);
  std::function<int()> chosen;
  add_command<ImportCommand>(app, "import", "Optimise models and save them as assets", chosen);
  add_command<InspectCommand>(app, "inspect", "Show a model's inputs, outputs and layers", chosen);
  add_command<RunCommand>(app, "run", "Run a model once", chosen);
  add_command<BenchCommand>(app, "bench", "Time a model and each of its layers", chosen);
  add_command<VerifyCommand>(app, "verify", "Compare outputs with expected ones", chosen);
  add_command<OpsCommand>(app, "ops", "List the layer types that this build runs", chosen);
  add_command<DevicesCommand>(app, "devices", "List what models can run on", chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return wrong_usage(app, error.what());
  }
  return chosen ? chosen() : wrong_usage(app, "a subcommand is required");
}

}  // namespace
}  // namespace hunch::cli

int main(int argc, char** argv) {
  const hunch::Utf8Process process(argc, argv);
#ifdef SIGXFSZ
  // Past a limit on the size of files, a write then fails as on a full disk, and is cleaned up.
  (void)std::signal(SIGXFSZ, SIG_IGN);
#endif
  const hunch::Result<int> status = hunch::guarded([&] {
    const int result = hunch::cli::parse_and_execute(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      hunch::fail(hunch::ErrorCode::io, "cannot write to standard output");
    }
    return result;
  });
  if (status) return *status;
  hunch::cli::print_error(status.error().message);
  return hunch::cli::exit_failed;
}
