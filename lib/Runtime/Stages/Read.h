// Puts the reading of references into a chain.

#ifndef PIPEC_RUNTIME_STAGES_READ_H
#define PIPEC_RUNTIME_STAGES_READ_H

#include "Stages/Stages.h"

namespace pipec::runtime {

/// Reads those of `fields` that are references, in this order. Remote ones are read together, so
/// that the members of a sample take one round trip.
void appendReads(Context &context, Chain &chain, const std::vector<size_t> &fields);

/// Adds the other references to each remote source that `fields` refer to. To read those later
/// would take another round trip.
std::vector<size_t> withRemoteSiblings(const Schema &schema, std::vector<size_t> fields);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_READ_H
