// pipec check.

#include "Commands/Program.h"
#include "pipec/Cli/Console.h"
#include "pipec/Support/Printable.h"

#include <algorithm>

namespace pipec::cli {
namespace {

void checkProgram(const Invocation &invocation, const std::string &label) {
  std::unique_ptr<Compilation> compilation = openProgram(invocation, Needs::AnyPipelines);
  std::vector<PipelineSignature> signatures = compilation->pipelines();
  compiled(compilation->check());
  for (const PipelineSignature &signature : signatures)
    writeOutput(fmt::format("{}{}({}) -> {}\n", label, signature.name, signature.parameters,
                            signature.elementType));
}

} // namespace

void check(const Invocation &invocation, const std::vector<std::string> &files) {
  ExitStatus worst = kSuccess;
  bool readsInput = std::ranges::count(files, "-") > 0;
  Invocation each = invocation;
  for (const std::string &file : files) {
    each.file = file;
    each.sourceName = readsInput && file != "-" ? "" : invocation.sourceName;
    try {
      checkProgram(each, files.size() > 1 ? printable(nameOfProgram(each)) + ": " : "");
    } catch (const Reported &reported) {
      worst = std::max(worst, reported.status);
    } catch (const Error &error) {
      worst = std::max(worst, report(error));
    }
  }
  if (worst != kSuccess)
    throw Reported(worst);
}

} // namespace pipec::cli
