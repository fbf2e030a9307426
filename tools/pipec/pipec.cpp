// The pipec command: turns its arguments into an Invocation, which lib/Cli carries out.

#include "pipec/Cli/CacheCommand.h"
#include "pipec/Cli/Commands.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/InspectCommand.h"
#include "pipec/Cli/Units.h"
#include "pipec/Runtime/Error.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <dlfcn.h>
#include <fmt/format.h>

#include <cctype>
#include <limits>

using namespace pipec;
using namespace pipec::cli;

namespace {

constexpr uint64_t kMaxCount = std::numeric_limits<int64_t>::max();
constexpr uint64_t kMaxThreads = 1024;
constexpr uint64_t kMaxWorld = std::numeric_limits<int>::max();

[[noreturn]] void wrongCall(const std::string &message) { throw Error(ErrorKind::Usage, message); }

bool isIdentifier(const std::string &name) {
  auto isWordPart = [](unsigned char byte) { return std::isalnum(byte) || byte == '_'; };
  return !name.empty() && std::ranges::all_of(name, isWordPart) && !std::isdigit(name.front());
}

/// Adds options to one section of a command's help. A section with no heading is hidden.
class Section {
public:
  Section(CLI::App &command, std::string heading) : command(command), heading(std::move(heading)) {}

  void flag(const std::string &name, bool &target, const std::string &help) {
    command.add_flag(name, target, help)->group(heading);
  }

  /// `store` gets each occurrence, in order, so a later one overrides an earlier one.
  void text(const std::string &name, const std::string &placeholder, const std::string &help,
            const std::function<void(const std::string &)> &store) {
    CLI::callback_t storeAll = [store](const CLI::results_t &values) {
      std::ranges::for_each(values, store);
      return true;
    };
    command.add_option(name, storeAll, help)->take_all()->option_text(placeholder)->group(heading);
  }

  template <typename Target>
  void count(const std::string &name, Target &target, uint64_t minimum, uint64_t maximum,
             const std::string &help) {
    text(name, "N", help, [=, &target](const std::string &value) {
      target = parseCount(name, value, minimum, maximum);
    });
  }

  template <typename Target>
  void size(const std::string &name, Target &target, const std::string &help) {
    text(name, "SIZE", help,
         [=, &target](const std::string &value) { target = parseSize(name, value); });
  }

  void seconds(const std::string &name, double &target, const std::string &help) {
    text(name, "TIME", help, [=, &target](const std::string &value) {
      target = std::chrono::duration<double>(parseDuration(name, value)).count();
    });
  }

