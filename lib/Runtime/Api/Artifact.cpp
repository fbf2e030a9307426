// The public face of a Program.

#include "pipec/Runtime/Artifact.h"

#include "Api/Program.h"

namespace pipec {

Artifact Artifact::load(const std::string &path) { return Artifact(runtime::Program::load(path)); }

Artifact Artifact::linked(const PipecArtifact &artifact, const std::string &name) {
  return Artifact(std::make_shared<runtime::Program>(artifact, name));
}

Artifact::Artifact(std::shared_ptr<const runtime::Program> program) : program(std::move(program)) {}

const std::vector<PipelineInfo> &Artifact::pipelines() const { return program->pipelines(); }

std::string_view Artifact::plan() const { return program->planText(); }

} // namespace pipec
