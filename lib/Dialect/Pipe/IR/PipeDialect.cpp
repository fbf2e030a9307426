// Registers the dialect, and holds the code that TableGen writes for its ops.

#include "pipec/Dialect/Pipe/IR/PipeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace pipec;

#include "pipec/Dialect/Pipe/IR/PipeDialect.cpp.inc"
#include "pipec/Dialect/Pipe/IR/PipeInterfaces.cpp.inc"
#define GET_OP_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeOps.cpp.inc"

void PipeDialect::initialize() {
  registerTypesAndAttributes();
  addOperations<
#define GET_OP_LIST
#include "pipec/Dialect/Pipe/IR/PipeOps.cpp.inc"
      >();
}

Operation *PipeDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                            Location loc) {
  if (auto text = dyn_cast<StringAttr>(value))
    return StringOp::create(builder, loc, text);
  return arith::ConstantOp::materialize(builder, value, type, loc);
}
