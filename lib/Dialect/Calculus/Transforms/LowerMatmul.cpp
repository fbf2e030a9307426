// Replaces each matrix product with plain loops or with a tiled kernel.
//
// Legal either way, because tiling changes the order of the chains and never the order within one.

#include "pipec/Dialect/Calculus/Transforms/Matmul.h"
#include "pipec/Dialect/Calculus/Transforms/Passes.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Numerals.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace pipec::calculus {
#define GEN_PASS_DEF_LOWERMATMULPASS
#include "pipec/Dialect/Calculus/Transforms/Passes.h.inc"

namespace {

struct LowerMatmulPass : impl::LowerMatmulPassBase<LowerMatmulPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk([&](MatmulOp op) {
      if (vectorBits == 0)
        return expandMatmul(op);
      mlir::Location loc = op.getLoc();
      auto [rows, columns] = tileMatmul(op, vectorBits);
      Remarks(getArgument())
          .rewrote(loc, "multiplies in vectorised tiles of " + withNoun(rows, "row") + " by " +
                            withNoun(columns, "column"));
    });
  }
};

} // namespace
} // namespace pipec::calculus
