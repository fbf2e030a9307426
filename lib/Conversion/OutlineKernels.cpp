// Replaces the pipelines with a plan, as docs/artifact.md describes it, and their kernels.

#include "KernelOutliner.h"

#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/JSON.h"

namespace pipec {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "pipec/Conversion/Passes.h.inc"
} // namespace pipec

using namespace mlir;
using namespace pipec;
namespace json = llvm::json;

namespace {

/// JSON holds only UTF-8.
json::Value text(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

json::Value toJson(Attribute value, Type scalar) {
  return llvm::TypeSwitch<Attribute, json::Value>(value)
      .Case([&](ArrayAttr list) {
        return json::Array(llvm::map_range(list, [&](Attribute a) { return toJson(a, scalar); }));
      })
      .Case([&](IntegerAttr integer) -> json::Value {
        if (scalar.isInteger(1))
          return !integer.getValue().isZero();
        if (scalar.isUnsignedInteger())
          return integer.getValue().getZExtValue();
        return integer.getValue().getSExtValue();
      })
      .Case([](FloatAttr number) -> json::Value {
        double real = number.getValueAsDouble();
        if (std::isfinite(real))
          return real;
        return std::isnan(real) ? "nan" : (real < 0 ? "-inf" : "inf");
      })
      .Default([](Attribute other) { return text(cast<StringAttr>(other)); });
}

json::Value describeElement(Type type, int64_t &nextField) {
  json::Array members;
  if (auto record = dyn_cast<RecordType>(type)) {
    for (auto [name, member] : llvm::zip(record.getNames(), record.getTypes()))
      members.push_back(json::Array{text(name), describeElement(member, nextField)});
    return json::Object{{"record", std::move(members)}};
  }
  if (auto tuple = dyn_cast<TupleType>(type)) {
    for (Type member : tuple.getTypes())
      members.push_back(describeElement(member, nextField));
    return json::Object{{"tuple", std::move(members)}};
  }
  return nextField++;
}

json::Value describeKernel(const KernelSummary &kernel) {
  constexpr std::array kCostNames{"scalar", "tensor", "heavy"};
  return json::Object{{"index", kernel.index},
                      {"reads", json::Array(kernel.reads)},
                      {"draws", kernel.draws},
                      {"cost", kCostNames[llvm::to_underlying(kernel.cost)]},
                      {"results", json::Array(llvm::map_range(kernel.results, spell))}};
}

SmallVector<Type> getDeclaredFields(StageOpInterface stage) {
  return llvm::map_to_vector(getFields(stage.getDatasetType().getElement()),
                             [](const Field &field) { return field.type; });
}

/// Plans one pipeline, and outlines its kernels.
class Planner {
public:
  Planner(PipelineOp pipeline, KernelOutliner &outliner)
      : pipeline(pipeline), outliner(outliner), values(pipeline) {}

  json::Object plan() {
    addStage(pipeline.getOutput());
    int64_t nextField = 0;
    json::Object result{
        {"name", text(pipeline.getName())},
        {"location", text(spellPlace(pipeline.getLoc()))},
        {"parameters", describeParameters()},
        {"stages", std::move(stages)},
        {"batched", batched.contains(pipeline.getOutput())},
        {"element", describeElement(pipeline.getOutput().getType().getElement(), nextField)}};
    if (!values.getComputed().empty())
      result["setup"] = describeKernel(outliner.outlineSetup(pipeline, values));
    return result;
  }

private:
  json::Array describeParameters() {
    json::Array parameters;
    for (auto parameter : pipeline.getParameters().getAsRange<ParameterAttr>()) {
      Type type = parameter.getValueType();
      json::Object entry{{"name", text(parameter.getName())}, {"type", spell(type)}};
      if (Attribute value = parameter.getDefaultValue())
        entry["default"] = toJson(value, getElementTypeOrSelf(type));
      parameters.push_back(std::move(entry));
    }
    return parameters;
  }

  json::Object describeArgument(Value argument) {
    SetVector<Value> slice;
    slice.insert(argument);
    for (size_t next = 0; next < slice.size(); ++next)
      if (Operation *op = slice[next].getDefiningOp())
        slice.insert_range(getUsedValues(op));
    json::Array names;
    for (auto [value, parameter] :
         llvm::zip(pipeline.getBody()->getArguments(), pipeline.getParameters()))
      if (slice.contains(value))
        names.push_back(text(cast<ParameterAttr>(parameter).getName()));
    return json::Object{{"value", values.indexOf(argument)}, {"parameters", std::move(names)}};
  }

  int64_t addStage(Value dataset) {
    if (auto found = indices.find(dataset); found != indices.end())
      return found->second;
    auto stage = dataset.getDefiningOp<StageOpInterface>();

    json::Array inputs, fields;
    SmallVector<Value> inputDatasets = stage.getInputDatasets();
    for (Value input : inputDatasets)
      inputs.push_back(addStage(input));
    json::Object arguments;
    for (auto [name, value] :
         llvm::zip(stage.getArgumentNames(), stage->getOperands().drop_front(inputs.size())))
      arguments[name] = describeArgument(value);
    for (const Field &field : getFields(stage.getDatasetType().getElement()))
      fields.push_back(json::Object{{"name", text(field.name)}, {"type", spell(field.type)}});
    if (isa<BatchOp>(stage) || (!inputDatasets.empty() && batched.contains(inputDatasets.front())))
      batched.insert(dataset);

    json::Object entry{{"op", stage->getName().stripDialect()},
                       {"location", text(spellPlace(stage.getLoc()))},
                       {"inputs", std::move(inputs)},
                       {"arguments", std::move(arguments)},
                       {"fields", std::move(fields)}};
    llvm::TypeSwitch<Operation *>(stage).Case<FixedRecordsOp, MapOp, BatchOp, ShuffleOp, CacheOp>(
        [&](auto op) { addDetails(op, entry); });
    stages.push_back(std::move(entry));
    return indices[dataset] = stages.size() - 1;
  }

  void addDetails(FixedRecordsOp source, json::Object &entry) {
    entry["drop_remainder"] = source.getDropRemainder();
  }

  void addDetails(ShuffleOp shuffle, json::Object &entry) { entry["site"] = shuffle.getSite(); }

  void addDetails(MapOp map, json::Object &entry) {
    json::Array sources;
    SmallVector<Value> results;
    SmallVector<Type> resultFields;
    SmallVector<Field> inputs = getFields(map.getInput().getType().getElement());
    for (auto [value, field] :
         llvm::zip(map.getBody()->getTerminator()->getOperands(), getDeclaredFields(map))) {
      auto argument = dyn_cast<BlockArgument>(value);
      // A cast that changes only the sign leaves no op, but the column must get its new type.
      if (argument && argument.getOwner() == map.getBody() &&
          inputs[argument.getArgNumber() - 1].type == field) {
        sources.push_back(json::Object{{"input", argument.getArgNumber() - 1}});
        continue;
      }
      sources.push_back(json::Object{{"result", results.size()}});
      results.push_back(value);
      resultFields.push_back(field);
    }
    entry["sources"] = std::move(sources);
    entry["parallel"] = map.getParallel();
    if (!results.empty())
      entry["kernel"] =
          describeKernel(outliner.outlineBody(*map.getBody(), results, resultFields, values));
  }

  void addDetails(BatchOp batch, json::Object &entry) {
    entry["drop_remainder"] = batch.getDropRemainder();
    entry["parallel"] = batch.getParallel();
    Block *body = batch.getElementBody();
    if (!body)
      return;
    SmallVector<Type> rows = llvm::map_to_vector(
        getDeclaredFields(batch), [](Type field) { return getRow(cast<RankedTensorType>(field)); });
    entry["kernel"] = describeKernel(
        outliner.outlineBody(*body, body->getTerminator()->getOperands(), rows, values));
  }

  void addDetails(CacheOp cache, json::Object &entry) {
    int64_t covers = 0;
    for (Value above = cache.getInput(); auto map = above.getDefiningOp<MapOp>(); ++covers)
      above = map.getInput();
    entry["covers"] = covers;
    entry["replay"] = Provenance::of(cache.getInput()).isFixed();
    if (cache.getCapacity())
      entry["capacity"] = *cache.getCapacity();
  }

  PipelineOp pipeline;
  KernelOutliner &outliner;
  ValueTable values;
  json::Array stages;
  DenseMap<Value, int64_t> indices;
  DenseSet<Value> batched;
};

/// Reports the first op that the runtime has no way to run.
WalkResult checkRunnable(Operation *op) {
  bool isOpaqueStage =
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<DatasetType>) && !isa<StageOpInterface>(op);
  if (isa<ExternCallOp, ExternSourceOp>(op))
    return emitError(op->getLoc(), "running an extern is not available in this version of pipec");
  if (isOpaqueStage || isa<func::CallOp>(op))
    return op->emitOpError("cannot be part of a plan");
  if (auto cache = dyn_cast<CacheOp>(op); cache && Provenance::of(cache.getInput()).valuesVaryAt)
    return op->emitOpError("has an input that varies; run pipe-drop-varying-caches first");
  return WalkResult::advance();
}

struct OutlineKernelsPass : pipec::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module.walk(checkRunnable).wasInterrupted())
      return signalPassFailure();

    KernelOutliner outliner(module, chunked);
    json::Array pipelines;
    for (PipelineOp pipeline : llvm::to_vector(module.getOps<PipelineOp>())) {
      json::Object plan = Planner(pipeline, outliner).plan();
      plan["chunked"] = chunked.getValue();
      pipelines.push_back(std::move(plan));
      pipeline.erase();
    }
    json::Value plan = json::Object{{"pipelines", std::move(pipelines)}};
    module->setAttr(kernel::kPlanAttribute,
                    StringAttr::get(&getContext(), llvm::formatv("{0:2}", plan).str()));
    module->setAttr(kernel::kTableAttribute, outliner.getTable());
  }
};

} // namespace
