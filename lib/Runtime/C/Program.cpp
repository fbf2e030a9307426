// Opens artifacts for C, and tells what they hold.

#include "Api/Program.h"

#include "C/Boundary.h"
#include "C/Handles.h"

#include <algorithm>

using namespace pipec;
using namespace pipec::runtime;
using namespace pipec::runtime::c;

namespace {

const PipelineInfo *fromHandle(const PipecPipeline *pipeline) {
  return reinterpret_cast<const PipelineInfo *>(pipeline);
}

const Structure *fromHandle(const PipecStructure *structure) {
  return reinterpret_cast<const Structure *>(structure);
}

const PipecStructure *toHandle(const Structure *structure) {
  return reinterpret_cast<const PipecStructure *>(structure);
}

/// A member of what a handle stands for, or null for a null handle.
template <typename Handle, typename Owner, typename Member>
const Member *partOf(const Handle *handle, Member Owner::*member) {
  return handle ? &(fromHandle(handle)->*member) : nullptr;
}

template <typename Owner>
const char *textOf(const Owner *owner, std::string Owner::*member) {
  return owner ? (owner->*member).c_str() : nullptr;
}

const std::vector<PipelineInfo> *pipelinesOf(const PipecProgram *program) {
  return program ? &program->program->pipelines() : nullptr;
}

const ParameterInfo *parameterAt(const PipecPipeline *pipeline, int64_t index) {
  return itemAt(partOf(pipeline, &PipelineInfo::parameters), index);
}

const FieldInfo *fieldInfoAt(const PipecPipeline *pipeline, int64_t index) {
  return itemAt(partOf(pipeline, &PipelineInfo::fields), index);
}

} // namespace

const char *pipecVersion() { return PIPEC_RELEASE; }

PipecStatus pipecProgramLoad(const char *path, PipecProgram **program, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    PipecProgram *&result = check.result(program, "program");
    result = new PipecProgram{Program::load(check.given(path, "path"))};
  });
}

PipecStatus pipecProgramLinked(const PipecArtifact *artifact, const char *name,
                               PipecProgram **program, PipecError **error) {
  return guarded(__func__, error, [&](Checks check) {
    PipecProgram *&result = check.result(program, "program");
    result = new PipecProgram{
        std::make_shared<Program>(*check.given(artifact, "artifact"), name ? name : "(linked)")};
  });
}

void pipecProgramFree(PipecProgram *program) { delete program; }

int64_t pipecProgramPipelineCount(const PipecProgram *program) {
  return countOf(pipelinesOf(program));
}

const PipecPipeline *pipecProgramPipeline(const PipecProgram *program, int64_t index) {
  return c::toHandle(itemAt(pipelinesOf(program), index));
}

const char *pipecPipelineName(const PipecPipeline *pipeline) {
  return textOf(fromHandle(pipeline), &PipelineInfo::name);
}

int32_t pipecPipelineIsBatched(const PipecPipeline *pipeline) {
  return pipeline ? fromHandle(pipeline)->batched : -1;
}

int64_t pipecPipelineParamCount(const PipecPipeline *pipeline) {
  return countOf(partOf(pipeline, &PipelineInfo::parameters));
}

const char *pipecPipelineParamName(const PipecPipeline *pipeline, int64_t index) {
  return textOf(parameterAt(pipeline, index), &ParameterInfo::name);
}

const char *pipecPipelineParamType(const PipecPipeline *pipeline, int64_t index) {
  return textOf(parameterAt(pipeline, index), &ParameterInfo::type);
}

const char *pipecPipelineParamDefault(const PipecPipeline *pipeline, int64_t index) {
  const ParameterInfo *parameter = parameterAt(pipeline, index);
  return parameter && parameter->defaultValue ? parameter->defaultValue->c_str() : nullptr;
}

int64_t pipecPipelineFieldCount(const PipecPipeline *pipeline) {
  return countOf(partOf(pipeline, &PipelineInfo::fields));
}

const char *pipecPipelineFieldName(const PipecPipeline *pipeline, int64_t index) {
  return textOf(fieldInfoAt(pipeline, index), &FieldInfo::name);
}

const char *pipecPipelineFieldType(const PipecPipeline *pipeline, int64_t index) {
  return textOf(fieldInfoAt(pipeline, index), &FieldInfo::type);
}

int64_t pipecPipelineFindField(const PipecPipeline *pipeline, const char *name) {
  if (!pipeline || !name)
    return -1;
  const std::vector<FieldInfo> &fields = fromHandle(pipeline)->fields;
  auto found = std::ranges::find(fields, std::string_view(name), &FieldInfo::name);
  return found == fields.end() ? -1 : found - fields.begin();
}

const PipecStructure *pipecPipelineStructure(const PipecPipeline *pipeline) {
  return toHandle(partOf(pipeline, &PipelineInfo::structure));
}

PipecStructureKind pipecStructureKind(const PipecStructure *structure) {
  if (!structure)
    return PIPEC_STRUCTURE_NONE;
  switch (fromHandle(structure)->kind) {
  case Structure::Kind::Field:
    return PIPEC_STRUCTURE_FIELD;
  case Structure::Kind::Tuple:
    return PIPEC_STRUCTURE_TUPLE;
  case Structure::Kind::Record:
    return PIPEC_STRUCTURE_RECORD;
  }
  __builtin_unreachable();
}

int64_t pipecStructureField(const PipecStructure *structure) {
  if (pipecStructureKind(structure) != PIPEC_STRUCTURE_FIELD)
    return -1;
  return static_cast<int64_t>(fromHandle(structure)->field);
}

int64_t pipecStructureMemberCount(const PipecStructure *structure) {
  return countOf(partOf(structure, &Structure::members));
}

const PipecStructure *pipecStructureMember(const PipecStructure *structure, int64_t index) {
  return toHandle(itemAt(partOf(structure, &Structure::members), index));
}

const char *pipecStructureMemberName(const PipecStructure *structure, int64_t index) {
  const std::string *name = itemAt(partOf(structure, &Structure::names), index);
  return name ? name->c_str() : nullptr;
}
