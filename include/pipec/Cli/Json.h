// Writes outputs as JSON, for --print.

#ifndef PIPEC_CLI_JSON_H
#define PIPEC_CLI_JSON_H

#include "pipec/Runtime/Batch.h"

#include <string>

namespace pipec::cli {

/// Tuples become arrays, and records objects.
void appendJson(std::string &out, const Batch &batch);

/// Nested arrays. A float is written as the f64 that equals it, so any reader gets it exactly, and
/// NaN, Infinity and -Infinity are spelt as Python's json module reads them.
void appendJson(std::string &out, const Tensor &tensor);

} // namespace pipec::cli

#endif // PIPEC_CLI_JSON_H
