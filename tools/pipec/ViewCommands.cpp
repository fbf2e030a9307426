// The options of the commands that show a program and its outputs.

#include "Options.h"

#include "pipec/Cli/Views.h"

#include <charconv>
#include <cmath>

namespace pipec::cli {
namespace {

constexpr uint64_t kMostSamples = 4096;
constexpr uint64_t kLongestSide = 4096;

/// As in `0.5` or `[0.485, 0.456, 0.406]`, with or without the brackets.
std::vector<double> parseNumbers(std::string_view option, const std::string &text) {
  std::string list = text;
  if (list.starts_with('[') && list.ends_with(']'))
    list = list.substr(1, list.size() - 2);
  std::vector<double> numbers;
  for (size_t start = 0, end = 0; end != list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const char *first = list.data() + std::min(list.find_first_not_of(' ', start), end);
    auto [rest, error] = std::from_chars(first, list.data() + end, numbers.emplace_back());
    if (error != std::errc() || rest != list.data() + end || !std::isfinite(numbers.back()))
      wrongCall("{} needs numbers such as 0.5 or 0.485,0.456,0.406, but got '{}'", option, text);
  }
  return numbers;
}

/// Accepts all the options of `run`, and shows in the help those that matter.
void addSomeRunOptions(CLI::App &command, RunOptions &options, const char *heading,
                       std::initializer_list<const char *> shown) {
  addRunOptions(command, options, /*shown=*/false);
  for (const char *name : shown)
    command.get_option(name)->group(heading);
}

void addExplain(CLI::App &app, Invocation &invocation) {
  auto options = std::make_shared<ExplainOptions>();
  CLI::App &command = addProgramCommand(
      app, invocation, "explain", "Show the pipeline as written and as run, and each rewrite",
      [options](const Invocation &call) { explain(call, *options); });
  Section(command, "Options").flag("--dot", options->dot, "Print the graph, for Graphviz");
  addCompileOptions({command, "Compiling"}, invocation.compile);
  addSomeRunOptions(command, invocation.run, "Sizes", {"--param", "--memory", "--cache-memory"});
}

void addPreview(CLI::App &app, Invocation &invocation) {
  auto options = std::make_shared<PreviewOptions>();
  CLI::App &command = addProgramCommand(
      app, invocation, "preview", "Show the first samples, as a table and a sheet of images",
      [options](const Invocation &call) { preview(call, *options); });

  Section general(command, "Options");
  general.text("-o,--output", "OUT.png", "Draw the images on a contact sheet",
               [&](const std::string &path) { invocation.output = path; });
  general.count("--samples", options->samples, 1, kMostSamples,
                "How many to show (default: 32 on a sheet, else 10)");

  Section sheet(command, "The sheet");
  sheet.text("--image", "FIELD", "Draw this field; may be repeated (default: guessed)",
             [options](const std::string &name) { options->images.push_back(name); });
  sheet.choice<std::optional<ImageLayout>, ImageLayout>(
      "--layout", "AXES", options->layout,
      {{"hwc", ImageLayout::Hwc}, {"chw", ImageLayout::Chw}, {"hw", ImageLayout::Hw}},
      "hwc, chw or hw: the last axes of an image (default: guessed)");
  sheet.text("--mean", "NUMBERS", "The mean that was subtracted, as in 0.485,0.456,0.406",
             [options](const std::string &text) { options->mean = parseNumbers("--mean", text); });
  sheet.text(
      "--std", "NUMBERS", "The deviation that the images were divided by",
      [options](const std::string &text) { options->deviation = parseNumbers("--std", text); });
  sheet.count("--columns", options->columns, 1, kMostSamples, "Samples in a row");
  sheet.count("--side", options->side, 1, kLongestSide, "The longer side of an image, in pixels");

  addCompileOptions({command, "Compiling"}, invocation.compile);
  addSomeRunOptions(command, invocation.run, "Running",
                    {"--param", "--seed", "--epochs", "--take", "--load-state", "--plugin"});
}

} // namespace

void addViewCommands(CLI::App &app, Invocation &invocation) {
  addExplain(app, invocation);
  addPreview(app, invocation);
}

} // namespace pipec::cli
