// Puts a field's value into a few words, for a caption or a table.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_WORDING_H
#define PIPEC_CLI_VIEWS_PREVIEW_WORDING_H

#include "Views/Preview/Fields.h"

namespace pipec::cli {

using ClassNames = std::vector<std::string>;

/// One line that is safe to show, and no wider than `width`.
std::string describeValue(const Field &field, size_t sample, const ClassNames &classes,
                          size_t width);

/// The classes that a label names, as in `3 roses`, or `0.70 roses` and `0.30 tulips`. Empty for a
/// value that is no class, no one-hot vector and no mixture of those.
std::vector<std::string> describeLabel(const Slice &label, const ClassNames &classes);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_WORDING_H
