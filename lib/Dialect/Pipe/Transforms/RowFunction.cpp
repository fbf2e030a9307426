// Finds the function of one row that a map over batches applies to each of them.
//
// The body is copied with the first axis taken off every *stacked* tensor: a field, or an op's
// result with a slice for each row. The number of rows and the index of the row have no
// counterpart, so the copy is right exactly if nothing live in it still refers to those, or to a
// stacked tensor.

#include "RowFunction.h"

#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec;

namespace {

class RowFunctionBuilder {
public:
  RowFunctionBuilder(Block &batchBody, Block &rowBody)
      : batchBody(batchBody), rowBody(rowBody), builder(OpBuilder::atBlockEnd(&rowBody)),
        rowCount(unknowns.addArgument(builder.getIndexType(), builder.getUnknownLoc())),
        rowIndex(unknowns.addArgument(builder.getIndexType(), builder.getUnknownLoc())) {}

  ~RowFunctionBuilder() { unknowns.dropAllDefinedValueUses(); }

  /// Returns the location of an op that stands in the way, or null.
  LocationAttr build() {
    for (auto [stacked, row] : llvm::zip(getFieldArguments(batchBody), getFieldArguments(rowBody)))
      rowOf[stacked] = row;
    for (Operation &op : batchBody.without_terminator())
      if (!copyByRow(&op))
        copyWhole(&op);

    SmallVector<Value> results;
    for (Value result : batchBody.getTerminator()->getOperands()) {
      if (!rowOf.contains(result))
        return result.getLoc();
      results.push_back(rowOf[result]);
    }
    YieldOp::create(builder, batchBody.getTerminator()->getLoc(), results);
    eraseDeadOps(rowBody);

    LocationAttr obstacle;
    rowBody.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!obstacle && llvm::is_contained({&unknowns, &batchBody}, operand.getParentBlock()))
          obstacle = op->getLoc();
    });
    return obstacle;
  }

