// Generates a matrix product for a CPU.
//
//   pack the right side into panels, each as wide as a tile and contiguous
//   for each block of rows that fits the cache
//     for each panel
//       for each tile of rows
//         for k: tile[i, :] = fma(lhs[i, k], panel[k, :], tile[i, :])
//
// A tile stays in registers from the first k to the last, so each lane runs one whole chain. The
// last panel is padded with zeros, and the last tile repeats the last row.

#include "pipec/Dialect/Calculus/Transforms/Matmul.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace pipec::calculus {
namespace {

/// A block of rows is read once for each panel, and should stay in the second-level cache.
constexpr int64_t kBlockBytes = 128 << 10;
/// Six rows of two registers leave four of sixteen for the operands.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileRegisters = 2;

using Values = SmallVector<Value>;

class Tiler {
public:
  Tiler(MatmulOp op, unsigned vectorBits)
      : op(op), b(op.getLoc(), op), scalar(op.getType().getElementType()),
        rowAxes(op.getRhs().getType().getRank() == 2 ? op.getType().getRank() - 1 : 1),
        extents(getValueOrCreateConstantIndexOp(b, op.getLoc(), op.buildExtents(b))) {
    rows = index(1);
    for (Value extent : getRowExtents())
      rows = b.createOrFold<arith::MulIOp>(rows, extent);
    depth = b.createOrFold<tensor::DimOp>(op.getLhs(), op.getLhs().getType().getRank() - 1);

    int64_t lanes = vectorBits / scalar.getIntOrFloatBitWidth();
    tileColumns = lanes * kTileRegisters;
    if (std::optional<int64_t> columns = getConstantIntValue(extents.back()))
      tileColumns =
          std::min<int64_t>(tileColumns, llvm::PowerOf2Ceil(std::max<int64_t>(*columns, 1)));
    tileRows = std::clamp<int64_t>(getConstantIntValue(rows).value_or(kTileRows), 1, kTileRows);
    tileRow = VectorType::get(tileColumns, scalar);
  }

  Value build() {
    lhs = toBuffer(op.getLhs());
    rhs = toBuffer(op.getRhs());
    product = allocate(op.getType().getShape(), extents);
    Value panelCount = b.createOrFold<arith::DivUIOp>(add(extents.back(), index(tileColumns - 1)),
                                                      index(tileColumns));
    Values packed{panelCount, depth, index(tileColumns)};
    panels = allocate(llvm::map_to_vector(packed,
                                          [](Value extent) {
                                            return getConstantIntValue(extent).value_or(
                                                ShapedType::kDynamic);
                                          }),
                      packed);
    multiplyStacks({}, panelCount);
    return bufferization::ToTensorOp::create(b, op.getType(), product, /*restrict=*/true,
                                             /*writable=*/true);
  }

  int64_t tileRows = 0, tileColumns = 0;

private:
  Value index(int64_t n) { return arith::ConstantIndexOp::create(b, n); }
  Value add(Value x, Value y) { return b.createOrFold<arith::AddIOp>(x, y); }
  Value subtract(Value x, Value y) { return b.createOrFold<arith::SubIOp>(x, y); }
  Value least(Value x, Value y) { return b.createOrFold<arith::MinSIOp>(x, y); }
  Value zeros() { return arith::ConstantOp::create(b, b.getZeroAttr(tileRow)); }
  ArrayRef<Value> getRowExtents() const { return ArrayRef(extents).drop_back().take_back(rowAxes); }

  void loop(Value start, Value stop, Value step, function_ref<void(Value)> body) {
    auto pass = scf::ForOp::create(b, start, stop, step);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(pass.getBody());
    body(pass.getInductionVar());
  }
  void loop(Value stop, function_ref<void(Value)> body) {
    Value start = index(0);
    loop(start, stop, index(1), body);
  }

  Value toBuffer(TypedValue<RankedTensorType> tensor) {
    return bufferization::ToBufferOp::create(
        b, bufferization::getMemRefTypeWithFullyDynamicLayout(tensor.getType()), tensor,
        /*read_only=*/true);
  }

  Value allocate(ArrayRef<int64_t> shape, ValueRange sizes) {
    Values dynamicSizes;
    for (auto [known, size] : llvm::zip(shape, sizes))
      if (ShapedType::isDynamic(known))
        dynamicSizes.push_back(size);
    return memref::AllocOp::create(b, MemRefType::get(shape, scalar), dynamicSizes);
  }

  static Values join(ValueRange first, ValueRange second, Value last) {
    Values all(first);
    llvm::append_range(all, second);
    all.push_back(last);
    return all;
  }

