// Runs LLVM's instrumentation on the host's kernels.

#include "Sanitizer.h"

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"

using namespace llvm;

void pipec::markForSanitizer(Module &module) {
  for (Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr(Attribute::SanitizeAddress);
}

void pipec::addAddressChecks(Module &module, TargetMachine &machine) {
  // An artifact has no start files, so only the dynamic loader can run the pass's constructor.
  machine.Options.UseInitArray = true;
  PassBuilder passes(&machine);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraphs;
  ModuleAnalysisManager modules;
  passes.registerFunctionAnalyses(functions);
  passes.registerModuleAnalyses(modules);
  passes.crossRegisterProxies(loops, functions, callGraphs, modules);
  AddressSanitizerOptions options;
  options.UseAfterReturn = AsanDetectStackUseAfterReturnMode::Never;
  AddressSanitizerPass(options, /*UseGlobalGC=*/false).run(module, modules);
}
