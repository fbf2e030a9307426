// Parses the plan, and checks every index in it so that the stages need not.

#include "Core/Plan.h"

#include "Core/Metering/WorkPlan.h"
#include "Core/OperatorTable.h"
#include "Core/Ownership.h"
#include <nlohmann/json.hpp>

namespace pipec::runtime {
namespace {

using Json = nlohmann::json;

void require(bool condition, const std::string &complaint) {
  if (!condition)
    throw std::invalid_argument(complaint);
}

template <typename T>
T lookUp(const std::map<std::string, T> &table, const std::string &name, const char *what) {
  require(table.contains(name), std::string("unknown ") + what + " '" + name + "'");
  return table.at(name);
}

size_t parseIndex(const Json &json, size_t count, const char *what) {
  auto index = json.get<size_t>();
  require(index < count, std::string("there is no ") + what + " " + json.dump());
  return index;
}

Type parseType(const Json &json) {
  std::optional<Type> type = Type::parse(json.get<std::string>());
  require(type.has_value(), "unknown type " + json.dump());
  return *type;
}

std::vector<Type> parseTypes(const Json &owner, const char *key) {
  std::vector<Type> types;
  for (const Json &type : owner.value(key, Json::array()))
    types.push_back(parseType(type));
  return types;
}

Value parseValue(const Json &json) {
  if (json.is_array()) {
    Value::List list;
    for (const Json &item : json)
      list.push_back(parseValue(item));
    return list;
  }
  if (json.is_boolean())
    return json.get<bool>();
  if (json.is_number_integer())
    return json.get<int64_t>();
  if (json.is_number())
    return json.get<double>();
  return json.get<std::string>();
}

KernelPlan parseKernel(const Json &json, const PipecArtifact &artifact, size_t inputFields) {
  static const std::map<std::string, Cost> costs = {{"scalar", Cost::Scalar},
                                                    {"tensor", Cost::Tensor},
                                                    {"heavy", Cost::Heavy},
                                                    {"blocking", Cost::Blocking}};
  KernelPlan kernel;
  kernel.function = artifact.kernels[parseIndex(json.at("index"), artifact.kernelCount, "kernel")];
  for (const Json &field : json.value("reads", Json::array()))
    kernel.reads.push_back(parseIndex(field, inputFields, "input field"));
  kernel.draws = json.value("draws", false);
  kernel.cost = lookUp(costs, json.value("cost", "scalar"), "cost");
  kernel.padding = json.value("padding", false);
  kernel.results = parseTypes(json, "results");
  return kernel;
}

/// Without the key "values", the results follow the parameters.
SetupPlan parseSetup(const Json &json, const PipelinePlan &pipeline, const PipecArtifact &artifact,
                     size_t inputFields) {
  SetupPlan setup{parseKernel(json, artifact, inputFields)};
  for (size_t result = 0; result < setup.kernel.results.size(); ++result)
    setup.values.push_back(parseIndex(json.contains("values")
                                          ? json["values"].at(result)
                                          : Json(pipeline.parameters.size() + result),
                                      pipeline.valueCount, "value"));
  return setup;
}

ExternPlan parseExtern(const Json &json) {
  static const std::map<std::string, ExternKind> kinds = {{"fn", ExternKind::Function},
                                                          {"pure_fn", ExternKind::PureFunction},
                                                          {"source", ExternKind::Source}};
  return {json.at("name").get<std::string>(),
          lookUp(kinds, json.at("kind").get<std::string>(), "kind of extern"),
          json.value("location", ""), parseTypes(json, "parameters"), parseTypes(json, "results")};
}

StepPlan parseStep(const Json &json, const PipelinePlan &pipeline) {
  using enum StepPlan::Callee;
  static const std::map<std::string, StepPlan::Callee> callees = {{"", None},
                                                                  {"decode_image", DecodeImage},
                                                                  {"resize", Resize},
                                                                  {"builtin", Builtin},
                                                                  {"extern", Extern}};
  StepPlan step{
      .callee = lookUp(callees, json.value("callee", ""), "callee"),
      .location = json.value("location", ""),
      .innerLocation = json.value("inner", ""),
      .cache = {std::clamp(json.value("saved", 0.0), 0.0, 1.0), json.value("kept", false)}};
  if (step.callee == Builtin)
    step.site = parseIndex(json.at("site"), pipeline.builtins.size(), "built-in");
  if (step.callee == Extern)
    step.site = parseIndex(json.at("site"), pipeline.externs.size(), "extern");
  if (json.contains("target"))
    step.target = json["target"].get<std::array<int64_t, 2>>();
  if (json.contains("kept_bytes"))
    step.cache.keptBytes = json["kept_bytes"].get<double>();
  return step;
}

WorkPlan parseWork(const Json &json, const PipelinePlan &pipeline) {
  WorkPlan work{json.value("fixed_values", false), json.value("fixed_order", false),
                json.value("lines", std::vector<int>())};
  for (const Json &call : json.value("calls", Json::array()))
    work.calls.push_back(parseStep(call, pipeline));
  work.isFused = json.value("fused", false);
  if (json.contains("generated"))
    work.generated = parseStep(json["generated"], pipeline);
  return work;
}

Form formOf(const std::string &op) {
  require(findOperator(op) != nullptr, "unknown stage '" + op + "'");
  return factsOf(op).form;
}

bool hasRightFields(const StagePlan &stage, const std::vector<StagePlan> &earlier,
                    size_t inputFields) {
  size_t fields = stage.fields.size();
  Form form = formOf(stage.name);
  if (form == Form::Merges)
    return std::ranges::all_of(
        stage.inputs, [&](size_t input) { return earlier[input].fields.size() == fields; });
  if (stage.name == "map")
    return fields == stage.sources.size();
  if (stage.name == "batch")
    return fields == (stage.kernel ? stage.kernel->results.size() : inputFields);
  if (!stage.nestedStages.empty())
    return fields == stage.nestedStages.back().fields.size();
  return form == Form::Source || form == Form::Reshapes || fields == inputFields;
}

void inherit(StagePlan &stage, const StagePlan &upstream) {
  stage.repeatDepth = std::max(stage.repeatDepth, upstream.repeatDepth);
  stage.variesByRound |= upstream.variesByRound;
  stage.mayStall |= upstream.mayStall;
  stage.possibleMarks = stage.possibleMarks | upstream.possibleMarks;
}

void deriveOwnProperties(StagePlan &stage) {
  auto varies = [](const KernelPlan &kernel) {
    return kernel.draws || kernel.cost == Cost::Blocking;
  };
  const std::string &op = stage.name;
  stage.repeatDepth += op == "repeat";
  stage.mayStall |= op == "extern_source";
  stage.variesByRound |= factsOf(op).dependsOn == DependsOn::Round ||
                         (stage.kernel && varies(*stage.kernel)) ||
                         (stage.nestedSetup && varies(stage.nestedSetup->kernel));
  stage.possibleMarks = stage.possibleMarks |
                        Marks{.identity = true,
                              .rounds = op == "repeat",
                              .name = stage.inputs.empty(),
                              .skips = op == "ignore_errors",
                              .padding = op == "distribute" && stage.remainder == Remainder::Pad};
}

std::vector<StagePlan> parseStages(const Json &json, const PipelinePlan &pipeline,
                                   const PipecArtifact &artifact, uint64_t repeatDepth);

void parseOptions(const Json &json, const PipelinePlan &pipeline, StagePlan &stage) {
  static const std::map<std::string, Remainder> remainders = {
      {"drop", Remainder::Drop}, {"pad", Remainder::Pad}, {"uneven", Remainder::Uneven}};
  stage.parallel = json.value("parallel", false);
  stage.dropRemainder = json.value("drop_remainder", false);
  stage.uses = json.value("uses", std::vector<std::string>());
  stage.site = json.value("site", uint64_t{0});
  stage.covers = json.value("covers", size_t{0});
  stage.replay = json.value("replay", false);
  if (json.contains("capacity"))
    stage.capacity = json["capacity"].get<int64_t>();
  stage.fingerprint = json.value("fingerprint", "");
  for (const Json &place : json.value("depends_on", Json::array()))
    stage.dependsOn.push_back(parseIndex(place, pipeline.valueCount, "value"));
  stage.remainder = lookUp(remainders, json.value("remainder", "drop"), "remainder");
  stage.options = json.value("options", Json::object()).dump();
  stage.work = std::make_shared<WorkPlan>(parseWork(json.value("work", Json::object()), pipeline));
  if (stage.name == "extern_source")
    stage.externIndex = parseIndex(json.at("extern"), pipeline.externs.size(), "extern");
}

StagePlan parseStage(const Json &json, const std::vector<StagePlan> &earlier,
                     const PipelinePlan &pipeline, const PipecArtifact &artifact,
                     uint64_t repeatDepth) {
  StagePlan stage;
  stage.name = json.at("op").get<std::string>();
  stage.index = earlier.size();
  stage.location = json.value("location", "");
  stage.repeatDepth = repeatDepth;
  Form form = formOf(stage.name);

  size_t inputFields = 0;
  for (const Json &input : json.value("inputs", Json::array())) {
    stage.inputs.push_back(parseIndex(input, earlier.size(), "earlier stage"));
    inputFields += earlier[stage.inputs.back()].fields.size();
    inherit(stage, earlier[stage.inputs.back()]);
  }
  require(form == Form::Joins || form == Form::Merges
              ? !stage.inputs.empty()
              : stage.inputs.size() == (form == Form::Source ? 0 : 1),
          stage.name + " has the wrong number of inputs");

  Json arguments = json.value("arguments", Json::object());
  for (const auto &item : arguments.items()) {
    ArgumentPlan &argument = stage.arguments[item.key()];
    argument.value = parseIndex(item.value().at("value"), pipeline.valueCount, "value");
    argument.parameters = item.value().value("parameters", std::vector<std::string>());
    if (item.value().contains("scalar"))
      argument.scalar = parseType(item.value().at("scalar")).scalar;
  }
  for (const Json &field : json.at("fields"))
    stage.fields.push_back({field.value("name", ""), parseType(field.at("type"))});
  // The kernel of a scan also reads the state, of which there is an argument for each part.
  if (json.contains("kernel"))
    stage.kernel = parseKernel(json["kernel"], artifact,
                               inputFields + (stage.name == "scan" ? stage.arguments.size() : 0));
  if (json.contains("launcher"))
    stage.launcher = artifact.kernels[parseIndex(json["launcher"], artifact.kernelCount, "kernel")];
  if (json.contains("nested")) {
    const Json &nested = json["nested"];
    if (nested.contains("setup"))
      stage.nestedSetup = parseSetup(nested["setup"], pipeline, artifact, inputFields);
    stage.nestedStages = parseStages(nested.at("stages"), pipeline, artifact, stage.repeatDepth);
    inherit(stage, stage.nestedStages.back());
  }
  size_t results = stage.kernel ? stage.kernel->results.size() : 0;
  for (const Json &source : json.value("sources", Json::array()))
    stage.sources.push_back(
        source.contains("result")
            ? FieldSource{true, parseIndex(source["result"], results, "result")}
            : FieldSource{false, parseIndex(source.at("input"), inputFields, "input field")});
  require(hasRightFields(stage, earlier, inputFields),
          stage.name + " has the wrong number of fields");

  parseOptions(json, pipeline, stage);
  deriveOwnProperties(stage);
  const StagePlan *above = &stage;
  for (size_t covered = 0; covered < stage.covers; ++covered) {
    above = &earlier[above->inputs.at(0)];
    require(above->name == "map", "a cache covers a stage that is not a map");
  }
  return stage;
}

/// `repeatDepth` counts the repeats above the stage that these are nested in.
std::vector<StagePlan> parseStages(const Json &json, const PipelinePlan &pipeline,
                                   const PipecArtifact &artifact, uint64_t repeatDepth) {
  std::vector<StagePlan> stages;
  for (const Json &stage : json)
    stages.push_back(parseStage(stage, stages, pipeline, artifact, repeatDepth));
  require(!stages.empty(), "a pipeline has no stages");
  return stages;
}

void numberStages(std::vector<StagePlan> &stages, size_t &count) {
  for (StagePlan &stage : stages) {
    stage.number = ++count;
    numberStages(stage.nestedStages, count);
  }
}

/// Also names each field by its path.
Structure parseStructure(const Json &json, const std::string &path,
                         std::vector<FieldInfo> &fields) {
  Structure structure;
  auto addMember = [&](const std::string &name, const Json &member) {
    structure.members.push_back(
        parseStructure(member, path.empty() ? name : path + "." + name, fields));
  };
  if (json.is_number()) {
    structure.field = parseIndex(json, fields.size(), "output field");
    if (fields[structure.field].name.empty())
      fields[structure.field].name = path;
  } else if (json.contains("tuple")) {
    structure.kind = Structure::Kind::Tuple;
    for (const Json &member : json["tuple"])
      addMember(std::to_string(structure.members.size()), member);
  } else {
    structure.kind = Structure::Kind::Record;
    for (const Json &member : json.at("record")) {
      structure.names.push_back(member.at(0).get<std::string>());
      addMember(structure.names.back(), member.at(1));
    }
  }
  return structure;
}

PipelinePlan parsePipeline(const Json &json, const PipecArtifact &artifact) {
  PipelinePlan pipeline;
  PipelineInfo &info = pipeline.info;
  info.name = json.at("name").get<std::string>();
  info.batched = json.value("batched", false);
  pipeline.location = json.value("location", "");
  pipeline.chunked = json.value("chunked", true);
  for (const Json &entry : json.value("parameters", Json::array())) {
    ParameterPlan &parameter = pipeline.parameters.emplace_back();
    parameter.name = entry.at("name").get<std::string>();
    parameter.type = parseType(entry.at("type"));
    info.parameters.push_back({parameter.name, parameter.type.spelling()});
    if (!entry.contains("default"))
      continue;
    parameter.defaultValue = parseValue(entry["default"]);
    info.parameters.back().defaultValue = entry["default"].dump();
  }
  size_t setupResults = json.contains("setup") ? parseTypes(json["setup"], "results").size() : 0;
  pipeline.valueCount = json.value("value_count", pipeline.parameters.size() + setupResults);
  require(pipeline.valueCount >= pipeline.parameters.size(), "the table of values is too small");
  if (json.contains("setup"))
    pipeline.setup = parseSetup(json["setup"], pipeline, artifact, 0);
  for (const Json &entry : json.value("externs", Json::array()))
    pipeline.externs.push_back(parseExtern(entry));
  for (const Json &entry : json.value("builtins", Json::array()))
    pipeline.builtins.push_back({entry.at("name").get<std::string>(), entry.value("location", ""),
                                 parseTypes(entry, "parameters"), parseTypes(entry, "results"),
                                 entry.value("options", Json::object()).dump()});
  pipeline.fingerprint = json.value("fingerprint", "");
  pipeline.textHash = json.value("text_hash", "");
  pipeline.planHash = nameHash(json.dump());
  pipeline.ptx = artifact.ptx;
  pipeline.stages = parseStages(json.at("stages"), pipeline, artifact, 0);
  size_t stageCount = 0;
  numberStages(pipeline.stages, stageCount);
  for (const FieldPlan &field : pipeline.stages.back().fields)
    info.fields.push_back(
        {"", field.type.spelling(), isExclusive(pipeline.stages, info.fields.size())});
  info.structure = parseStructure(json.at("element"), "", info.fields);
  return pipeline;
}

} // namespace

std::vector<PipelinePlan> parsePlan(const PipecArtifact &artifact) {
  Json plan = Json::parse(artifact.plan);
  std::vector<PipelinePlan> pipelines;
  for (const Json &pipeline : plan.at("pipelines"))
    pipelines.push_back(parsePipeline(pipeline, artifact));
  return pipelines;
}

} // namespace pipec::runtime
