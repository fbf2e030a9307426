// The commands of pipec. This is the one part of the command line that needs the compiler.

#include "pipec/Cli/Commands.h"

#include "pipec/Cli/CompileCache.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Depfile.h"
#include "pipec/Cli/Interrupt.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Support/Printable.h"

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

bool isStandardInput(const std::string &file) { return file == "-"; }

/// What messages call the program.
std::string nameOfProgram(const Invocation &invocation) {
  if (!isStandardInput(invocation.file))
    return invocation.file;
  return invocation.sourceName.empty() ? "<stdin>" : invocation.sourceName;
}

/// Whether the file holds an artifact, and not source. Throws if it cannot be read.
bool isArtifact(const std::string &file) {
  if (isStandardInput(file))
    return false;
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
  std::string file = nameOfProgram(invocation);
  if (!isStandardInput(invocation.file) && !invocation.sourceName.empty())
    wrongCall("--source-name is for the standard input; give - in place of '{}'", file);
  if (isArtifact(invocation.file))
    wrongCall("'{}' is compiled already; this command needs the source of a program", file);
  auto open = isStandardInput(invocation.file) ? Compilation::openStandardInput : Compilation::open;
  std::unique_ptr<Compilation> compilation = compiled(open(file, invocation.compile));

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

/// The files that a program was read from.
std::vector<std::string> listSources(const Invocation &invocation, const Compilation &compilation) {
  std::vector<std::string> sources = compilation.imports();
  if (!isStandardInput(invocation.file))
    sources.insert(sources.begin(), invocation.file);
  return sources;
}

/// A file that replaces its namesake only once it is whole.
class Output {
public:
  Output(const std::string &name, const std::vector<std::string> &sources) : name(name) {
    try {
      target = fs::weakly_canonical(fs::absolute(name));
      if (fs::exists(target) && !fs::is_regular_file(target))
        wrongCall("cannot write '{}': it is not a regular file", name);
      for (const std::string &source : sources)
        if (std::error_code ignored; fs::equivalent(target, source, ignored))
          wrongCall("writing '{}' would overwrite the program", name);
      staging.emplace(target.parent_path());
    } catch (const fs::filesystem_error &error) {
      wrongCall("cannot write '{}': {}", name, error.code().message());
    }
  }

  void write(const std::string &content) {
    try {
      staging->publish(target, content);
    } catch (const fs::filesystem_error &error) {
      throw Error(ErrorKind::Data,
                  fmt::format("cannot write '{}': {}", name, error.code().message()));
    }
  }

private:
  std::string name;
  fs::path target;
  std::optional<StagingFolder> staging;
};

/// Calls `obtain` with the program's key in the compile cache, and with what builds it.
template <typename Obtain>
fs::path throughCache(const Invocation &invocation, Needs needs, Obtain obtain) {
  std::unique_ptr<Compilation> compilation = openProgram(invocation, needs);
  // The program's name is there for `pipec cache` to show, and must not break a printed path.
  constexpr size_t kLongestName = 100;
  std::string key = fs::path(nameOfProgram(invocation)).filename().native().substr(0, kLongestName);
  bool isPrintable = printable(key) == key;
  std::ranges::replace_if(
      key, [&](unsigned char byte) { return std::iscntrl(byte) || (byte > 0x7F && !isPrintable); },
      '_');
  key += "-" + compilation->fingerprint();
  // Even on a hit, since a warning should not vanish from the second run.
  compiled(compilation->optimize());
  return *compiled(obtain(key, [&] { return compilation->build(); }));
}

Artifact compileThroughCache(const Invocation &invocation) {
  CompileCache cache = CompileCache::fromEnvironment();
  return Artifact::load(
      throughCache(invocation, Needs::OnePipeline, std::bind_front(&CompileCache::obtain, &cache)));
}

void buildToCache(const Invocation &invocation) {
  CompileCache cache = CompileCache::fromEnvironment();
  fs::path artifact =
      throughCache(invocation, Needs::SomePipelines, std::bind_front(&CompileCache::keep, &cache));
  writeOutput(artifact.native() + "\n");
}

bool namesOutputFile(const Invocation &invocation) {
  return !invocation.output.empty() && !(invocation.emit && invocation.output == "-");
}

void checkBuildOptions(const Invocation &invocation) {
  bool isObject = !invocation.symbol.empty();
  if (invocation.toCache && (invocation.emit || isObject || !invocation.output.empty()))
    wrongCall("--to-cache cannot be combined with -o, --emit or --symbol");
  if (!invocation.toCache && !invocation.emit && invocation.output.empty())
    wrongCall("build needs -o OUT.so, --to-cache, or --emit=STAGE to print a stage");
  if (isObject && invocation.emit)
    wrongCall("--symbol cannot be combined with --emit");
  if (!invocation.depfile.empty() && !namesOutputFile(invocation))
    wrongCall("--depfile needs -o FILE");
  if (!invocation.run.loader.params.empty())
    warn("-p has no effect on a build: parameters are bound when the artifact runs");
}

} // namespace

int runMain(const std::function<void()> &body) try {
  exitOnInterrupt();
  exitWhenOutOfMemory();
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
    throw;
  } catch (const std::exception &error) {
    writeMessage(fmt::format("pipec: error: {}", error.what()));
  }
  return kFaulty;
} catch (const std::bad_alloc &) {
  writeMessage("pipec: error: out of memory");
  return kFaulty;
}

void check(const Invocation &invocation) {
  std::unique_ptr<Compilation> compilation = openProgram(invocation, Needs::AnyPipelines);
  std::vector<PipelineSignature> signatures = compilation->pipelines();
  compiled(compilation->check());
  for (const PipelineSignature &signature : signatures)
    writeOutput(
        fmt::format("{}({}) -> {}\n", signature.name, signature.parameters, signature.elementType));
}

void build(const Invocation &invocation) {
  checkBuildOptions(invocation);
  if (invocation.toCache)
    return buildToCache(invocation);
  std::unique_ptr<Compilation> compilation = openProgram(invocation, Needs::SomePipelines);
  if (!namesOutputFile(invocation))
    return writeOutput(*compiled(compilation->emit(*invocation.emit)));

  std::vector<std::string> sources = listSources(invocation, *compilation);
  Output output(invocation.output, sources);
  std::string content =
      *compiled(invocation.emit             ? compilation->emit(*invocation.emit)
                : invocation.symbol.empty() ? compilation->build()
                                            : compilation->buildObject(invocation.symbol));
  if (!invocation.depfile.empty())
    Output(invocation.depfile, sources).write(formatDepfile(invocation.output, sources));
  // Last, so that a build tool takes no failed build for a finished one.
  output.write(content);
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
