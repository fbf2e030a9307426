// The passes that make a kernel's loops fast. None changes a bit of any result.

#ifndef PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_TD
#define PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def FuseLoopsPass : Pass<"kernel-fuse-loops", "::mlir::func::FuncOp"> {
  let summary = "Compute a tensor's elements where they are read";
  let description = [{
    Elementwise work, crops, flips, pads and transposes become one `linalg.generic`, with no
    tensors between them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ReuseLoopBuffersPass : Pass<"kernel-reuse-loop-buffers", "::mlir::func::FuncOp"> {
  let summary = "Carry a loop's tensors in buffers that all its passes share";
  let description = [{
    `for i in 0..n { x = x + 1.0 }` then needs two buffers, and not `n`.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect"];
}

def PlaceAllocationsPass : Pass<"kernel-place-allocations", "::mlir::func::FuncOp"> {
  let summary = "Put each temporary on the stack or in the row's scratch memory";
  let description = [{
    The runtime frees scratch memory when a row ends or fails, so a kernel frees nothing.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::pipec::kernel::KernelDialect"];
}

def VectorizePass : Pass<"kernel-vectorize", "::mlir::func::FuncOp"> {
  let summary = "Turn parallel loops into loops over vectors";
  let description = [{
    Short axes such as an image's channels join the lanes, so that a flipped, interleaved or
    transposed read is one contiguous load and a shuffle.
  }];
  let options = [
    Option<"vectorBits", "vector-bits", "unsigned", "256", "The width of a vector register">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerAttemptsPass : Pass<"kernel-lower-attempts", "::mlir::func::FuncOp"> {
  let summary = "Turn attempts into branches";
  let description = [{ A failed `kernel.assert` inside one jumps to its end. }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect"];
}

#endif // PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_TD
