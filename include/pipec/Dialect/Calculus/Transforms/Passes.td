// The passes that turn gradients and matrix products into plainer ops.

include "mlir/Pass/PassBase.td"

def DifferentiatePass : Pass<"calculus-differentiate"> {
  let summary = "Replace each gradient with the ops that compute it, in reverse mode";
  let description = [{
    A sweep goes backward over the body, and gives each value the gradient of the output with
    respect to it. Inner gradients go first, and the pass makes only ops that it can differentiate
    again. Any other op on the path is an error.

    ```text
    grad(x => sin(x) * x)(p)   =>   sin(p) + p * cos(p)
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"];
}

def LowerMatmulPass : Pass<"calculus-lower-matmul"> {
  let summary = "Replace each matrix product with loops";
  let description = [{
    Plain loops, or a packed and tiled kernel for vectors of the given width. Both run the same
    chain of operations for each result.

    ```text
    c = matmul(a, b)   =>   for i, j: c[i, j] = 0; for k: c[i, j] = fma(a[i, k], b[k, j], c[i, j])
    ```
  }];
  let options = [
    Option<"vectorBits", "vector-bits", "unsigned", "0", "The width of a register; 0 for no tiling">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect", "::mlir::vector::VectorDialect"];
}
