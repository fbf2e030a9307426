// The questions that passes ask of ops. An op that does not answer blocks a rewrite.

#ifndef PIPEC_DIALECT_PIPE_IR_PIPEINTERFACES_TD
#define PIPEC_DIALECT_PIPE_IR_PIPEINTERFACES_TD

include "mlir/IR/OpBase.td"

def StageOpInterface : OpInterface<"StageOpInterface"> {
  let cppNamespace = "::pipec";
  let description = [{
    An op that yields a dataset. Its dataset operands are its inputs, and its other operands are
    its arguments. The fields of its inputs, one input after another, are its *input fields*.
  }];
  let methods = [
    InterfaceMethod<"Whether the same input puts each identity at one and the same position.",
      "bool", "keepsOrder">,
    InterfaceMethod<"Whether an output's identity and value owe nothing to its neighbours.",
      "bool", "keepsIdentity">,
    InterfaceMethod<"Whether it only picks, repeats or reorders elements, without looking at them.",
      "bool", "onlyMoves">,
    InterfaceMethod<"Whether it may hold many elements at once.", "bool", "holdsElements">,
    InterfaceMethod<"How its fields come from its input fields.",
      "::pipec::FieldFlow", "getFieldFlow">,
    InterfaceMethod<"How its elements are made of its input's.", "::pipec::Grouping", "getGrouping">,
    InterfaceMethod<"Whether each output is one input element, with the same identity.",
      "bool", "isOneToOne">,
    InterfaceMethod<"Whether it waits for files or callbacks itself, apart from any body.",
      "bool", "isBlocking">,
    InterfaceMethod<"Whether it looks at its input's data, rather than passing on references.",
      "bool", "touchesData">,
    InterfaceMethod<"Whether it can give the element at any position, where its inputs can.",
      "bool", "seeks">,
    InterfaceMethod<"Whether it reads files of records, and so seeks unless they are compressed.",
      "bool", "readsRecords">,
    InterfaceMethod<[{
        The function that it applies to each element, or null. The block takes a key and the
        input fields.
      }], "::mlir::Block *", "getElementBody", (ins), "", "return nullptr;">,
    InterfaceMethod<[{
        The block that makes a dataset of each element, or null. It takes the same arguments.
      }], "::mlir::Block *", "getNestedBody", (ins), "", "return nullptr;">,
    InterfaceMethod<"Lets it work on several elements at once. False if it cannot.",
      "bool", "markParallel", (ins), "", "return false;">,
    InterfaceMethod<"The names of the first arguments. Any further ones are numbered.",
      "::llvm::SmallVector<::llvm::StringRef>", "getArgumentNames">,
  ];
  let extraSharedClassDeclaration = [{
    ::mlir::Value getDataset() { return $_op->getResult(0); }
    bool makesBatches() {
      return ::llvm::is_contained({::pipec::Grouping::Batches, ::pipec::Grouping::Buckets},
                                  $_op.getGrouping());
    }
    ::pipec::DatasetType getDatasetType() {
      return ::mlir::cast<::pipec::DatasetType>(getDataset().getType());
    }
    ::llvm::SmallVector<::mlir::Value> getInputDatasets() {
      return ::llvm::filter_to_vector(::mlir::ValueRange($_op->getOperands()), [](auto operand) {
        return ::mlir::isa<::pipec::DatasetType>(operand.getType());
      });
    }
  }];
}

def CostOpInterface : OpInterface<"CostOpInterface"> {
  let cppNamespace = "::pipec";
  let description = [{
    An op inside a body that says what it costs. For a pure upstream op the types tell.
  }];
  let methods = [
    InterfaceMethod<"The order of its work for one element.", "::pipec::CostClass", "getCostClass">,
  ];
}

def WindowOpInterface : OpInterface<"WindowOpInterface"> {
  let cppNamespace = "::pipec";
  let description = [{
    An op that yields an HWC image, and that can compute a window of it for less than the whole,
    with the same values.
  }];
  let methods = [
    InterfaceMethod<"Whether it still computes the whole image.", "bool", "isWholeImage">,
    InterfaceMethod<"Builds the height and the width without computing the image.",
      "::llvm::SmallVector<::mlir::Value>", "buildImageSize", (ins "::mlir::OpBuilder &":$builder)>,
    InterfaceMethod<"Builds the op that computes the window y, x, height, width alone.",
      "::mlir::Value", "buildWindow",
      (ins "::mlir::OpBuilder &":$builder, "::mlir::ValueRange":$window)>,
  ];
}

#endif // PIPEC_DIALECT_PIPE_IR_PIPEINTERFACES_TD
