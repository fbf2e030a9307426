// The passes that lower pipelines to a plan and kernels in the LLVM dialect.

#ifndef PIPEC_CONVERSION_PASSES_TD
#define PIPEC_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def OutlineKernelsPass : Pass<"pipe-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Replace the pipelines with a plan and a function for each body";
  let description = [{
    The plan becomes an attribute of the module. A kernel loops over the rows of its call, and
    reads and writes their columns. The work outside all bodies becomes the set-up kernel.

    ```text
    range(n).map(x => x + 1)
    =>  the stages range and map, and a function: for each row, outputs[0][row] = inputs[0][row] + 1
    ```
  }];
  let options = [
    Option<"chunked", "chunked", "bool", "true", "Let stages exchange many elements at once">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::func::FuncDialect", "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::pipec::kernel::KernelDialect"];
}

def LowerElementOpsPass : Pass<"pipe-lower-element-ops", "::mlir::func::FuncOp"> {
  let summary = "Expand checks, draws and string ops";
  let description = [{
    A check becomes an assertion at its place, a draw the arithmetic of Philox. Only constant
    strings and the ops that fill a tensor are left of the `pipe` dialect.

    ```text
    %1 = pipe.require %i if %inside else "outside"   =>   kernel.assert %call, %inside "outside"
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::pipec::kernel::KernelDialect"];
}

def ExpandForDevicePass : Pass<"device-expand", "::mlir::func::FuncOp"> {
  let summary = "In a launcher, write products and resizes as parallel loops";
  let description = [{
    Fails on decoding and on externs, which only the host can do.

    ```text
    c = matmul(a, b)   =>   parallel (i, j)  c[i, j] = the chain of fma(a[i, k], b[k, j], total)
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def OffloadPass : Pass<"device-offload", "::mlir::ModuleOp"> {
  let summary = "Move the loops of each launcher into GPU kernels, and launch them";
  let description = [{
    Shapes, scalar work and control flow stay where they are. Whatever touches device memory goes
    to a `gpu.module`: a parallel loop as a grid of threads, and the rest as one thread.

    ```text
    parallel (i < n)  y[i] = f32(x[i]) / 255.0
    =>  a gpu.func whose threads share out i, and kernel.service launch(...) in the loop's place
    ```
  }];
  let options = [
    Option<"tile", "tile", "bool", "true", "Give a thread several elements, and wide accesses">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect",
    "::pipec::kernel::KernelDialect"];
}

def AssignBuffersPass : Pass<"pipe-assign-buffers", "::mlir::ModuleOp"> {
  let summary = "Give each tensor its memory, an output its slot";
  let description = [{
    Whatever computes an output writes it in place. Decoding and resizing become calls of the
    runtime, and One-Shot Bufferize does the rest.

    ```text
    %image = pipe.resize ...;  kernel.output %call, %row, %image
    =>  kernel.service resize(...), into the row's slot of the output
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
    "::pipec::kernel::KernelDialect"];
}

def ConvertKernelToLlvmPass : Pass<"convert-kernel-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower kernels to the LLVM dialect, and fail if anything else is left";
  let description = [{
    This is the one pass that knows the layouts of `pipec/Abi.h`.

    ```text
    %0 = kernel.epoch %call   =>   an llvm.load at the offset of `epoch` in the call's struct
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect"];
}

#endif // PIPEC_CONVERSION_PASSES_TD
