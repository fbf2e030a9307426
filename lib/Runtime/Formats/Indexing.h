// Decides whether files of records are addressed, and gets their indexes.

#ifndef PIPEC_RUNTIME_FORMATS_INDEXING_H
#define PIPEC_RUNTIME_FORMATS_INDEXING_H

#include "Formats/OffsetIndex.h"
#include "Formats/RecordFiles.h"

namespace pipec::runtime {

struct IndexedFile {
  std::optional<OffsetIndex> index;
  /// Of the file, when it was indexed.
  std::string version;
  int64_t bytes = 0;
};

/// One for each file, or none if they had better be streamed, or must be. Also finds the files'
/// parsers. Throws Error.
std::vector<IndexedFile> indexFiles(const Scope &scope, RecordFiles &files, Demand demand);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_INDEXING_H
