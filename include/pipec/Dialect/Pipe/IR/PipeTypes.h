// The `pipe` dialect with its types and attributes, and the structure of elements.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPETYPES_H
#define PIPEC_DIALECT_PIPE_IR_PIPETYPES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "llvm/ADT/BitVector.h"

#include "pipec/Dialect/Pipe/IR/PipeDialect.h.inc"
#include "pipec/Dialect/Pipe/IR/PipeEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeAttributes.h.inc"

namespace pipec {

/// A leaf of an element.
struct Field {
  std::string name; ///< Its path, as in `boxes.0`. Empty if the element is this one field.
  mlir::Type type;
};

llvm::SmallVector<Field> getFields(mlir::Type element);

/// Replaces the type of each field, in order, and removes those for which `replace` gives null.
mlir::Type mapFields(mlir::Type element, llvm::function_ref<mlir::Type(mlir::Type)> replace);

/// The element with only those fields whose bits are set.
mlir::Type keepFields(mlir::Type element, const llvm::BitVector &kept);

/// A scalar or tensor type as a region sees it.
mlir::Type getSignless(mlir::Type field);

/// The type of `rows` stacked values of `field`.
mlir::RankedTensorType getStacked(mlir::Type field, int64_t rows);

/// The type of one slice along the first axis.
mlir::Type getRow(mlir::RankedTensorType stacked);

/// The size of a number in memory.
int64_t getByteWidth(mlir::Type number);

/// Spells a type as the language does: `{image: u8[?, ?, 3], label: i64}`.
std::string spell(mlir::Type type);

} // namespace pipec

#endif // PIPEC_DIALECT_PIPE_IR_PIPETYPES_H
