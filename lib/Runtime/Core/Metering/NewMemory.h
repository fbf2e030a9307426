// Keeps page faults out of a kernel's time.

#ifndef PIPEC_RUNTIME_CORE_METERING_NEW_MEMORY_H
#define PIPEC_RUNTIME_CORE_METERING_NEW_MEMORY_H

#include "Core/Metering/Ledger.h"
#include "Core/Results.h"

namespace pipec::runtime {

/// The first write to a page costs far more than the later ones, and would make a kernel look slow
/// in a short run. This makes those writes beforehand, on their own account, to the results of
/// `rows` rows from `first` on. It does so only until a few times `poolBytes` have been written.
void touchNewMemory(const Meter &meter, const Results &results, const std::vector<Type> &types,
                    int64_t first, int64_t rows, int64_t poolBytes);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_METERING_NEW_MEMORY_H
