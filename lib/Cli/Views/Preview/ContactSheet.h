// Lays out the pictures of samples in a grid, each with a caption.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_CONTACTSHEET_H
#define PIPEC_CLI_VIEWS_PREVIEW_CONTACTSHEET_H

#include "Views/Preview/Canvas.h"
#include "Views/Preview/Wording.h"

namespace pipec::cli {

struct ContactSheet {
  Canvas canvas;
  /// How each field was drawn. It also heads the sheet.
  std::vector<std::string> legend;
};

/// At least one of the fields is drawn. Throws Error.
ContactSheet drawContactSheet(const std::vector<Field> &fields, const ClassNames &classes,
                              const PreviewOptions &options);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_CONTACTSHEET_H
