// The options that several commands share.

#include "Options.h"

#include <dlfcn.h>

#include <cctype>

namespace pipec::cli {
namespace {

constexpr uint64_t kMaxThreads = 1024;
constexpr uint64_t kMaxWorld = std::numeric_limits<int>::max();

bool isIdentifier(const std::string &name) {
  auto isWordPart = [](unsigned char byte) { return std::isalnum(byte) || byte == '_'; };
  return !name.empty() && std::ranges::all_of(name, isWordPart) && !std::isdigit(name.front());
}

} // namespace

CLI::App &addCommand(CLI::App &app, const char *name, const char *help) {
  return *app.add_subcommand(name, help)->group("Commands")->footer("");
}

CLI::App &addProgramCommand(CLI::App &app, Invocation &invocation, const char *name,
                            const char *help,
                            const std::function<void(const Invocation &)> &action) {
  CLI::App *command = &addCommand(app, name, help);
  command->add_option("FILE", invocation.file, "The program, or - for the standard input")
      ->option_text(" ")
      ->type_name("*.pipe,*.so")
      ->required();
  command->add_option("--pipeline", invocation.pipeline, "Which pipeline, where there are several")
      ->option_text("NAME")
      ->take_last();
  command
      ->add_option("--source-name", invocation.sourceName,
                   "The path that - stands for, in messages and for imports")
      ->option_text("NAME")
      ->take_last();
  command->callback([&invocation, action] { action(invocation); });
  return *command;
}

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
  section.flag("--approximate", options.approximate,
               "Decode a JPEG at a reduced scale where a resize follows. Changes the output");
  section.oneOf("--disable-pass", "NAME", kOptionalPasses,
                "Leave out one optimisation; may be repeated",
                [&](const std::string &name) { options.disabledPasses.insert(name); });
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
                   wrongCall("--symbol needs an identifier of C, but got '{}'", name);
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
                   wrongCall("-p needs NAME=VALUE, but got '{}'", binding);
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

} // namespace pipec::cli
