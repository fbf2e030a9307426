// Runs the front end, tidies its IR and reports its faults.

#include "pipec/Frontend/Frontend.h"

#include "Expansion.h"
#include "Semantics/Attribution.h"
#include "Semantics/Evaluator.h"
#include "Semantics/Names.h"
#include "Semantics/Upstream.h"
#include "pipec/Dialect/Calculus/IR/CalculusOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/thread.h"

using namespace mlir;
using namespace pipec;
using namespace pipec::frontend;

/// Erases what folding left behind, and the functions that were only checked.
static void eraseUnused(ModuleOp module) {
  llvm::StringSet<> called;
  // A function is built before its callers.
  for (Operation &item : llvm::make_early_inc_range(llvm::reverse(*module.getBody()))) {
    if (auto function = dyn_cast<func::FuncOp>(item);
        function && !called.contains(function.getName())) {
      function.erase();
      continue;
    }
    item.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      if (auto call = dyn_cast<func::CallOp>(op))
        called.insert(call.getCallee());
      // A signed division is not pure, but the front end has guarded it.
      bool isScalarWork = isa<arith::ArithDialect>(op->getDialect());
      if (op->getNumRegions() == 0 && op->getNumResults() > 0 && op->use_empty() &&
          (isScalarWork || isPure(op)))
        op->erase();
    });
  }
}

OwningOpRef<ModuleOp> pipec::importProgram(llvm::SourceMgr &sources, MLIRContext &context) {
  context.loadDialect<PipeDialect, arith::ArithDialect, func::FuncDialect, linalg::LinalgDialect,
                      math::MathDialect, scf::SCFDialect, tensor::TensorDialect>();
  context.loadDialect<calculus::CalculusDialect>();
  StringRef file = sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier();
  OwningOpRef<ModuleOp> module = ModuleOp::create(FileLineColLoc::get(&context, file, 1, 1));

  // The limits on nesting are sized for this stack, whatever stack the caller has.
  constexpr unsigned kStackBytes = 256U << 20;
  bool isValid = false;
  llvm::thread(std::optional(kStackBytes), [&] {
    Faults faults;
    try {
      Program program;
      if (program.load(sources, faults)) {
        Evaluator(program, *module).run(faults);
        checkNames(program, faults, context);
      }
      faults.raise();
      if (failed(expandCalculus(*module)))
        return;
      eraseUnused(*module);
      checkUpstream(*module);
      eraseLibraryPlaces(program, *module);
      isValid = succeeded(verify(*module));
    } catch (const Faults &thrown) {
      faults.add(thrown);
      faults.report(context);
    }
  }).join();
  return isValid ? std::move(module) : nullptr;
}
