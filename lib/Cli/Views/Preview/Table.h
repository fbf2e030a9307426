// Shows samples as a table, with a row for each and a column for each field.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_TABLE_H
#define PIPEC_CLI_VIEWS_PREVIEW_TABLE_H

#include "Views/Preview/Wording.h"

namespace pipec::cli {

/// Columns that would make it too wide go on in another block below.
std::string formatTable(const std::vector<Field> &fields, const ClassNames &classes);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_TABLE_H
