// From kernels in the LLVM dialect to a shared object.

#ifndef PIPEC_TARGET_ARTIFACT_H
#define PIPEC_TARGET_ARTIFACT_H

#include "pipec/Target/CpuLevel.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace pipec {

/// The CPU that code is generated for.
struct Cpu {
  std::string tuning;   ///< Decides the choice and the order of instructions alone.
  std::string features; ///< What the code may use: some of PIPEC_CPU_FEATURES, with commas.
  unsigned vectorBits = 128;

  static Cpu at(CpuLevel level);
  bool has(llvm::StringRef feature) const;
};

enum class ArtifactForm { LlvmText, Object, SharedObject };

/// The bytes of the artifact of a module that has been lowered to the LLVM dialect. `symbol` is
/// the one name that it defines.
llvm::Expected<std::string> emitArtifact(mlir::ModuleOp module, const Cpu &cpu, bool optimize,
                                         ArtifactForm form, llvm::StringRef symbol,
                                         bool sanitizeAddresses);

enum class DeviceForm { LlvmText, Ptx };

/// The code of such a module's kernels for the GPU. Empty if it has no launcher.
llvm::Expected<std::string> emitDeviceCode(mlir::ModuleOp module, bool optimize, DeviceForm form);

/// Links an object file, in this process and against nothing.
llvm::Expected<std::string> linkSharedObject(llvm::StringRef object);

} // namespace pipec

#endif // PIPEC_TARGET_ARTIFACT_H
