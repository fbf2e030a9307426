// Compiles the GPU's kernels to PTX, which the driver then compiles for the GPU at hand.

#include "Optimizer.h"

#include "pipec/Target/Artifact.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;
using namespace pipec;

static Expected<std::unique_ptr<TargetMachine>> makeMachine() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);
  // Each sum and product then names its rounding, which also keeps the driver from fusing them.
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  // The oldest GPU that CUDA 13 supports, and the oldest version of PTX that has it.
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, "sm_75", "+ptx63", options, std::nullopt));
}

Expected<std::string> pipec::emitDeviceCode(mlir::ModuleOp source, bool optimize, DeviceForm form) {
  auto kernels = source.getOps<mlir::gpu::GPUModuleOp>();
  if (kernels.empty())
    return "";
  auto machine = makeMachine();
  if (!machine)
    return machine.takeError();
  LLVMContext context;
  std::unique_ptr<Module> module =
      mlir::translateModuleToLLVMIR(*kernels.begin(), context, "device");
  if (!module)
    return createStringError("the GPU's kernels have no translation to LLVM IR");
  module->setTargetTriple((*machine)->getTargetTriple());
  module->setDataLayout((*machine)->createDataLayout());
  runOptimizer(*module, **machine, optimize);

  SmallString<0> text;
  raw_svector_ostream out(text);
  if (form == DeviceForm::LlvmText) {
    module->print(out, nullptr);
    return text.str().str();
  }
  {
    // The text is complete once the passes are gone.
    legacy::PassManager codegen;
    if ((*machine)->addPassesToEmitFile(codegen, out, nullptr, CodeGenFileType::AssemblyFile))
      return createStringError("LLVM cannot write PTX");
    codegen.run(*module);
  }
  return text.str().str();
}
