// hunch-editor
#include <cstdio>

#include "editor/app/application.h"
#include "internal.h"
#include "tools/io/files.h"

namespace hunch::editor {
namespace {

constexpr const char* usage =
    "Shows a neural network's graph, tensors and timings.\n"
    "usage: hunch-editor [MODEL] [-i NAME=FILE]... [--signature NAME] [--screenshot FILE.png]\n"
    "\n"
    "  MODEL                  An .onnx, .tflite or .hunch file\n"
    "  -i, --input NAME=FILE  An image, .npy or .pb file for an input; the others are random\n"
    "  --signature NAME       Which of a TFLite file's signatures to open\n"
    "  --screenshot FILE.png  Run the model, write a picture of the window, and exit\n"
    "  --version, --help\n";

struct EditorArguments {
  std::string model;
  std::vector<std::string> inputs;
  std::string signature;
  std::string screenshot;
  std::string reply;  // to --help or --version
};

EditorArguments parse_arguments(std::span<char* const> words) {
  EditorArguments arguments;
  bool options_ended = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::string_view option = word.starts_with("--") ? word.substr(0, word.find('=')) : word;
    const auto value = [&] {
      const std::string_view given = option != word       ? word.substr(option.size() + 1)
                                     : ++i < words.size() ? words[i]
                                                          : "";
      if (given.empty()) fail(ErrorCode::invalid_argument, "{} needs a value", option);
      return std::string(given);
    };
    if (options_ended || !word.starts_with('-')) {
      require_argument(arguments.model.empty(), "there is more than one model: {}", word);
      arguments.model = word;
    } else if (word == "--") {
      options_ended = true;
    } else if (option == "-i" || option == "--input") {
      arguments.inputs.push_back(value());
    } else if (option == "--signature") {
      arguments.signature = value();
    } else if (option == "--screenshot") {
      arguments.screenshot = value();
    } else if (word == "-h" || word == "--help") {
      return {.reply = usage};
    } else if (word == "--version") {
      return {.reply = "hunch-editor " HUNCH_EDITOR_VERSION "\n"};
    } else {
      fail(ErrorCode::invalid_argument, "there is no option {}", word);
    }
  }
  if (arguments.model.empty() && !arguments.inputs.empty())
    fail(ErrorCode::invalid_argument, "-i needs a model");
  return arguments;
}

/// The picture is written even if a file did not open, since it then shows why.
void take_screenshot(Application& application, const EditorArguments& arguments) {
  const std::string& path = arguments.screenshot;
  while (!application.is_settled() && !application.is_closing()) application.turn();
  // If the model did not open, the project does not know which part of an argument is a file.
  std::vector<std::string> read = application.project.files_in_use();
  read.push_back(arguments.model);
  for (const std::string& input : arguments.inputs) {
    read.push_back(input);
    read.push_back(input.substr(input.find('=') + 1));
  }
  io::refuse_to_replace(path, read);
  write_file_atomically(path, io::encode_png(application.screenshot()));
  std::string problem = application.project.error;
  for (const InputValue& value : application.project.values()) {
    if (problem.empty()) problem = value.error;
  }
  if (!problem.empty()) fail(ErrorCode::bad_format, "{}", problem);
}

void edit(const EditorArguments& arguments) {
  const bool scripted = !arguments.screenshot.empty();
  Application application(scripted ? "" : Preferences::default_path());
  if (!arguments.model.empty())
    application.project.open(arguments.model, arguments.inputs, arguments.signature);
  if (scripted) return take_screenshot(application, arguments);
  while (!application.is_closing()) application.turn();
}

int complain(const Error& error, int status) {
  (void)std::fprintf(stderr, "hunch-editor: %s\n%s", printable(error.message).c_str(),
                     status == 2 ? "See 'hunch-editor --help'.\n" : "");
  return status;
}

}  // namespace
}  // namespace hunch::editor

int main(int argc, char** argv) {
  using namespace hunch::editor;
  const hunch::Utf8Process process(argc, argv);
  const auto arguments = hunch::guarded([&] {
    return parse_arguments(std::span(argv, static_cast<size_t>(argc)).subspan(argc > 0 ? 1 : 0));
  });
  if (!arguments) return complain(arguments.error(), 2);
  if (!arguments->reply.empty()) return std::fputs(arguments->reply.c_str(), stdout) < 0 ? 1 : 0;
  const hunch::Status status = hunch::guarded([&] { edit(*arguments); });
  return status ? 0 : complain(status.error(), 1);
}
