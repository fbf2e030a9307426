// The sources whose elements are listed by their arguments. Each `open` throws Error.

#ifndef PIPEC_RUNTIME_SOURCES_LISTED_H
#define PIPEC_RUNTIME_SOURCES_LISTED_H

#include "Sources/Sources.h"

namespace pipec::runtime {

StagePtr openSlices(Scope &scope, const StagePlan &plan, Marks wanted);
/// Both `files` and `list_files`.
StagePtr openFiles(Scope &scope, const StagePlan &plan, Marks wanted);

/// Reads a file into one row of `target`, or fails that row at `location`.
void readWholeFile(Context &context, const std::string &path, const std::string &location,
                   const ReadTarget &target, int64_t row);

/// Writes cells of `type` for `count` slices of `whole` along its first axis, at least one. Those
/// of tensors point into it.
void writeSlices(const Type &type, std::byte *cells, const Tensor &whole, int64_t first,
                 int64_t count);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_SOURCES_LISTED_H
