// pipec preview.

#include "Commands/OutputFile.h"
#include "Commands/Program.h"
#include "Views/Preview/ContactSheet.h"
#include "Views/Preview/Table.h"
#include "pipec/Cli/Console.h"
#include "pipec/Cli/StateFile.h"
#include "pipec/Support/Numerals.h"

#include <algorithm>

namespace pipec::cli {
namespace {

constexpr int64_t kSamplesOnSheet = 32, kSamplesInTable = 10;

Samples takeSamples(Loader &loader, const RunOptions &options, int64_t count) {
  Samples samples;
  int64_t outputs = options.take.value_or(INT64_MAX);
  for (int64_t epoch = loader.epoch();
       epoch < options.epochs && outputs > 0 && samples.count() < count;) {
    if (std::optional<Batch> batch = loader.next()) {
      samples.add(batch->toHost(), count - samples.count());
      --outputs;
    } else {
      ++epoch;
    }
  }
  return samples;
}

void requirePngName(const std::string &name) {
  std::string extension = std::filesystem::path(name).extension();
  if (extension != ".png" && extension != ".PNG")
    wrongCall("the sheet is a PNG, so -o needs a name that ends in .png, but got '{}'", name);
}

} // namespace

void preview(const Invocation &invocation, const PreviewOptions &options) {
  std::optional<OutputFile> output;
  if (!invocation.output.empty()) {
    requirePngName(invocation.output);
    output.emplace(invocation.output, std::vector{invocation.file});
  }
  RunOptions run = invocation.run;
  run.loader.pipeline = invocation.pipeline;
  Artifact artifact = obtainArtifact(invocation);
  Loader loader(artifact, loaderOptions(run));
  if (run.loadState)
    loadStateFile(*run.loadState, loader);
  Samples samples = takeSamples(
      loader, run, options.samples.value_or(output ? kSamplesOnSheet : kSamplesInTable));
  // It would otherwise work ahead while the sheet is drawn.
  loader.cancel();
  if (samples.columns().empty())
    throw Error(ErrorKind::Data, samples.count() == 0 ? "the pipeline yields no sample to show"
                                                      : "the pipeline's elements have no fields");

  std::vector<Field> fields = classifyFields(samples.columns(), options);
  bool hasImages = std::ranges::any_of(fields, &Field::isDrawn);
  if (output && hasImages) {
    ContactSheet sheet = drawContactSheet(fields, loader.classes(), options);
    output->write(sheet.canvas.encodePng());
    writeMessage(
        fmt::format("drew {} in '{}'", withNoun(samples.count(), "sample"), invocation.output));
    for (const std::string &line : sheet.legend)
      writeMessage("  " + line);
  } else if (output) {
    warn(
        fmt::format("no field looks like an image, so '{}' is not written; --image FIELD names one",
                    invocation.output));
  } else if (hasImages) {
    writeMessage("to see the images, add -o sheet.png");
  }
  writeOutput(formatTable(fields, loader.classes()));
}

} // namespace pipec::cli
