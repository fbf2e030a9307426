// Reads a run of protobuf's varints with no branch on the length of each, which no CPU can predict.

#ifndef PIPEC_RUNTIME_PARSERS_VARINTS_H
#define PIPEC_RUNTIME_PARSERS_VARINTS_H

#include "pipec/Runtime/Tensor.h"

#include <string_view>

namespace pipec::runtime {

int64_t countVarints(std::string_view run);

/// Stores the numbers at the start of `run` as `type`, takes them off it, and returns the end of
/// what it wrote. It stops at one that `type` cannot hold, and at once unless that is a type of
/// integers. `run` ends with a whole number. Throws a protozero::exception if one is too long.
std::byte *storeVarints(ScalarType type, std::string_view &run, std::byte *to);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PARSERS_VARINTS_H
