// Translates kernels to LLVM IR, adds the artifact's header, and compiles them.

#include "pipec/Target/Artifact.h"

#include "Optimizer.h"
#include "PadVectors.h"
#include "Sanitizer.h"
#include "SoftFloat.h"

#include "pipec/Abi.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Vectorize/VectorCombine.h"

using namespace llvm;
using namespace pipec;

static Expected<std::unique_ptr<TargetMachine>> makeMachine(const Cpu &cpu, bool optimize) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return createStringError(error);

  // The baseline and the listed features, so that the runtime can check all that the code needs.
  SubtargetFeatures features;
  for (StringRef feature : split(cpu.features, ','))
    features.AddFeature(feature);
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, "x86-64", features.getString(), options, Reloc::PIC_, std::nullopt,
      optimize ? CodeGenOptLevel::Default : CodeGenOptLevel::Less));
}

static Constant *addConstant(Module &module, Constant *value) {
  return new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                            GlobalValue::PrivateLinkage, value);
}

/// An artifact is linked without libc, so its `memcpy` would bind to glibc's oldest version, which
/// uses no wide vectors. `memmove` has only one, and that is as fast as the newest `memcpy`.
static void copyWithMemmove(Module &module) {
  IRBuilder<> b(module.getContext());
  auto *type = FunctionType::get(b.getPtrTy(), {b.getPtrTy(), b.getPtrTy(), b.getInt64Ty()}, false);
  Function *copy = Function::Create(type, GlobalValue::InternalLinkage, "memcpy", module);
  copy->addFnAttr(Attribute::NoUnwind);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", copy));
  SmallVector<Value *> arguments(make_pointer_range(copy->args()));
  CallInst *move = b.CreateCall(module.getOrInsertFunction("memmove", type), arguments);
  move->setTailCall();
  b.CreateRet(move);
  appendToCompilerUsed(module, copy);
}

static void addHeader(Module &module, mlir::ModuleOp source, const Cpu &cpu, StringRef ptx,
                      StringRef symbol) {
  IRBuilder<> builder(module.getContext());
  auto text = [&](StringRef value) {
    return addConstant(module, ConstantDataArray::getString(module.getContext(), value));
  };
  SmallVector<Constant *> kernels;
  auto table = source->getAttrOfType<mlir::ArrayAttr>(kernel::kTableAttribute);
  for (auto symbol : table.getAsRange<mlir::FlatSymbolRefAttr>())
    kernels.push_back(module.getFunction(symbol.getValue()));

  std::array<Constant *, sizeof(PipecArtifact) / sizeof(int64_t)> words{};
  auto at = [&](size_t offset) -> Constant *& { return words[offset / sizeof(int64_t)]; };
  at(offsetof(PipecArtifact, abiVersion)) = builder.getInt64(PIPEC_ABI_VERSION);
  at(offsetof(PipecArtifact, cpuFeatures)) = text(cpu.features);
  at(offsetof(PipecArtifact, plan)) =
      text(source->getAttrOfType<mlir::StringAttr>(kernel::kPlanAttribute));
  at(offsetof(PipecArtifact, kernelCount)) = builder.getInt64(kernels.size());
  at(offsetof(PipecArtifact, kernels)) = addConstant(
      module, ConstantArray::get(ArrayType::get(builder.getPtrTy(), kernels.size()), kernels));
  at(offsetof(PipecArtifact, ptx)) =
      ptx.empty() ? ConstantPointerNull::get(builder.getPtrTy()) : text(ptx);

  Constant *header = ConstantStruct::getAnon(words);
  // A kernel that has the name is internal, and can take another.
  if (GlobalValue *namesake = module.getNamedValue(symbol))
    namesake->setName(symbol + ".local");
  cast<GlobalVariable>(module.getOrInsertGlobal(symbol, header->getType()))->setInitializer(header);
}

void pipec::runOptimizer(Module &module, TargetMachine &machine, bool optimize) {
  // Loops have had their vectors already, or are meant to stay scalar.
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.LoopUnrolling = false;
  tuning.SLPVectorization = optimize;
  // On the GPU, this one would take wide loads apart again.
  PassInstrumentationCallbacks filter;
  if (machine.getTargetTriple().isNVPTX())
    filter.registerShouldRunOptionalPassCallback(
        [](StringRef pass, const Any &) { return pass != VectorCombinePass::name(); });
  PassBuilder passes(&machine, tuning, std::nullopt, &filter);
  // But one over the channels of a pixel, or the taps of a filter, is written out.
  if (optimize)
    passes.registerLoopOptimizerEndEPCallback(
        [](LoopPassManager &loops, OptimizationLevel) { loops.addPass(LoopFullUnrollPass()); });
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraphs;
  ModuleAnalysisManager modules;
  passes.registerLoopAnalyses(loops);
  passes.registerFunctionAnalyses(functions);
  passes.registerCGSCCAnalyses(callGraphs);
  passes.registerModuleAnalyses(modules);
  passes.crossRegisterProxies(loops, functions, callGraphs, modules);
  passes.buildPerModuleDefaultPipeline(optimize ? OptimizationLevel::O2 : OptimizationLevel::O1)
      .run(module, modules);
}

Expected<std::string> pipec::emitArtifact(mlir::ModuleOp source, const Cpu &cpu, bool optimize,
                                          ArtifactForm form, StringRef symbol,
                                          bool sanitizeAddresses) {
  auto machine = makeMachine(cpu, optimize);
  if (!machine)
    return machine.takeError();
  Expected<std::string> ptx = emitDeviceCode(source, optimize, DeviceForm::Ptx);
  if (!ptx)
    return ptx.takeError();
  LLVMContext context;
  std::unique_ptr<Module> module = mlir::translateModuleToLLVMIR(source, context, "artifact");
  if (!module)
    return createStringError("the kernels have no translation to LLVM IR");
  module->setTargetTriple((*machine)->getTargetTriple());
  module->setDataLayout((*machine)->createDataLayout());

  for (Function &function : *module) {
    if (function.isDeclaration())
      continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    function.addFnAttr(Attribute::NoUnwind);
    function.setUWTableKind(UWTableKind::Default);
    function.addFnAttr("tune-cpu", cpu.tuning);
    function.addFnAttr("min-legal-vector-width", std::to_string(cpu.vectorBits));
  }
  addHeader(*module, source, cpu, *ptx, symbol);
  if (sanitizeAddresses)
    markForSanitizer(*module);
  runOptimizer(*module, **machine, optimize);
  addSoftFloat(*module, cpu);
  if (form == ArtifactForm::SharedObject)
    copyWithMemmove(*module);
  llvm::for_each(*module, padVectorsBetweenBlocks);
  if (sanitizeAddresses)
    addAddressChecks(*module, **machine);

  SmallString<0> bytes;
  raw_svector_ostream out(bytes);
  if (form == ArtifactForm::LlvmText) {
    module->print(out, nullptr);
    return bytes.str().str();
  }
  legacy::PassManager codegen;
  if ((*machine)->addPassesToEmitFile(codegen, out, nullptr, CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot write object files for this CPU");
  codegen.run(*module);
  if (form == ArtifactForm::Object)
    return bytes.str().str();
  return linkSharedObject(bytes);
}