private:
  bool copyByRow(Operation *op) {
    return llvm::TypeSwitch<Operation *, bool>(op)
        .Case<linalg::GenericOp, tensor::DimOp, tensor::ExtractSliceOp, RequireOp>(
            [&](auto known) { return copyByRow(known); })
        .Default(false);
  }

  /// Scalars are folded and merged as they come, so that a check of one field's rows against
  /// another's disappears.
  void copyWhole(Operation *op) {
    Operation *copy = builder.clone(*op, copies);
    if (copy->getNumRegions() > 0 || copy->getNumResults() != 1)
      return;
    SmallVector<Value> folded;
    if (succeeded(builder.tryFold(copy, folded)) && !folded.empty())
      return copies.map(op->getResult(0), folded.front());
    for (Operation &earlier : llvm::make_range(rowBody.begin(), copy->getIterator()))
      if (OperationEquivalence::isEquivalentTo(&earlier, copy,
                                               OperationEquivalence::IgnoreLocations))
        return copies.map(op->getResult(0), earlier.getResult(0));
  }

  bool isRowCount(OpFoldResult extent) {
    if (auto value = dyn_cast<Value>(extent))
      return copies.lookupOrDefault(value) == rowCount;
    auto field = cast<RankedTensorType>(getFieldArguments(batchBody).front().getType());
    return isConstantIntValue(extent, field.getDimSize(0));
  }

  SmallVector<OpFoldResult> copyInnerAxes(ArrayRef<OpFoldResult> extents) {
    return llvm::map_to_vector(extents.drop_front(), [&](OpFoldResult extent) -> OpFoldResult {
      auto value = dyn_cast<Value>(extent);
      return value ? copies.lookupOrDefault(value) : extent;
    });
  }

  bool copyByRow(tensor::DimOp dim) {
    Value row = rowOf.lookup(dim.getSource());
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!row || !axis)
      return false;
    copies.map(dim.getResult(),
               *axis == 0 ? rowCount
                          : builder.createOrFold<tensor::DimOp>(dim.getLoc(), row, *axis - 1));
    return true;
  }

  bool copyByRow(RequireOp require) {
    Value row = rowOf.lookup(require.getValue());
    if (!row)
      return false;
    auto copy = [&](Value value) { return copies.lookupOrDefault(value); };
    Value checked = builder.createOrFold<RequireOp>(
        require.getLoc(), row, copy(require.getCondition()), require.getMessage(),
        llvm::map_to_vector(require.getDetails(), copy));
    rowOf[require] = checked;
    return true;
  }

  bool copyByRow(tensor::ExtractSliceOp slice) {
    Value row = rowOf.lookup(slice.getSource());
    if (!row || slice.getType().getRank() < 2 || slice.getDroppedDims().test(0) ||
        !isZeroInteger(slice.getMixedOffsets()[0]) || !isRowCount(slice.getMixedSizes()[0]) ||
        !isOneInteger(slice.getMixedStrides()[0]))
      return false;
    rowOf[slice] = tensor::ExtractSliceOp::create(
        builder, slice.getLoc(), cast<RankedTensorType>(getRow(slice.getType())), row,
        copyInnerAxes(slice.getMixedOffsets()), copyInnerAxes(slice.getMixedSizes()),
        copyInnerAxes(slice.getMixedStrides()));
    return true;
  }

  bool copyByRow(linalg::GenericOp generic) {
    auto empty = generic.getOutputs().front().getDefiningOp<tensor::EmptyOp>();
    if (!isElementwise(generic) || !empty || !isRowCount(empty.getMixedSizes().front()) ||
        llvm::none_of(getUsedValues(generic), [&](Value used) { return rowOf.contains(used); }))
      return false;

    IRMapping mapping = copies;
    auto copy = cast<linalg::GenericOp>(builder.clone(*generic, mapping));
    auto buildElement = [&](OpBuilder &inner, ValueRange innerIndices) {
      SmallVector<Value> indices{rowIndex};
      llvm::append_range(indices, innerIndices);
      return buildElementAt(inner, copy, indices);
    };
    Location loc = generic.getLoc();
    Value row;
    if (empty.getType().getRank() == 1) {
      row = buildElement(builder, {});
    } else {
      Value destination = tensor::EmptyOp::create(
          builder, loc, copyInnerAxes(empty.getMixedSizes()), empty.getType().getElementType());
      row = buildFromIndices(builder, loc, destination, buildElement).getResult(0);
    }
    copy.erase();
    rowOf[generic.getResult(0)] = row;
    readFromRows();
    return true;
  }

  /// Redirects each read of the current row of a stacked tensor.
  void readFromRows() {
    for (Operation *user : llvm::make_early_inc_range(rowIndex.getUsers())) {
      auto read = dyn_cast<tensor::ExtractOp>(user);
      Value row = read ? rowOf.lookup(read.getTensor()) : Value();
      if (!row || read.getIndices().front() != rowIndex ||
          llvm::is_contained(read.getIndices().drop_front(), rowIndex))
        continue;
      if (isa<TensorType>(row.getType())) {
        OpBuilder before(read);
        row = tensor::ExtractOp::create(before, read.getLoc(), row, read.getIndices().drop_front());
      }
      read.replaceAllUsesWith(row);
      for (Value &known : llvm::make_second_range(rowOf))
        known = known == read ? row : known;
      read.erase();
    }
  }

  Block &batchBody, &rowBody;
  OpBuilder builder;
  Block unknowns;
  Value rowCount, rowIndex;
  DenseMap<Value, Value> rowOf;
  IRMapping copies;
};

} // namespace

MapOp pipec::buildRowFunction(MapOp batchMap, Value rows, LocationAttr &obstacle) {
  obstacle = batchMap.getLoc();
  if (getFieldArguments(*batchMap.getBody()).empty() ||
      !llvm::all_of(batchMap.getType().getFieldTypes(), llvm::IsaPred<RankedTensorType>))
    return {};
  Type element = mapFields(batchMap.getType().getElement(),
                           [](Type field) { return getRow(cast<RankedTensorType>(field)); });
  OpBuilder builder(batchMap);
  auto rowMap = MapOp::create(builder, batchMap.getLoc(), rows, element);
  obstacle = RowFunctionBuilder(*batchMap.getBody(), *rowMap.getBody()).build();
  if (!obstacle)
    return rowMap;
  rowMap.erase();
  return {};
}