  template <typename Target, typename Choice>
  void choice(const std::string &name, const std::string &placeholder, Target &target,
              const std::vector<std::pair<std::string, Choice>> &choices, const std::string &help) {
    text(name, placeholder, help, [=, &target](const std::string &value) {
      std::vector<std::string> spellings;
      for (const auto &[spelling, meaning] : choices) {
        if (spelling == value) {
          target = meaning;
          return;
        }
        spellings.push_back(spelling);
      }
      wrongCall(
          fmt::format("{} needs one of {}, but got '{}'", name, fmt::join(spellings, ", "), value));
    });
  }

private:
  CLI::App &command;
  std::string heading;
};

void addCompileOptions(Section section, CompileOptions &options) {
  section.choice<bool, bool>("-O", "LEVEL", options.optimize, {{"0", false}, {"2", true}},
                             "-O0 runs the program as written; -O2, the default, optimises");
  section.choice<CpuLevel, CpuLevel>(
      "--cpu", "NAME", options.cpu,
      {{"native", CpuLevel::Native},
       {"x86-64", CpuLevel::V1},
       {"x86-64-v2", CpuLevel::V2},
       {"x86-64-v3", CpuLevel::V3},
       {"x86-64-v4", CpuLevel::V4}},
      "native (the default), x86-64, x86-64-v2, x86-64-v3 (AVX2) or x86-64-v4 (AVX-512)");
  section.size("--auto-cache", options.autoCacheBytes,
               "Let the compiler place a cache of this size, as in 512M");
  options.sanitizeAddresses = dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;
  section.choice<bool, bool>("--sanitize", "KIND", options.sanitizeAddresses,
                             {{"address", true}, {"none", false}},
                             "address or none: whether kernels have AddressSanitizer's checks");
}

void addBuildOptions(Section section, Invocation &invocation) {
  section.text("-o,--output", "FILE", "The file to write",
               [&](const std::string &path) { invocation.output = path; });
  section.choice<std::optional<CompileStage>, CompileStage>(
      "--emit", "STAGE", invocation.emit,
      {{"pipe", CompileStage::Pipe},
       {"opt", CompileStage::Optimized},
       {"plan", CompileStage::Plan},
       {"llvm", CompileStage::Llvm},
       {"device-llvm", CompileStage::DeviceLlvm},
       {"ptx", CompileStage::Ptx}},
      "Print a stage in place of the artifact: pipe, opt, plan, llvm, device-llvm or ptx");
  section.flag("--to-cache", invocation.toCache,
               "Compile into the compile cache, and print the artifact's path");
  section.text("--symbol", "NAME", "Write an object file that defines the artifact as NAME",
               [&](const std::string &name) {
                 if (!isIdentifier(name))
                   wrongCall(fmt::format("--symbol needs an identifier of C, but got '{}'", name));
                 invocation.symbol = name;
               });
  section.text("--depfile", "FILE", "Also write the files that were read, as a rule for Make",
               [&](const std::string &path) { invocation.depfile = path; });
}

void addParameterOption(Section section, LoaderOptions &options) {
  section.text("-p,--param", "NAME=VALUE", "Set a parameter of the pipeline",
               [&](const std::string &binding) {
                 size_t equals = binding.find('=');
                 if (equals == 0 || equals == std::string::npos)
                   wrongCall(fmt::format("-p needs NAME=VALUE, but got '{}'", binding));
                 options.params[binding.substr(0, equals)] =
                     Value::fromText(binding.substr(equals + 1));
               });
}

void addRunOptions(CLI::App &command, RunOptions &options, bool shown) {
  LoaderOptions &loader = options.loader;

  Section running(command, shown ? "Running" : "");
  addParameterOption(running, loader);
  running.count("--epochs", options.epochs, 1, kMaxCount, "Passes over the pipeline (default: 1)");
  running.count("--seed", loader.seed, 0, UINT64_MAX, "Seed of shuffles and draws (default: 0)");
  running.count("--take", options.take, 0, kMaxCount, "Stop after N outputs, over all epochs");
  running.count("--rank", loader.rank, 0, kMaxWorld - 1, "This process's rank (default: $RANK)");
  running.count("--world", loader.world, 1, kMaxWorld, "All ranks (default: $WORLD_SIZE)");
  running.count("--device", loader.device, 0, kMaxWorld,
                "The GPU for to_device() (default: $LOCAL_RANK, else 0)");
  running.flag("--require-device", loader.requireDevice, "Fail rather than deliver on the host");
  running.text(
      "--step-time", "TIME", "Sleep after each output, as in 10ms, as if to train",
      [&](const std::string &time) { options.stepTime = parseDuration("--step-time", time); });
  running.text("--save-state", "FILE", "Save the position after the last output",
               [&](const std::string &path) { options.saveState = path; });
  running.text("--load-state", "FILE", "Resume from a saved position",
               [&](const std::string &path) { options.loadState = path; });
  running.text("--plugin", "LIB.so", "Load definitions of externs; may be repeated",
               [&](const std::string &path) { options.plugins.push_back(path); });

  Section output(command, shown ? "Output" : "");
  output.flag("--print", options.print, "Print each output as a line of JSON");
  output.flag("--digest", options.digest, "End with a hash of all outputs");
  output.flag("--json", options.json, "End with the run's counts and times as JSON");
  output.text("--list-skipped", "FILE", "Write the error of each element that ignore_errors drops",
              [&](const std::string &path) { options.skipList = path; });

  Section limits(command, shown ? "Limits" : "");
  limits.count("--threads", loader.threads, 1, kMaxThreads,
               "Threads that compute (default: the cores available)");
  limits.size("--memory", loader.memory, "Budget for buffers (default: a quarter of free memory)");
  limits.size("--cache-memory", loader.cacheMemory,
              "Budget for cache() (default: half of free memory)");
  limits.count("--max-pixels", loader.maxPixels, 1, kMaxCount,
               fmt::format("Refuse larger images (default: {})", loader.maxPixels));
  limits.size("--max-record", loader.maxRecordBytes,
              "Refuse a longer record, tar member or read_file (default: 2G)");
  limits.size("--max-line", loader.maxLineBytes, "Refuse a longer line or row (default: 256M)");
  limits.count("--max-nesting", loader.maxNesting, 1, kMaxCount,
               fmt::format("Refuse JSON that is nested deeper (default: {})", loader.maxNesting));
  limits.seconds("--remote-timeout", loader.remoteTimeout,
                 "Retry a remote read that stalls so long (default: 60s)");
  limits.seconds("--stall-warning", loader.stallWarning,
                 "Warn when nothing has advanced for so long (default: 60s; 0s for never)");
  limits.seconds("--stall-timeout", loader.stallTimeout,
                 "Fail when nothing has advanced for so long (default: 1800s; 0s for never)");
}

/// Says what was not understood, and what would have been.
std::string describe(const CLI::App &app, const CLI::ParseError &error) {
  std::vector<std::string> choices;
  if (app.get_subcommands().empty()) {
    for (const CLI::App *command : app.get_subcommands({}))
      choices.push_back(command->get_name());
    std::vector<std::string> extras = app.remaining();
    return fmt::format("{}; the commands are: {}. See 'pipec --help'",
                       extras.empty() ? "no command is given"
                                      : fmt::format("'{}' is not a command", extras.front()),
                       fmt::join(choices, ", "));
  }

  const CLI::App &command = *app.get_subcommands().front();
  std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  if (extras.empty())
    return fmt::format("{}. See 'pipec {} --help'", error.what(), command.get_name());
  for (const CLI::Option *option : command.get_options())
    if (option->nonpositional() && !option->get_group().empty())
      choices.push_back(option->get_name());
  return fmt::format("unexpected argument '{}'; 'pipec {}' takes one FILE and the options: {}",
                     extras.front(), command.get_name(), fmt::join(choices, ", "));
}

void parseAndRun(int argc, char **argv) {
  CLI::App app("pipec compiles and runs the input pipelines of training jobs.", "pipec");
  app.set_version_flag("--version", "pipec " PIPEC_VERSION, "Print the version and exit");
  app.footer("'pipec COMMAND --help' lists the options of a command.\n"
             "Exit status: 0 on success, 1 for a faulty program or data, 2 for a wrong call.");
  app.require_subcommand(1);

  Invocation invocation;
  auto addCommand = [&](const char *name, const char *help, void (*action)(const Invocation &)) {
    CLI::App *command = app.add_subcommand(name, help)->group("Commands")->footer("");
    command->add_option("FILE", invocation.file, "The program, or - for the standard input")
        ->option_text(" ")
        ->required();
    command
        ->add_option("--pipeline", invocation.pipeline, "Which pipeline, where there are several")
        ->option_text("NAME")
        ->take_last();
    command
        ->add_option("--source-name", invocation.sourceName,
                     "The path that - stands for, in messages and for imports")
        ->option_text("NAME")
        ->take_last();
    command->callback([&invocation, action] { action(invocation); });
    return command;
  };

  // check and explain accept the options of run, so that only the command's name need be changed.
  CLI::App *command = addCommand("check", "Type-check, and print each pipeline's type", check);
  addCompileOptions({*command, ""}, invocation.compile);
  addRunOptions(*command, invocation.run, /*shown=*/false);

  command = addCommand("build", "Compile to an artifact, a shared object", build);
  addBuildOptions({*command, "Options"}, invocation);
  addCompileOptions({*command, "Compiling"}, invocation.compile);
  addParameterOption({*command, ""}, invocation.run.loader);

  command = addCommand("run", "Run a program or an artifact", run);
  addCompileOptions({*command, "Compiling"}, invocation.compile);
  addRunOptions(*command, invocation.run, /*shown=*/true);

  command = addCommand("explain", "Print the plan, and each rewrite made or refused", explain);
  addCompileOptions({*command, "Compiling"}, invocation.compile);
  addRunOptions(*command, invocation.run, /*shown=*/false);

  command = app.add_subcommand("inspect", "Name a data set's format, and print a program for it");
  command->group("Commands")->footer("")->callback([&] { runInspectCommand(invocation.file); });
  command->add_option("PATH", invocation.file, "A file, glob, folder or URL")
      ->option_text(" ")
      ->required();

  // This command reads its own arguments, and is added for the help alone.
  app.add_subcommand("cache", "List and clear the compile cache, or a cache on disk")
      ->group("Commands");
  if (argc > 1 && std::string_view(argv[1]) == "cache")
    return runCacheCommand({argv + 2, argv + argc});

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion &version) {
    writeOutput(fmt::format("{}\n", version.what()));
  } catch (const CLI::CallForHelp &) {
    writeOutput(app.help());
  } catch (const CLI::ArgumentMismatch &) {
    // An option takes whatever follows it, so only the last argument can lack a value.
    wrongCall(fmt::format("{} needs a value", argv[argc - 1]));
  } catch (const CLI::ParseError &error) {
    wrongCall(describe(app, error));
  }
}

} // namespace

int main(int argc, char **argv) {
  return runMain([&] { parseAndRun(argc, argv); });
}
