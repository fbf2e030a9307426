// The CPUs that a program can be compiled for. This header needs neither MLIR nor LLVM.

#ifndef PIPEC_TARGET_CPULEVEL_H
#define PIPEC_TARGET_CPULEVEL_H

namespace pipec {

/// This machine's CPU, or a level of the x86-64 psABI. Each level has all of the one before.
enum class CpuLevel { Native, V1, V2, V3, V4 };

} // namespace pipec

#endif // PIPEC_TARGET_CPULEVEL_H
