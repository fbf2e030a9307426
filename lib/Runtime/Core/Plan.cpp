// Parses the plan, and checks every index in it so that the stages need not.

#include "Core/Plan.h"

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
  static const std::map<std::string, Cost> costs = {
      {"scalar", Cost::Scalar}, {"tensor", Cost::Tensor}, {"heavy", Cost::Heavy}};
  KernelPlan kernel;
  kernel.function = artifact.kernels[parseIndex(json.at("index"), artifact.kernelCount, "kernel")];
  for (const Json &field : json.value("reads", Json::array()))
    kernel.reads.push_back(parseIndex(field, inputFields, "input field"));
  kernel.draws = json.value("draws", false);
  kernel.cost = lookUp(costs, json.value("cost", "scalar"), "cost");
  for (const Json &type : json.at("results"))
    kernel.results.push_back(parseType(type));
  return kernel;
}

/// How many fields a stage must have, given what feeds it. A source may have any number.
size_t expectedFields(const StagePlan &stage, size_t inputFields) {
  if (stage.inputs.empty())
    return stage.fields.size();
  if (stage.op == Op::Map)
    return stage.sources.size();
  return stage.kernel ? stage.kernel->results.size() : inputFields;
}

StagePlan parseStage(const Json &json, const PipelinePlan &pipeline,
                     const PipecArtifact &artifact) {
  static const std::map<std::string, Op> ops = {{"range", Op::Range},
                                                {"image_folder", Op::ImageFolder},
                                                {"fixed_records", Op::FixedRecords},
                                                {"map", Op::Map},
                                                {"batch", Op::Batch},
                                                {"shuffle", Op::Shuffle},
                                                {"zip", Op::Zip},
                                                {"cache", Op::Cache},
                                                {"prefetch", Op::Prefetch}};
  StagePlan stage;
  stage.name = json.at("op").get<std::string>();
  stage.op = lookUp(ops, stage.name, "stage");
  stage.location = json.value("location", "");

  size_t inputFields = 0;
  for (const Json &input : json.value("inputs", Json::array())) {
    stage.inputs.push_back(parseIndex(input, pipeline.stages.size(), "earlier stage"));
    inputFields += pipeline.stages[stage.inputs.back()].fields.size();
  }
  bool isSource =
      stage.op == Op::Range || stage.op == Op::ImageFolder || stage.op == Op::FixedRecords;
  require(stage.op == Op::Zip ? !stage.inputs.empty() : stage.inputs.size() == (isSource ? 0 : 1),
          stage.name + " has the wrong number of inputs");

  size_t values =
      pipeline.parameters.size() + (pipeline.setup ? pipeline.setup->results.size() : 0);
  Json arguments = json.value("arguments", Json::object());
  for (const auto &item : arguments.items())
    stage.arguments[item.key()] = {parseIndex(item.value().at("value"), values, "value"),
                                   item.value().value("parameters", std::vector<std::string>())};
  for (const Json &field : json.at("fields"))
    stage.fields.push_back({field.value("name", ""), parseType(field.at("type"))});
  if (json.contains("kernel"))
    stage.kernel = parseKernel(json["kernel"], artifact, inputFields);
  size_t results = stage.kernel ? stage.kernel->results.size() : 0;
  for (const Json &source : json.value("sources", Json::array()))
    stage.sources.push_back(
        source.contains("result")
            ? FieldSource{true, parseIndex(source["result"], results, "result")}
            : FieldSource{false, parseIndex(source.at("input"), inputFields, "input field")});
  require(stage.fields.size() == expectedFields(stage, inputFields),
          stage.name + " has the wrong number of fields");

  stage.parallel = json.value("parallel", false);
  stage.dropRemainder = json.value("drop_remainder", false);
  stage.site = json.value("site", uint64_t{0});
  stage.covers = json.value("covers", size_t{0});
  stage.replay = json.value("replay", false);
  if (json.contains("capacity"))
    stage.capacity = json["capacity"].get<int64_t>();
  const StagePlan *above = &stage;
  for (size_t covered = 0; covered < stage.covers; ++covered) {
    above = &pipeline.stages[above->inputs.at(0)];
    require(above->op == Op::Map, "a cache covers a stage that is not a map");
  }
  return stage;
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
  if (json.contains("setup"))
    pipeline.setup = parseKernel(json["setup"], artifact, 0);
  for (const Json &stage : json.at("stages"))
    pipeline.stages.push_back(parseStage(stage, pipeline, artifact));
  require(!pipeline.stages.empty(), "a pipeline has no stages");
  for (const FieldPlan &field : pipeline.stages.back().fields)
    info.fields.push_back({"", field.type.spelling()});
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
