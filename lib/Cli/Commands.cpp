// The commands of pipec. This is the one part of the command line that needs the compiler.

#include "pipec/Cli/Commands.h"

#include "pipec/Cli/CompileCache.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Interrupt.h"
#include "pipec/Runtime/Error.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

/// The program is faulty, and the compiler has said why.
struct CompileFailed : std::exception {};

template <typename Result>
Result compiled(Result result) {
  if (!result)
    throw CompileFailed();
  return result;
}

template <typename... Arguments>
[[noreturn]] void wrongCall(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  throw Error(ErrorKind::Usage, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Whether the file holds an artifact, and not source. Throws if it cannot be read.
bool isArtifact(const std::string &file) {
  if (access(file.c_str(), R_OK) != 0)
    wrongCall("cannot read '{}': {}", file, std::strerror(errno));
  if (fs::is_directory(file))
    wrongCall("'{}' is a folder, not a program", file);
  // A look into a pipe would use up its first bytes.
  if (!fs::is_regular_file(file))
    return false;
  char magic[4] = {};
  std::ifstream(file, std::ios::binary).read(magic, sizeof magic);
  return std::string_view(magic, sizeof magic) == "\177ELF";
}

enum class Needs { AnyPipelines, SomePipelines, OnePipeline };

/// Opens the program, and keeps the pipelines that the call names.
std::unique_ptr<Compilation> openProgram(const Invocation &invocation, Needs needs) {
  const std::string &file = invocation.file;
  if (isArtifact(file))
    wrongCall("'{}' is compiled already; this command needs the source of a program", file);
  std::unique_ptr<Compilation> compilation = compiled(Compilation::open(file, invocation.compile));

  std::vector<std::string> names;
  for (const PipelineSignature &signature : compilation->pipelines())
    names.push_back(signature.name);
  if (names.empty() && needs != Needs::AnyPipelines)
    throw Error(ErrorKind::Data, fmt::format("'{}' defines no pipeline", file));

  if (!invocation.pipeline.empty()) {
    if (std::ranges::find(names, invocation.pipeline) == names.end())
      wrongCall("'{}' has no pipeline '{}'; its pipelines are: {}", file, invocation.pipeline,
                fmt::join(names, ", "));
    compilation->select(invocation.pipeline);
  } else if (names.size() > 1 && needs == Needs::OnePipeline) {
    wrongCall("'{}' has several pipelines; choose one with --pipeline: {}", file,
              fmt::join(names, ", "));
  }
  return compilation;
}

/// Has `write` make a file, which replaces the output only once it is whole.
void replaceOutput(const Invocation &invocation,
                   const std::function<void(const fs::path &)> &write) {
  const std::string &output = invocation.output;
  std::optional<StagingFolder> staging;
  fs::path target;
  try {
    target = fs::weakly_canonical(fs::absolute(output));
    if (fs::exists(target) && !fs::is_regular_file(target))
      wrongCall("cannot write '{}': it is not a regular file", output);
    if (std::error_code ignored; fs::equivalent(target, invocation.file, ignored))
      wrongCall("-o '{}' would overwrite the program", output);
    staging.emplace(target.parent_path());
  } catch (const fs::filesystem_error &error) {
    wrongCall("cannot write '{}': {}", output, error.code().message());
  }
  fs::path staged = staging->path() / target.filename();
  write(staged);
  fs::rename(staged, target);
}

Artifact compileThroughCache(const Invocation &invocation) {
  std::unique_ptr<Compilation> compilation = openProgram(invocation, Needs::OnePipeline);
  // The program's name is there for `pipec cache` to show.
  constexpr size_t kLongestName = 100;
  std::string key = fs::path(invocation.file).filename().native().substr(0, kLongestName) + "-" +
                    compilation->fingerprint();
  // Even on a hit, since a warning should not vanish from the second run.
  compiled(compilation->optimize());
  CompileCache cache = CompileCache::fromEnvironment();
  return Artifact::load(*compiled(cache.obtain(key, [&] { return compilation->build(); })));
}

} // namespace

int runMain(const std::function<void()> &body) {
  exitOnInterrupt();
  // A closed pipe and a file that is too large then fail a write, and do not kill the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    body();
    return kSuccess;
  } catch (const OutputClosed &) {
    return kSuccess;
  } catch (const CompileFailed &) {
    return kFaulty;
  } catch (const Error &error) {
    writeMessage(fmt::format("{}{}", error.location().empty() ? "pipec: " : "", error.what()));
    return error.kind() == ErrorKind::Usage ? kWrongCall : kFaulty;
  } catch (const std::bad_alloc &) {
    writeMessage("pipec: error: out of memory");
  } catch (const std::exception &error) {
    writeMessage(fmt::format("pipec: error: {}", error.what()));
  }
  return kFaulty;
}

void check(const Invocation &invocation) {
  for (const PipelineSignature &signature :
       openProgram(invocation, Needs::AnyPipelines)->pipelines())
    writeOutput(
        fmt::format("{}({}) -> {}\n", signature.name, signature.parameters, signature.elementType));
}

void build(const Invocation &invocation) {
  if (!invocation.emit && invocation.output.empty())
    wrongCall("build needs -o OUT.so, or --emit=STAGE to print a stage");
  if (!invocation.run.loader.params.empty())
    warn("-p has no effect on a build: parameters are bound when the artifact runs");
  std::unique_ptr<Compilation> compilation = openProgram(invocation, Needs::SomePipelines);
  if (!invocation.emit)
    return replaceOutput(invocation,
                         [&](const fs::path &path) { compiled(compilation->build(path)); });

  std::string text = *compiled(compilation->emit(*invocation.emit));
  if (invocation.output.empty() || invocation.output == "-")
    return writeOutput(text);
  replaceOutput(invocation, [&](const fs::path &path) {
    if (!(std::ofstream(path) << text << std::flush))
      throw Error(ErrorKind::Data,
                  fmt::format("cannot write '{}': {}", invocation.output, std::strerror(errno)));
  });
}

void run(const Invocation &invocation) {
  RunOptions options = invocation.run;
  options.loader.pipeline = invocation.pipeline;
  if (!isArtifact(invocation.file))
    return runArtifact(compileThroughCache(invocation), options);
  if (!invocation.compile.optimize || invocation.compile.autoCacheBytes > 0)
    warn("-O0 and --auto-cache have no effect on an artifact; give them to 'pipec build'");
  runArtifact(Artifact::load(invocation.file), options);
}

void explain(const Invocation &invocation) {
  writeOutput(*compiled(openProgram(invocation, Needs::SomePipelines)->explain()));
}

} // namespace pipec::cli
