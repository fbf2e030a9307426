// A loaded artifact: its code and its plans.

#ifndef PIPEC_RUNTIME_API_PROGRAM_H
#define PIPEC_RUNTIME_API_PROGRAM_H

#include "Core/Plan.h"

namespace pipec::runtime {

class Program {
public:
  /// Opens a shared object, unless that file is open already. Throws Error.
  static std::shared_ptr<const Program> load(const std::string &path);

  /// Checks an artifact that is in memory already. Messages call it `name`, and `library` keeps
  /// its kernels loaded. Throws Error.
  Program(const PipecArtifact &artifact, const std::string &name,
          std::shared_ptr<void> library = nullptr);

  const std::vector<PipelineInfo> &pipelines() const { return infos; }
  std::string_view planText() const { return text; }

  /// An empty name means the only pipeline. Throws Error.
  const PipelinePlan &plan(const std::string &name) const;

private:
  std::shared_ptr<void> library;
  std::string_view text;
  std::vector<PipelinePlan> plans;
  std::vector<PipelineInfo> infos;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_API_PROGRAM_H
