// pipec explain.

#include "Commands/Program.h"
#include "Views/Explain/Forms.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/Views.h"

namespace pipec::cli {

void explain(const Invocation &invocation, const ExplainOptions &options) {
  ParameterTexts parameters;
  for (const auto &[name, value] : invocation.run.loader.params)
    parameters[name] = std::get<Value::Text>(value.variant()).text;
  std::vector<Explanation> explanations =
      *compiled(openProgram(invocation, Needs::SomePipelines)->explain(parameters));
  if (options.dot)
    return writeOutput(formatGraph(explanations));
  for (const Explanation &explanation : explanations)
    writeOutput((&explanation == explanations.data() ? "" : "\n\n") +
                formatListing(explanation, invocation.run.loader));
}

} // namespace pipec::cli
