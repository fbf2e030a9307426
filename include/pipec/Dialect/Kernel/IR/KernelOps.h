// The `kernel` dialect: what generated code may do with the runtime.

#ifndef PIPEC_DIALECT_KERNEL_IR_KERNELOPS_H
#define PIPEC_DIALECT_KERNEL_IR_KERNELOPS_H

#include "pipec/Dialect/Pipe/IR/PipeTypes.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "pipec/Dialect/Kernel/IR/KernelDialect.h.inc"
#include "pipec/Dialect/Kernel/IR/KernelEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "pipec/Dialect/Kernel/IR/KernelTypes.h.inc"
#define GET_OP_CLASSES
#include "pipec/Dialect/Kernel/IR/KernelOps.h.inc"

namespace pipec::kernel {

/// On the module: the plan, as JSON.
constexpr llvm::StringLiteral kPlanAttribute = "kernel.plan";
/// On the module: the kernels' symbols, in the order of the plan's indices.
constexpr llvm::StringLiteral kTableAttribute = "kernel.table";
/// On a call of an extern: its place in the plan's list.
constexpr llvm::StringLiteral kExternSiteAttribute = "kernel.site";
/// On the function of one row: that it writes strings, which must be made to outlast the row.
constexpr llvm::StringLiteral kWritesStringsAttribute = "kernel.writes_strings";
/// On the function of one row: that it is a launcher, whose loops run on the GPU.
constexpr llvm::StringLiteral kLauncherAttribute = "kernel.launcher";
/// On a view or an allocation of a launcher: that its memory is the GPU's.
constexpr llvm::StringLiteral kOnDeviceAttribute = "kernel.on_device";

} // namespace pipec::kernel

#endif // PIPEC_DIALECT_KERNEL_IR_KERNELOPS_H
