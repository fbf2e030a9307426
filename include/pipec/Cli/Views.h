// The commands that show a program and its outputs. Each is to be called inside runMain.

#ifndef PIPEC_CLI_VIEWS_H
#define PIPEC_CLI_VIEWS_H

#include "pipec/Cli/Commands.h"

namespace pipec::cli {

struct ExplainOptions {
  bool dot = false;
};

void explain(const Invocation &invocation, const ExplainOptions &options);

/// The last axes of a tensor that holds images.
enum class ImageLayout { Hwc, Chw, Hw };

struct PreviewOptions {
  std::optional<int64_t> samples;
  /// The fields to draw. By default, those that look like images.
  std::vector<std::string> images;
  std::optional<ImageLayout> layout;
  /// What the images were normalised with: one number, or one for each channel. By default,
  /// guessed.
  std::vector<double> mean, deviation;
  std::optional<int64_t> columns;
  /// The longer side of an image on the sheet, in pixels.
  std::optional<int64_t> side;
};

void preview(const Invocation &invocation, const PreviewOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_H
