// Registers and verifies the `kernel` dialect.

#include "pipec/Dialect/Kernel/IR/KernelOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec::kernel;

#include "pipec/Dialect/Kernel/IR/KernelDialect.cpp.inc"
#include "pipec/Dialect/Kernel/IR/KernelEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "pipec/Dialect/Kernel/IR/KernelTypes.cpp.inc"
#define GET_OP_CLASSES
#include "pipec/Dialect/Kernel/IR/KernelOps.cpp.inc"

void KernelDialect::initialize() {
  getContext()->loadDialect<PipeDialect>();
  addTypes<CallType>();
  addOperations<
#define GET_OP_LIST
#include "pipec/Dialect/Kernel/IR/KernelOps.cpp.inc"
      >();
}

LogicalResult ViewOp::verify() {
  if (!getType().getLayout().isIdentity())
    return emitOpError("expects a contiguous result");
  if (getType().getNumDynamicDims() != getDynamicSizes().size())
    return emitOpError("expects one size for each '?' extent");
  return success();
}
