// Turns the ledger's counts and times into figures.

#ifndef PIPEC_RUNTIME_CORE_METERING_READING_H
#define PIPEC_RUNTIME_CORE_METERING_READING_H

#include "Core/Metering/Ledger.h"

namespace pipec::runtime {

inline double toSeconds(Nanos time) { return static_cast<double>(time) * 1e-9; }

/// Adds the stages to `figures`, whose times are those up to which the ledger has been brought.
void readMeters(const Ledger &ledger, RunFigures &figures);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_READING_H
