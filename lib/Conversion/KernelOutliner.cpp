// Turns bodies into functions with the kernel ABI.

#include "KernelOutliner.h"

#include "pipec/Dialect/Kernel/IR/KernelBuilder.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/RowLanes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace pipec;
using namespace pipec::kernel;

ValueTable::ValueTable(PipelineOp pipeline)
    : values(pipeline.getBody()->args_begin(), pipeline.getBody()->args_end()),
      parameters(values.size()) {}

int64_t ValueTable::indexOf(Value value) {
  values.insert(value);
  return llvm::find(values, value) - values.begin();
}

SmallVector<Value> ValueTable::getComputed(Block &block) const {
  return llvm::filter_to_vector(values.getArrayRef().drop_front(parameters),
                                [&](Value value) { return value.getParentBlock() == &block; });
}

/// An `index` is stored as an i64.
static Type getStoredType(Type type) {
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : type;
}

namespace {

/// The columns of a call, as code that handles the rows below `rows` sees them.
class Columns {
public:
  Columns(KernelBuilder &b, Value rows) : setup(b), rows(rows) {}

  Value read(KernelBuilder &b, Table table, int64_t column, Value row, Type type) {
    Value address = ColumnOp::create(setup, setup.call(), table, column);
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor) {
      Value cell = memref::LoadOp::create(b, cells(address, {}, getStoredType(type)), row);
      return type.isIndex() ? b.toIndex(cell) : cell;
    }
    Value words = cells(address, {1 + tensor.getRank()}, b.getI64Type());
    auto word = [&](int64_t n) { return memref::LoadOp::create(b, words, {row, b.index(n)}); };
    SmallVector<Value> sizes;
    for (int64_t axis : llvm::seq(tensor.getRank()))
      if (tensor.isDynamicDim(axis))
        sizes.push_back(b.toIndex(word(1 + axis)));
    Value data = word(0);
    Value memory =
        table == Table::Inputs ? b.viewField(data, tensor, sizes) : b.view(data, tensor, sizes);
    return bufferization::ToTensorOp::create(b, tensor, memory, /*restrict=*/true,
                                             /*writable=*/false);
  }

  Value readKey(KernelBuilder &b, Value row) {
    Value keys = cells(KeysOp::create(setup, setup.call()), {}, b.getI64Type());
    return memref::LoadOp::create(b, keys, row);
  }

  Value readPadding(KernelBuilder &b, Value row) {
    Value flags = b.view(PaddingOp::create(b, b.call()),
                         MemRefType::get(ShapedType::kDynamic, b.getI8Type()), rows);
    return arith::TruncIOp::create(b, b.getI1Type(), memref::LoadOp::create(b, flags, row));
  }

  void write(KernelBuilder &b, int64_t column, Value row, Value value) {
    if (isa<TensorType>(value.getType())) {
      OutputOp::create(b, b.call(), row, value, column);
      return;
    }
    Value address = ColumnOp::create(setup, setup.call(), Table::Outputs, column);
    value = b.toI64(value);
    memref::StoreOp::create(b, value, cells(address, {}, value.getType()), row);
  }

private:
  Value cells(Value address, ArrayRef<int64_t> cell, Type type) {
    SmallVector<int64_t> shape{ShapedType::kDynamic};
    llvm::append_range(shape, cell);
    return setup.view(address, MemRefType::get(shape, type), rows);
  }

  KernelBuilder &setup;
  Value rows;
};

} // namespace

/// What a kernel does for one row.
struct KernelOutliner::Work {
  Location loc;
  StringRef pipeline;
  Block *body; ///< Whose arguments are the key and the inputs. Null if there are none.
  SmallVector<Operation *> ops;
  ValueRange results;
  ValueTable &values;
  bool isSetup = false;
  bool isLauncher = false;

  /// What the ops and the results use that no op here defines.
  SetVector<Value> getFreeValues() const {
    SetVector<Value> used(results.begin(), results.end());
    for (Operation *op : ops)
      used.insert_range(getUsedValues(op));
    DenseSet<Operation *> own(ops.begin(), ops.end());
    used.remove_if([&](Value value) { return own.contains(value.getDefiningOp()); });
    return used;
  }

