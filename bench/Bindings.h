// Reads the NAME=VALUE arguments that end a benchmark's command line.

#ifndef PIPEC_BENCH_BINDINGS_H
#define PIPEC_BENCH_BINDINGS_H

#include "pipec/Runtime.h"

#include <span>
#include <string>

namespace pipec::bench {

inline void bindParameters(LoaderOptions &options, std::span<char *const> bindings) {
  for (const std::string binding : bindings) {
    size_t equals = binding.find('=');
    options.params[binding.substr(0, equals)] = Value::fromText(binding.substr(equals + 1));
  }
}

} // namespace pipec::bench

#endif // PIPEC_BENCH_BINDINGS_H
