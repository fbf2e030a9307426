// Tells which fields of an output a consumer may write to.

#ifndef PIPEC_RUNTIME_CORE_OWNERSHIP_H
#define PIPEC_RUNTIME_CORE_OWNERSHIP_H

#include "Core/Plan.h"

namespace pipec::runtime {

/// Whether a field of the last stage is sure to belong to one output alone. Any other may lie in a
/// cache, a parameter or a further output.
bool isExclusive(const std::vector<StagePlan> &stages, size_t field);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_OWNERSHIP_H