  /// Whether the key is wanted for more than its epoch.
  bool draws() const {
    SmallVector<Value> keys;
    if (body)
      keys.push_back(body->getArgument(0));
    while (!keys.empty())
      for (Operation *user : keys.pop_back_val().getUsers()) {
        if (isa<SiteOp, IterationOp>(user))
          keys.push_back(user->getResult(0));
        else if (!isa<pipec::EpochOp, IsPaddingOp>(user))
          return true;
      }
    return false;
  }

  /// Builds a loop over the rows that the vectoriser can widen.
  void buildLanes(KernelBuilder &b, Value begin, Value end) const {
    auto rows = scf::ParallelOp::create(b, begin, end, b.index(1));
    KernelBuilder before(rows), inside(rows.getBody()->getTerminator());
    build(before, inside, rows.getInductionVars().front(), end);
  }

  bool hasChecks() const {
    return body->walk([](RequireOp) { return WalkResult::interrupt(); }).wasInterrupted();
  }

  /// Builds the row's code with `b`, and what is the same for all rows with `setup`.
  void build(KernelBuilder &setup, KernelBuilder &b, Value row, Value rows) const {
    Columns columns(setup, rows);
    IRMapping mapping;
    for (Value value : getFreeValues()) {
      Operation *source = value.getDefiningOp();
      Value copy;
      if (source && source->hasTrait<OpTrait::ConstantLike>()) {
        copy = setup.clone(*source)->getResult(0);
      } else if (value.getParentBlock() != body) {
        copy = columns.read(setup, Table::Values, values.indexOf(value), setup.index(0),
                            value.getType());
      } else if (unsigned argument = cast<BlockArgument>(value).getArgNumber(); argument > 0) {
        copy = columns.read(b, Table::Inputs, argument - 1, row, value.getType());
      } else {
        Value key = draws() ? columns.readKey(b, row) : b.i64(0);
        copy = UnrealizedConversionCastOp::create(b, value.getType(), key).getResult(0);
      }
      mapping.map(value, copy);
    }
    SmallVector<IsPaddingOp> questions;
    for (Operation *op : ops)
      b.clone(*op, mapping)->walk([&](IsPaddingOp question) { questions.push_back(question); });
    for (auto [column, result] : llvm::enumerate(results))
      columns.write(b, column, row, mapping.lookup(result));
    for (IsPaddingOp question : questions) {
      KernelBuilder at(question);
      question.replaceAllUsesWith(columns.readPadding(at, row));
      question.erase();
    }
  }
};

static func::FuncOp addFunction(ModuleOp module, Location loc, const Twine &name,
                                unsigned rowArguments, Type result) {
  OpBuilder builder = OpBuilder::atBlockEnd(module.getBody());
  SmallVector<Type> arguments{builder.getType<CallType>()};
  arguments.append(rowArguments, builder.getIndexType());
  auto function =
      func::FuncOp::create(builder, loc, name.str(), builder.getFunctionType(arguments, result));
  function.addEntryBlock();
  return function;
}

/// Calls `rowFunction` on one row after another, and returns the first that it did not complete.
static Value buildRowLoop(KernelBuilder &b, func::FuncOp rowFunction, Value begin, Value end) {
  Value call = b.call();
  auto tryRow = [&](OpBuilder &at, Location loc, ValueRange row) {
    Value remains = arith::CmpIOp::create(at, loc, arith::CmpIPredicate::slt, row[0], end);
    auto run = [&](OpBuilder &then, Location) {
      auto done = func::CallOp::create(then, loc, rowFunction, ValueRange{call, row[0]});
      scf::YieldOp::create(then, loc, done.getResults());
    };
    auto stop = [&](OpBuilder &otherwise, Location) {
      scf::YieldOp::create(otherwise, loc, remains);
    };
    scf::ConditionOp::create(at, loc, scf::IfOp::create(at, loc, remains, run, stop).getResult(0),
                             row);
  };
  auto advance = [](OpBuilder &at, Location loc, ValueRange row) {
    KernelBuilder next(loc, at);
    scf::YieldOp::create(next, next.add(row[0], next.index(1)));
  };
  return scf::WhileOp::create(b, b.getIndexType(), begin, tryRow, advance).getResult(0);
}

