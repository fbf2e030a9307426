// Finds how the numbers of an image field become the 256 levels of a screen.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_LEVELS_H
#define PIPEC_CLI_VIEWS_PREVIEW_LEVELS_H

#include "Views/Preview/Fields.h"

#include <array>

namespace pipec::cli {

/// One rule serves all samples, so that their brightness can be compared.
struct Levels {
  /// Neither rounded nor clamped.
  double of(double number, int64_t channel) const {
    return number * scale[channel] + offset[channel];
  }

  std::array<double, 4> scale = {1, 1, 1, 1}, offset = {};
  /// As in `from 0 to 1`.
  std::string description;
};

/// Throws Error if the options' mean or deviation does not suit the field.
Levels findLevels(const Field &field, const PreviewOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_LEVELS_H
