// The sources `csv` and `jsonl`. Each function throws Error.

#ifndef PIPEC_RUNTIME_TABLES_TABLES_H
#define PIPEC_RUNTIME_TABLES_TABLES_H

#include "Formats/Reader.h"

namespace pipec::runtime {

StagePtr openCsv(Builder &builder, const StagePlan &plan, Demand demand);
StagePtr openJsonLines(Builder &builder, const StagePlan &plan, Demand demand);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_TABLES_TABLES_H
