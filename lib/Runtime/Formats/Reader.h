// Makes a source of a Format, which streams its files or addresses them.

#ifndef PIPEC_RUNTIME_FORMATS_READER_H
#define PIPEC_RUNTIME_FORMATS_READER_H

#include "Formats/Format.h"
#include "Stages/Builder.h"

namespace pipec::runtime {

/// Reads the files of the stage's argument `path`. Throws Error.
StagePtr openReader(Builder &builder, const StagePlan &plan, Demand demand,
                    std::shared_ptr<const Format> format);

StagePtr openTextLines(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openTfRecord(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openWebDataset(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openNpy(Builder &builder, const StagePlan &plan, Demand demand);

/// Its records need no framing, so it has no Format.
StagePtr openFixedRecords(Scope &scope, const StagePlan &plan, Marks wanted);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_FORMATS_READER_H
