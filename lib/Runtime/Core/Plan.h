// The plan of an artifact, parsed and checked. docs/artifact.md defines it.

#ifndef PIPEC_RUNTIME_CORE_PLAN_H
#define PIPEC_RUNTIME_CORE_PLAN_H

#include "Core/Type.h"
#include "pipec/Runtime/Artifact.h"
#include "pipec/Runtime/Value.h"

#include <map>

namespace pipec::runtime {

enum class Op { Range, ImageFolder, FixedRecords, Map, Batch, Shuffle, Zip, Cache, Prefetch };
enum class Cost { Scalar, Tensor, Heavy };

struct KernelPlan {
  PipecKernel function = nullptr;
  std::vector<size_t> reads;
  bool draws = false;
  Cost cost = Cost::Scalar;
  std::vector<Type> results;
};

struct ArgumentPlan {
  size_t value = 0;
  std::vector<std::string> parameters;
};

struct FieldPlan {
  std::string name;
  Type type;
};

/// Where a field of a map comes from.
struct FieldSource {
  bool isResult = false;
  size_t index = 0;
};

struct StagePlan {
  Op op = Op::Range;
  std::string name;
  std::string location;
  std::vector<size_t> inputs;
  std::map<std::string, ArgumentPlan> arguments;
  std::vector<FieldPlan> fields;
  std::optional<KernelPlan> kernel;
  std::vector<FieldSource> sources;
  bool parallel = false;
  bool dropRemainder = false;
  uint64_t site = 0;
  size_t covers = 0;
  bool replay = false;
  std::optional<int64_t> capacity;
};

struct ParameterPlan {
  std::string name;
  Type type;
  std::optional<Value> defaultValue;
};

struct PipelinePlan {
  PipelineInfo info;
  std::string location;
  bool chunked = true;
  std::vector<ParameterPlan> parameters;
  std::optional<KernelPlan> setup;
  std::vector<StagePlan> stages;
};

/// Throws a std::exception that says what is malformed.
std::vector<PipelinePlan> parsePlan(const PipecArtifact &artifact);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_PLAN_H
