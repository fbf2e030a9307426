// Tells MLIR about all that the compiler uses.

#include "pipec/Driver/Registration.h"

#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Calculus/IR/CalculusOps.h"
#include "pipec/Dialect/Calculus/Transforms/Passes.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Kernel/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Transforms/ImagePasses.h"
#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Support/PassOptions.h"
#include "pipec/Target/Artifact.h"

#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

void pipec::registerDialects(DialectRegistry &registry) {
  registry
      .insert<PipeDialect, kernel::KernelDialect, arith::ArithDialect,
              bufferization::BufferizationDialect, func::FuncDialect, linalg::LinalgDialect,
              math::MathDialect, memref::MemRefDialect, scf::SCFDialect, tensor::TensorDialect>();
  registry.insert<calculus::CalculusDialect>();
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerBufferizableOpInterfaceExternalModels(registry);
  scf::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

namespace {

struct LevelOptions : PassPipelineOptions<LevelOptions> {
  Option<bool> optimize{*this, "optimize", llvm::cl::desc("False for -O0"), llvm::cl::init(true)};
  Option<int64_t> autoCache{*this, "auto-cache", llvm::cl::desc("As --auto-cache, in bytes")};
  Option<bool> approximate{*this, "approximate", llvm::cl::desc("As --approximate")};
  Option<unsigned> vectorBits{*this, "vector-bits", llvm::cl::desc("The host's by default"),
                              llvm::cl::init(pipec::Cpu::at(pipec::CpuLevel::Native).vectorBits)};

  pipec::PassOptions get() const {
    pipec::PassOptions options;
    options.optimize = optimize;
    options.autoCacheBytes = autoCache;
    options.approximate = approximate;
    return options;
  }
};

} // namespace

void pipec::registerPasses() {
  registerPipeTransformsPasses();
  registerPipeImagePasses();
  registerPipeConversionPasses();
  calculus::registerCalculusTransformsPasses();
  kernel::registerKernelTransformsPasses();
  registerCanonicalizerPass();
  registerCSEPass();

  auto optimize = [](OpPassManager &passes, const LevelOptions &level) {
    buildOptimizationPipeline(passes, level.get());
  };
  auto lower = [](OpPassManager &passes, const LevelOptions &level) {
    buildKernelPipeline(passes, level.get(), level.vectorBits);
  };
  PassPipelineRegistration<LevelOptions>("pipe-optimize", "All rewrites of pipelines", optimize);
  PassPipelineRegistration<LevelOptions>("pipe-lower", "Lower pipelines to loops", lower);
  PassPipelineRegistration<LevelOptions>("pipe-compile",
                                         "The whole compiler, down to the LLVM dialect",
                                         [=](OpPassManager &passes, const LevelOptions &level) {
                                           optimize(passes, level);
                                           lower(passes, level);
                                           buildLlvmPipeline(passes);
                                         });
}
