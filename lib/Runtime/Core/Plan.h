// The plan of an artifact, parsed and checked. docs/artifact.md defines it.

#ifndef PIPEC_RUNTIME_CORE_PLAN_H
#define PIPEC_RUNTIME_CORE_PLAN_H

#include "Core/Marks.h"
#include "Core/Type.h"
#include "pipec/Runtime/Artifact.h"
#include "pipec/Runtime/Value.h"

#include <map>

namespace pipec::runtime {

struct WorkPlan;

enum class Cost { Scalar, Tensor, Heavy, Blocking };
enum class Remainder { Drop, Pad, Uneven };
enum class ExternKind { Function, PureFunction, Source };

struct KernelPlan {
  PipecKernel function = nullptr;
  std::vector<size_t> reads;
  bool draws = false;
  bool padding = false;
  Cost cost = Cost::Scalar;
  std::vector<Type> results;

  /// The marks that its input must be asked for.
  Marks marks() const { return {.identity = draws, .rounds = draws, .padding = padding}; }
};

struct SetupPlan {
  KernelPlan kernel;
  /// The place of each result in the table of values.
  std::vector<size_t> values;
};

struct ExternPlan {
  std::string name;
  ExternKind kind = ExternKind::Function;
  std::string location;
  std::vector<Type> parameters, results;
};

struct BuiltinPlan {
  std::string name;
  std::string location;
  std::vector<Type> parameters, results;
  std::string options; ///< A JSON object.
};

struct ArgumentPlan {
  size_t value = 0;
  std::vector<std::string> parameters;
  /// Where the stage depends on the sign, which the table of values does not record.
  std::optional<ScalarType> scalar;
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
  /// The key "op".
  std::string name;
  /// Its place in its list.
  size_t index = 0;
  /// Its place among all the pipeline's, from 1. Nested stages follow the one that holds them.
  size_t number = 0;
  std::string location;
  std::vector<size_t> inputs;
  std::map<std::string, ArgumentPlan> arguments;
  /// The parameters that its kernel or its nested stages read.
  std::vector<std::string> uses;
  std::vector<FieldPlan> fields;
  std::optional<KernelPlan> kernel;
  /// Stands in for the kernel's function on a GPU.
  PipecKernel launcher = nullptr;
  std::vector<FieldSource> sources;
  bool parallel = false;
  bool dropRemainder = false;
  uint64_t site = 0;
  size_t covers = 0;
  bool replay = false;
  std::optional<int64_t> capacity;
  std::string fingerprint;
  std::vector<size_t> dependsOn;
  Remainder remainder = Remainder::Drop;
  /// The key "extern".
  size_t externIndex = 0;
  std::string options; ///< A JSON object.
  /// The parts of the key "nested".
  std::vector<StagePlan> nestedStages;
  std::optional<SetupPlan> nestedSetup;
  std::shared_ptr<const WorkPlan> work;

  // These are derived from the stage and all that is upstream of it or nested in it.

  /// The most repeats on one path through it.
  uint64_t repeatDepth = 0;
  /// Whether two passes of an epoch may differ, through draws, shuffles or externs.
  bool variesByRound = false;
  /// Whether its rows come from an `extern source`, which may never answer.
  bool mayStall = false;
  /// The marks that its rows can have.
  Marks possibleMarks;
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
  size_t valueCount = 0;
  std::optional<SetupPlan> setup;
  std::vector<ExternPlan> externs;
  std::vector<BuiltinPlan> builtins;
  std::string fingerprint;
  std::string textHash;
  /// Unlike those two, this changes with what the optimiser did.
  uint64_t planHash = 0;
  /// The artifact's, or null.
  const char *ptx = nullptr;
  std::vector<StagePlan> stages;
};

/// Throws a std::exception that says what is malformed.
std::vector<PipelinePlan> parsePlan(const PipecArtifact &artifact);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_PLAN_H
