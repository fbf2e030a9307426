// The passes that make a kernel's loops fast. None changes a bit of any result.

#ifndef PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_TD
#define PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def BuildPadsPass : Pass<"kernel-build-pads", "::mlir::func::FuncOp"> {
  let summary = "Build a small padded tensor in memory where a random crop reads it";
  let description = [{
    In `random_crop(pad(x, widths), size)`, the pad becomes one flat fill and a copy of `x`, so that
    the loop of the crop needs no tests and no masks.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FuseLoopsPass : Pass<"kernel-fuse-loops", "::mlir::func::FuncOp"> {
  let summary = "Compute a tensor's elements where they are read";
  let description = [{
    Elementwise work, crops, flips, pads and transposes become one `linalg.generic`, with no
    tensors between them.

    ```text
    a[i] = f(x[i]);  b[i] = g(a[n - 1 - i])   =>   b[i] = g(f(x[n - 1 - i]))
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ReplaceDivisionsPass : Pass<"kernel-replace-divisions", "::mlir::func::FuncOp"> {
  let summary = "Replace a division by a constant with products that give the same bits";
  let description = [{
    `(f32(byte) - 72.9) / 90.0` can get only 256 dividends. The pass tries a multiplication and a
    fused multiply-add on each, and uses them if none differs from the quotient.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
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

    ```text
    memref.alloc() : memref<16xf32>    =>   memref.alloca() : memref<16xf32>
    memref.alloc(%n) : memref<?xf32>   =>   a kernel.view of kernel.service allocate(4 * %n)
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::pipec::kernel::KernelDialect"];
}

def VectorizePass : Pass<"kernel-vectorize", "::mlir::func::FuncOp"> {
  let summary = "Turn parallel loops into loops over vectors";
  let description = [{
    Short axes such as an image's channels join the lanes, so that a flipped, interleaved or
    transposed read is one contiguous load and a shuffle.

    ```text
    parallel (c < 3, y < h, x < w)  out[c, y, x] = f(in[y, x, c])
    =>  for y, for x in steps of 16: load 48, shuffle, f, store 3 x 16
    ```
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
  let description = [{
    A failed `kernel.assert` inside one jumps to its end.

    ```text
    %done = kernel.attempt { kernel.assert %call, %small; work(); kernel.complete }
    =>  cf.cond_br %small, ^work, ^end(%false)
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect"];
}

#endif // PIPEC_DIALECT_KERNEL_TRANSFORMS_PASSES_TD