KernelSummary KernelOutliner::outline(const Work &work, TypeRange fields) {
  KernelSummary summary{.index = static_cast<int64_t>(symbols.size()),
                        .draws = work.draws(),
                        .results = llvm::to_vector(fields)};
  for (Operation *op : work.ops) {
    summary.cost = std::max(summary.cost, getCostClass(op));
    op->walk([&](IsPaddingOp) { summary.asksIfPadding = true; });
  }
  for (Value value : work.getFreeValues()) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument || argument.getOwner() != work.body || argument.getArgNumber() == 0)
      continue;
    summary.reads.push_back(argument.getArgNumber() - 1);
    if (isa<TensorType, StringType>(value.getType()))
      summary.cost = std::max(summary.cost, CostClass::Tensor);
  }
  llvm::sort(summary.reads);

  std::string name = (work.pipeline + ".kernel" + Twine(summary.index)).str();
  Builder types(module);
  func::FuncOp kernel = addFunction(module, work.loc, name, 2, types.getIndexType());
  symbols.push_back(FlatSymbolRefAttr::get(kernel));
  KernelBuilder b(work.loc, OpBuilder::atBlockEnd(&kernel.front()));
  Value begin = kernel.getArgument(1), end = kernel.getArgument(2);

  if (chunked && work.body && !work.isSetup && !work.isLauncher &&
      findObstacleToLanes(*work.body, work.results).empty()) {
    if (!work.hasChecks()) {
      work.buildLanes(b, begin, end);
      func::ReturnOp::create(b, end);
      return summary;
    }
    // If a check fails, the loop over single rows finds the first row that does.
    auto attempt = AttemptOp::create(b);
    b.createBlock(&attempt.getBody());
    work.buildLanes(b, begin, end);
    CompleteOp::create(b);
    b.setInsertionPointAfter(attempt);
    begin = arith::SelectOp::create(b, attempt, end, begin);
  }

  func::FuncOp rowFunction = addFunction(module, work.loc, name + ".row", 1, types.getI1Type());
  rowFunction.setPrivate();
  if (work.isLauncher)
    rowFunction->setAttr(kLauncherAttribute, types.getUnitAttr());
  if (llvm::any_of(fields, [](Type field) { return isa<StringType>(getElementTypeOrSelf(field)); }))
    rowFunction->setAttr(kWritesStringsAttribute, types.getUnitAttr());
  func::ReturnOp::create(b, buildRowLoop(b, rowFunction, begin, end));

  b.setInsertionPointToEnd(&rowFunction.front());
  Value row = rowFunction.getArgument(1);
  work.build(b, b, row, b.add(row, b.index(1)));
  func::ReturnOp::create(b, arith::ConstantIntOp::create(b, 1, 1).getResult());
  return summary;
}

KernelOutliner::Work KernelOutliner::describeBody(Block &body, ValueRange results,
                                                  ValueTable &values) {
  Operation *stage = body.getParentOp();
  return {stage->getLoc(), stage->getParentOfType<PipelineOp>().getName(),
          &body,           llvm::to_vector(llvm::make_pointer_range(body.without_terminator())),
          results,         values};
}

KernelSummary KernelOutliner::outlineBody(Block &body, ValueRange results, TypeRange fields,
                                          ValueTable &values) {
  return outline(describeBody(body, results, values), fields);
}

int64_t KernelOutliner::outlineLauncher(Block &body, ValueRange results, TypeRange fields,
                                        ValueTable &values) {
  Work work = describeBody(body, results, values);
  work.isLauncher = true;
  return outline(work, fields).index;
}

KernelSummary KernelOutliner::outlineSetup(Block &block, ValueRange results, ValueTable &values) {
  Operation *owner = block.getParentOp();
  auto pipeline = dyn_cast<PipelineOp>(owner);
  Work work{owner->getLoc(),
            (pipeline ? pipeline : owner->getParentOfType<PipelineOp>()).getName(),
            pipeline ? nullptr : &block,
            {},
            results,
            values,
            /*isSetup=*/true};
  // Only what the values need: a large constant that bodies use has no business here.
  DenseSet<Value> needed(results.begin(), results.end());
  for (Operation &op : llvm::reverse(block.without_terminator())) {
    if (isMemoryEffectFree(&op) &&
        llvm::none_of(op.getResults(), [&](Value result) { return needed.contains(result); }))
      continue;
    work.ops.push_back(&op);
    needed.insert_range(getUsedValues(&op));
  }
  std::reverse(work.ops.begin(), work.ops.end());
  return outline(work, llvm::map_to_vector(results.getTypes(), getStoredType));
}
