// pipec build.

#include "Commands/OutputFile.h"
#include "Commands/Program.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Depfile.h"

namespace pipec::cli {
namespace {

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

void build(const Invocation &invocation) {
  checkBuildOptions(invocation);
  if (invocation.toCache)
    return writeOutput(compileToCache(invocation).native() + "\n");
  std::unique_ptr<Compilation> compilation = openProgram(invocation, Needs::SomePipelines);
  if (!namesOutputFile(invocation))
    return writeOutput(*compiled(compilation->emit(*invocation.emit)));

  std::vector<std::string> sources = listSources(invocation, *compilation);
  OutputFile output(invocation.output, sources);
  std::string content =
      *compiled(invocation.emit             ? compilation->emit(*invocation.emit)
                : invocation.symbol.empty() ? compilation->build()
                                            : compilation->buildObject(invocation.symbol));
  if (!invocation.depfile.empty())
    OutputFile(invocation.depfile, sources).write(formatDepfile(invocation.output, sources));
  // Last, so that a build tool takes no failed build for a finished one.
  output.write(content);
}

} // namespace pipec::cli