  void multiplyStacks(Values stack, Value panelCount) {
    if (stack.size() + rowAxes + 1 < extents.size())
      return loop(extents[stack.size()],
                  [&](Value next) { multiplyStacks(join(stack, {}, next), panelCount); });

    loop(panelCount, [&](Value panel) { pack(stack, panel); });
    Value tileBytes = b.createOrFold<arith::MulIOp>(b.createOrFold<arith::MaxSIOp>(depth, index(1)),
                                                    index(tileRows * getByteWidth(scalar)));
    Value blockTiles = add(b.createOrFold<arith::DivUIOp>(index(kBlockBytes), tileBytes), index(1));
    Value blockRows = b.createOrFold<arith::MulIOp>(blockTiles, index(tileRows));
    loop(index(0), rows, blockRows, [&](Value block) {
      Value blockEnd = least(add(block, blockRows), rows);
      loop(panelCount, [&](Value panel) {
        loop(block, blockEnd, index(tileRows), [&](Value row) { multiplyTile(stack, row, panel); });
      });
    });
  }

  /// Builds `whole` for a full panel, and `part` for the columns of one that is not.
  void coverPanel(Value panel, function_ref<void(Value first)> whole,
                  function_ref<void(Value first, Value count)> part) {
    Value first = b.createOrFold<arith::MulIOp>(panel, index(tileColumns));
    if (getConstantIntValue(extents.back()).value_or(1) % tileColumns == 0)
      return whole(first);
    Value count = subtract(extents.back(), first);
    auto choice = scf::IfOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::sge, count, index(tileColumns)),
        /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(choice.thenBlock());
    whole(first);
    b.setInsertionPointToStart(choice.elseBlock());
    part(first, count);
  }

  /// The right side may have any strides, so it is read by scalars, which LLVM joins if it can.
  void pack(ValueRange stack, Value panel) {
    Values matrix = op.buildStackIndices(b, op.getRhs(), stack);
    auto read = [&](Value k, Value column) -> Value {
      return memref::LoadOp::create(b, rhs, join(matrix, k, column));
    };
    auto write = [&](Value k, Value row) {
      vector::StoreOp::create(b, row, panels, Values{panel, k, index(0)});
    };
    coverPanel(
        panel,
        [&](Value first) {
          loop(depth, [&](Value k) {
            Values lanes;
            for (int64_t lane : llvm::seq(tileColumns))
              lanes.push_back(read(k, add(first, index(lane))));
            write(k, vector::FromElementsOp::create(b, tileRow, lanes));
          });
        },
        [&](Value first, Value count) {
          loop(depth, [&](Value k) {
            write(k, zeros());
            loop(count, [&](Value lane) {
              memref::StoreOp::create(b, read(k, add(first, lane)), panels, Values{panel, k, lane});
            });
          });
        });
  }

  /// Where one matrix multiplies a whole stack, the rows of all of them are counted together.
  Values splitRow(Value row) {
    Values indices(rowAxes);
    for (size_t axis = rowAxes - 1; axis > 0; --axis) {
      Value extent = b.createOrFold<arith::MaxSIOp>(getRowExtents()[axis], index(1));
      indices[axis] = b.createOrFold<arith::RemUIOp>(row, extent);
      row = b.createOrFold<arith::DivUIOp>(row, extent);
    }
    indices.front() = row;
    return indices;
  }

  void multiplyTile(ValueRange stack, Value firstRow, Value panel) {
    Values matrix = stack.empty() ? Values() : op.buildStackIndices(b, op.getLhs(), stack);
    SmallVector<Values> rowIndices;
    for (int64_t row : llvm::seq(tileRows))
      rowIndices.push_back(splitRow(least(add(firstRow, index(row)), subtract(rows, index(1)))));

    Value start = index(0), step = index(1);
    auto chains = scf::ForOp::create(b, start, depth, step, Values(tileRows, zeros()));
    {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPointToStart(chains.getBody());
      Value k = chains.getInductionVar();
      Value right = vector::LoadOp::create(b, tileRow, panels, Values{panel, k, start});
      Values totals;
      for (auto [row, total] : llvm::zip(rowIndices, chains.getRegionIterArgs())) {
        Value left = memref::LoadOp::create(b, lhs, join(matrix, row, k));
        totals.push_back(
            buildMultiplyAdd(b, vector::BroadcastOp::create(b, tileRow, left), right, total));
      }
      scf::YieldOp::create(b, totals);
    }

    coverPanel(
        panel,
        [&](Value first) {
          for (auto [row, total] : llvm::zip(rowIndices, chains.getResults()))
            vector::StoreOp::create(b, total, product, join(stack, row, first));
        },
        [&](Value first, Value count) {
          loop(count, [&](Value lane) {
            for (auto [row, total] : llvm::zip(rowIndices, chains.getResults()))
              memref::StoreOp::create(b, vector::ExtractOp::create(b, total, OpFoldResult(lane)),
                                      product, join(stack, row, add(first, lane)));
          });
        });
  }

  MatmulOp op;
  ImplicitLocOpBuilder b;
  Type scalar;
  size_t rowAxes; ///< How many axes of the result, before the last, one right side serves.
  Values extents;
  Value rows, depth;
  VectorType tileRow;
  Value lhs, rhs, panels, product;
};

} // namespace

std::pair<int64_t, int64_t> tileMatmul(MatmulOp op, unsigned vectorBits) {
  Tiler tiler(op, vectorBits);
  op.replaceAllUsesWith(tiler.build());
  op.erase();
  return {tiler.tileRows, tiler.tileColumns};
}

} // namespace pipec::calculus
