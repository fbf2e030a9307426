// An artifact together with the text of its plan.

#ifndef PIPEC_PYTHON_PLANNED_ARTIFACT_H
#define PIPEC_PYTHON_PLANNED_ARTIFACT_H

#include "pipec/Runtime/Artifact.h"

namespace pipec::python {

struct PlannedArtifact {
  /// Throws Error.
  explicit PlannedArtifact(const std::string &path);

  Artifact artifact;
  std::string plan; ///< JSON.
};

} // namespace pipec::python

#endif // PIPEC_PYTHON_PLANNED_ARTIFACT_H
