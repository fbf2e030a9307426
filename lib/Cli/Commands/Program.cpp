// Tells source from artifacts, and keeps compiled programs in the compile cache.

#include "Commands/Program.h"

#include "pipec/Cli/CompileCache.h"
#include "pipec/Cli/Console.h"
#include "pipec/Support/Printable.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

namespace fs = std::filesystem;

namespace pipec::cli {
namespace {

bool isStandardInput(const std::string &file) { return file == "-"; }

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

} // namespace

std::string nameOfProgram(const Invocation &invocation) {
  if (!isStandardInput(invocation.file))
    return invocation.file;
  return invocation.sourceName.empty() ? "<stdin>" : invocation.sourceName;
}

std::unique_ptr<Compilation> openProgram(const Invocation &invocation, Needs needs) {
  std::string file = nameOfProgram(invocation);
  if (!isStandardInput(invocation.file) && !invocation.sourceName.empty())
    wrongCall("--source-name is for the standard input; give - in place of '{}'", file);
  if (isArtifact(invocation.file))
    wrongCall("'{}' is compiled already; this command needs the source of a program", file);
  if (invocation.compile.approximate && !invocation.compile.optimize)
    warn("--approximate has no effect at -O0");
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

std::vector<std::string> listSources(const Invocation &invocation, const Compilation &compilation) {
  std::vector<std::string> sources = compilation.imports();
  if (!isStandardInput(invocation.file))
    sources.insert(sources.begin(), invocation.file);
  return sources;
}

Artifact obtainArtifact(const Invocation &invocation) {
  if (!isArtifact(invocation.file)) {
    CompileCache cache = CompileCache::fromEnvironment();
    return Artifact::load(throughCache(invocation, Needs::OnePipeline,
                                       std::bind_front(&CompileCache::obtain, &cache)));
  }
  if (!invocation.compile.optimize || invocation.compile.autoCacheBytes > 0)
    warn("-O0 and --auto-cache have no effect on an artifact; give them to 'pipec build'");
  if (!invocation.compile.disabledPasses.empty())
    warn("--disable-pass has no effect on an artifact; give it to 'pipec build'");
  if (invocation.compile.approximate)
    warn("--approximate has no effect on an artifact; give it to 'pipec build'");
  return Artifact::load(invocation.file);
}

fs::path compileToCache(const Invocation &invocation) {
  CompileCache cache = CompileCache::fromEnvironment();
  return throughCache(invocation, Needs::SomePipelines,
                      std::bind_front(&CompileCache::keep, &cache));
}

} // namespace pipec::cli
