// Opens the operators that look at each element, and those with nested datasets.

#include "Stages/Builder.h"

namespace pipec::runtime {

Operators elementOperators() { return {}; }

} // namespace pipec::runtime
