// What each stage of a pipeline will keep in memory.

#ifndef PIPEC_LIB_DRIVER_EXPLAIN_HOLDINGS_H
#define PIPEC_LIB_DRIVER_EXPLAIN_HOLDINGS_H

#include "KnownSizes.h"

namespace pipec {

/// Nothing for a stage that only passes chunks on.
std::optional<Holding> findHolding(StageOpInterface stage, const KnownSizes &sizes);

} // namespace pipec

#endif // PIPEC_LIB_DRIVER_EXPLAIN_HOLDINGS_H
