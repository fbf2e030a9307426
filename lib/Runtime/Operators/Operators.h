// The tables of the functions that open each operator.

#ifndef PIPEC_RUNTIME_OPERATORS_OPERATORS_H
#define PIPEC_RUNTIME_OPERATORS_OPERATORS_H

#include "Stages/Builder.h"

namespace pipec::runtime {

/// How to open each `op` of a plan. An error with no location gets that of the stage.
using Operators = std::map<std::string, StagePtr (*)(Builder &, const StagePlan &, Demand)>;

// Each is in the file of its name, and has the ops of the dialect's file of that name.
Operators sourceOperators();
Operators transformOperators();
Operators groupingOperators();
Operators orderOperators();

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_OPERATORS_OPERATORS_H
