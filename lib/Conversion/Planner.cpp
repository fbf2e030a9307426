// Describes a pipeline to the runtime, as docs/artifact.md says.

#include "Planner.h"

#include "WorkSummary.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/Utils/Analysis.h"
#include "pipec/Dialect/Pipe/Utils/Fingerprint.h"
#include "pipec/Dialect/Pipe/Utils/Remarks.h"
#include "pipec/Support/Printable.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec;
namespace json = llvm::json;

namespace {

/// JSON holds only UTF-8. Escapes keep other names apart.
json::Value text(StringRef bytes) { return json::isUTF8(bytes) ? bytes.str() : printable(bytes); }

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

/// Integers are signed, unless their own type says otherwise.
json::Value describeOptions(Attribute options) {
  if (auto list = dyn_cast<ArrayAttr>(options))
    return json::Array(llvm::map_range(list, describeOptions));
  if (auto type = dyn_cast<TypeAttr>(options))
    return spell(type.getValue());
  auto dictionary = dyn_cast<DictionaryAttr>(options);
  if (!dictionary)
    return toJson(options, cast<TypedAttr>(options).getType());
  json::Object object;
  for (NamedAttribute entry : dictionary)
    object[entry.getName().str()] = describeOptions(entry.getValue());
  return object;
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

/// Says how an extern's flat parameters and results nest, where they do.
void describeStructures(FunctionType signature, json::Object &entry) {
  auto add = [&](StringRef key, TypeRange parts, Type whole) {
    if (int64_t nextField = 0; llvm::any_of(parts, llvm::IsaPred<TupleType, RecordType>))
      entry[key] = describeElement(whole, nextField);
  };
  add("parameter_structure", signature.getInputs(),
      TupleType::get(signature.getContext(), signature.getInputs()));
  for (Type result : signature.getResults())
    add("result_structure", result, result);
}

json::Object describeKernel(const KernelSummary &kernel) {
  constexpr std::array kCostNames{"scalar", "tensor", "heavy", "blocking"};
  return json::Object{{"index", kernel.index},
                      {"reads", json::Array(kernel.reads)},
                      {"draws", kernel.draws},
                      {"padding", kernel.asksIfPadding},
                      {"cost", kCostNames[llvm::to_underlying(kernel.cost)]},
                      {"results", json::Array(llvm::map_range(kernel.results, spell))}};
}

SmallVector<Type> getDeclaredFields(StageOpInterface stage) {
  return llvm::map_to_vector(getFields(stage.getDatasetType().getElement()),
                             [](const Field &field) { return field.type; });
}

/// The types of a stage's numbered arguments as they were declared, where their signs matter.
SmallVector<Field> getNumberedArguments(StageOpInterface stage) {
  return llvm::TypeSwitch<Operation *, SmallVector<Field>>(stage)
      .Case([](ExternSourceOp source) {
        return getFields(TupleType::get(source.getContext(), source.getSignature().getInputs()));
      })
      .Case<PaddedBatchOp, BucketByLengthOp>(
          [](auto batch) { return getFields(batch.getInput().getType().getElement()); })
      .Default([](Operation *) { return SmallVector<Field>(); });
}

bool isOnDevice(Value dataset) {
  while (auto map = dataset.getDefiningOp<MapOp>())
    dataset = map.getInput();
  return dataset.getDefiningOp<ToDeviceOp>() != nullptr;
}

/// Plans one pipeline, and outlines its kernels.
class Planner {
public:
  Planner(PipelineOp pipeline, KernelOutliner &outliner)
      : pipeline(pipeline), outliner(outliner), values(pipeline) {}

  json::Object plan() {
    json::Array externs = listExterns(), builtins = listBuiltins();
    json::Object result = planBlock(*pipeline.getBody());
    int64_t nextField = 0;
    result["name"] = text(pipeline.getName());
    result["location"] = text(spellPlace(pipeline.getLoc()));
    result["fingerprint"] = pipeline.getFingerprint().value_or("").str();
    result["text_hash"] = pipeline.getTextHash().value_or("").str();
    result["parameters"] = describeParameters();
    result["value_count"] = values.size();
    result["externs"] = std::move(externs);
    result["builtins"] = std::move(builtins);
    result["batched"] = batched.contains(pipeline.getOutput());
    result["element"] = describeElement(pipeline.getOutput().getType().getElement(), nextField);
    return result;
  }

private:
  /// The stages of the pipeline's block or a nested one, and its set-up kernel.
  json::Object planBlock(Block &block) {
    json::Array stages;
    addStage(getNestedOutput(block), stages);
    json::Object result{{"stages", std::move(stages)}};
    SmallVector<Value> computed = values.getComputed(block);
    if (computed.empty() &&
        llvm::all_of(block, [](Operation &op) { return isMemoryEffectFree(&op); }))
      return result;
    json::Object setup = describeKernel(outliner.outlineSetup(block, computed, values));
    setup["values"] =
        json::Array(llvm::map_range(computed, [&](Value value) { return values.indexOf(value); }));
    result["setup"] = std::move(setup);
    return result;
  }

  /// Gives the call the number `site`.
  template <typename Op>
  json::Object describeSite(Op call, size_t site) {
    auto flatten = [&](TypeRange types) {
      return json::Array(llvm::map_range(getFields(TupleType::get(pipeline.getContext(), types)),
                                         [](const Field &field) { return spell(field.type); }));
    };
    call->setAttr(kernel::kExternSiteAttribute, Builder(call).getI64IntegerAttr(site));
    return json::Object{{"name", text(call.getCallee())},
                        {"location", text(spellPlace(call.getLoc()))},
                        {"parameters", flatten(call.getSignature().getInputs())},
                        {"results", flatten(call.getSignature().getResults())}};
  }

  json::Array listExterns() {
    json::Array externs;
    auto add = [&](auto use, StringRef kind) {
      json::Object entry = describeSite(use, externs.size());
      entry["kind"] = kind;
      describeStructures(use.getSignature(), entry);
      externs.push_back(std::move(entry));
    };
    pipeline.walk([&](Operation *op) {
      if (auto call = dyn_cast<ExternCallOp>(op))
        add(call, call.getPure() ? "pure_fn" : "fn");
      else if (auto source = dyn_cast<ExternSourceOp>(op))
        add(source, "source");
    });
    return externs;
  }

  json::Array listBuiltins() {
    json::Array builtins;
    pipeline.walk([&](Operation *op) {
      llvm::TypeSwitch<Operation *>(op).Case<ParseOp, TextOp, FetchOp>([&](auto call) {
        json::Object entry = describeSite(call, builtins.size());
        json::Value options = describeOptions(call.getOptions());
        // The file of a call in a branch need not exist.
        if (OpOperand *path = getLoadedPath(op); path && !op->getParentOfType<scf::IfOp>())
          (*options.getAsObject())["preload"] = values.indexOf(path->get());
        entry["options"] = std::move(options);
        builtins.push_back(std::move(entry));
      });
    });
    return builtins;
  }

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

  /// The names of the parameters that these values are computed from.
  json::Array traceParameters(SetVector<Value> slice) {
    for (size_t next = 0; next < slice.size(); ++next)
      if (Operation *op = slice[next].getDefiningOp())
        slice.insert_range(getUsedValues(op));
    json::Array names;
    for (auto [value, parameter] :
         llvm::zip(pipeline.getBody()->getArguments(), pipeline.getParameters()))
      if (slice.contains(value))
        names.push_back(text(cast<ParameterAttr>(parameter).getName()));
    return names;
  }

  json::Object describeArgument(Value argument) {
    return json::Object{{"value", values.indexOf(argument)},
                        {"parameters", traceParameters({&argument, &argument + 1})}};
  }

  int64_t addStage(Value dataset, json::Array &stages) {
    if (auto found = indices.find(dataset); found != indices.end())
      return found->second;
    auto stage = dataset.getDefiningOp<StageOpInterface>();

    json::Array inputs, fields;
    SmallVector<Value> inputDatasets = stage.getInputDatasets();
    for (Value input : inputDatasets)
      inputs.push_back(addStage(input, stages));
    json::Object arguments;
    SmallVector<StringRef> names = stage.getArgumentNames();
    SmallVector<Field> declared = getNumberedArguments(stage);
    for (auto [place, value] : llvm::enumerate(stage->getOperands().drop_front(inputs.size()))) {
      json::Object argument = describeArgument(value);
      if (place < names.size()) {
        arguments[names[place].str()] = std::move(argument);
        continue;
      }
      size_t number = place - names.size();
      if (number < declared.size())
        argument["scalar"] = spell(getElementTypeOrSelf(declared[number].type));
      arguments[std::to_string(number)] = std::move(argument);
    }
    for (const Field &field : getFields(stage.getDatasetType().getElement()))
      fields.push_back(json::Object{{"name", text(field.name)}, {"type", spell(field.type)}});

    json::Object entry{
        {"op", stage->getName().stripDialect()}, {"location", text(spellPlace(stage.getLoc()))},
        {"inputs", std::move(inputs)},           {"arguments", std::move(arguments)},
        {"fields", std::move(fields)},           {"work", summarizeWork(stage)}};
    for (StringAttr name : stage->getName().getAttributeNames()) {
      if (name == "parallel" || name == "drop_remainder")
        entry[name.getValue()] = stage->hasAttr(name);
      else if (auto number = stage->getAttrOfType<IntegerAttr>(name))
        entry[name.getValue()] = number.getInt();
      else if (auto options = stage->getAttrOfType<DictionaryAttr>(name))
        entry[name.getValue()] = describeOptions(options);
    }
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(stage->getRegions(), captured);
    if (json::Array uses = traceParameters(std::move(captured)); !uses.empty())
      entry["uses"] = std::move(uses);
    if (Block *nested = stage.getNestedBody()) {
      entry["nested"] = planBlock(*nested);
      inputDatasets = {getNestedOutput(*nested)};
    }
    llvm::TypeSwitch<Operation *>(stage)
        .Case<ExternSourceOp, DistributeOp, MapOp, BatchOp, ScanOp, CacheOp>(
            [&](auto op) { addDetails(op, entry); })
        .Case<FilterOp, TakeWhileOp, BucketByLengthOp>([&](auto op) {
          addKernel(*op.getBody(), op.getBody()->getTerminator()->getOperandTypes(), entry);
        });

    if (stage.makesBatches() || (stage.getGrouping() != Grouping::Pieces &&
                                 !inputDatasets.empty() && batched.contains(inputDatasets.front())))
      batched.insert(dataset);
    stages.push_back(std::move(entry));
    return indices[dataset] = stages.size() - 1;
  }

  void addKernel(Block &body, TypeRange results, json::Object &entry) {
    entry["kernel"] = describeKernel(
        outliner.outlineBody(body, body.getTerminator()->getOperands(), results, values));
  }

  void addDetails(ExternSourceOp source, json::Object &entry) {
    entry["extern"] = source->getAttrOfType<IntegerAttr>(kernel::kExternSiteAttribute).getInt();
  }

  void addDetails(DistributeOp distribute, json::Object &entry) {
    entry["remainder"] = stringifyRemainder(distribute.getRemainder());
  }

  void addDetails(ScanOp scan, json::Object &entry) {
    SmallVector<Type> results(scan.getInitial().getTypes());
    llvm::append_range(results, getDeclaredFields(scan));
    addKernel(*scan.getBody(), results, entry);
  }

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
    if (results.empty() && llvm::hasSingleElement(*map.getBody()))
      return;
    entry["kernel"] =
        describeKernel(outliner.outlineBody(*map.getBody(), results, resultFields, values));
    if (isOnDevice(map.getInput()))
      entry["launcher"] = outliner.outlineLauncher(*map.getBody(), results, resultFields, values);
  }

  void addDetails(BatchOp batch, json::Object &entry) {
    auto rowOf = [](Type field) { return getRow(cast<RankedTensorType>(field)); };
    if (Block *body = batch.getElementBody())
      addKernel(*body, llvm::map_to_vector(getDeclaredFields(batch), rowOf), entry);
  }

  void addDetails(CacheOp cache, json::Object &entry) {
    int64_t covers = 0;
    for (Value above = cache.getInput(); auto map = above.getDefiningOp<MapOp>(); ++covers)
      above = map.getInput();
    entry["covers"] = covers;
    entry["replay"] =
        cache->getParentOp() == pipeline && Provenance::of(cache.getInput()).isFixed();
    if (cache.getDisk().empty())
      return;
    Fingerprint fingerprint(cache.getInput());
    entry["fingerprint"] = fingerprint.hash;
    entry["depends_on"] = json::Array(fingerprint.parameters);
    for (auto [number, path] : llvm::enumerate(fingerprint.loadedPaths))
      (*entry.getObject("arguments"))[std::to_string(number)] =
          json::Object{{"value", values.indexOf(path)}};
  }

  PipelineOp pipeline;
  KernelOutliner &outliner;
  ValueTable values;
  DenseMap<Value, int64_t> indices;
  DenseSet<Value> batched;
};

} // namespace

json::Object pipec::planPipeline(PipelineOp pipeline, KernelOutliner &outliner) {
  return Planner(pipeline, outliner).plan();
}
