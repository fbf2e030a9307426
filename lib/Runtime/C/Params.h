// Makes the value of a parameter from a caller's PipecTensor.

#ifndef PIPEC_RUNTIME_C_PARAMS_H
#define PIPEC_RUNTIME_C_PARAMS_H

#include "C/Boundary.h"
#include "pipec/Runtime/Value.h"

namespace pipec::runtime::c {

// Each throws Error if the tensor is malformed. Messages call the parameter `name`.

/// Nested lists, one level for each axis.
Value copyToList(Checks check, const char *name, const PipecTensor *tensor);
Value borrow(Checks check, const char *name, const PipecTensor *tensor,
             std::shared_ptr<const void> owner);

} // namespace pipec::runtime::c

#endif // PIPEC_RUNTIME_C_PARAMS_H
