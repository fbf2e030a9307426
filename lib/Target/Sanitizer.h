// Builds kernels with AddressSanitizer. They then load only into a process that has its runtime.

#ifndef PIPEC_TARGET_SANITIZER_H
#define PIPEC_TARGET_SANITIZER_H

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace pipec {

/// Before optimising, which must then not widen a load or hoist it above its guard.
void markForSanitizer(llvm::Module &module);

/// Checks each access of the marked functions, masked ones lane by lane.
void addAddressChecks(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace pipec

#endif // PIPEC_TARGET_SANITIZER_H
