// A compiled program, and what it says about its pipelines.

#ifndef PIPEC_RUNTIME_ARTIFACT_H
#define PIPEC_RUNTIME_ARTIFACT_H

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct PipecArtifact;

namespace pipec {

namespace runtime {
class Program;
}

/// How the flat fields of an output nest.
struct Structure {
  enum class Kind { Field, Tuple, Record };

  Kind kind = Kind::Field;
  size_t field = 0;               ///< Of a Field: its index in the Batch.
  std::vector<Structure> members; ///< Of a Tuple or a Record.
  std::vector<std::string> names; ///< Of a Record: one for each member.
};

struct ParameterInfo {
  std::string name;
  std::string type;                        ///< As the language spells it.
  std::optional<std::string> defaultValue; ///< As JSON.
};

struct FieldInfo {
  std::string name; ///< Its path in the structure, such as "image", "0" or "meta.id"; else empty.
  std::string type; ///< As the language spells it.
  /// Whether its numbers are sure to belong to one output alone, so that they may be written to.
  bool isExclusive = false;
};

struct PipelineInfo {
  std::string name;
  std::vector<ParameterInfo> parameters;
  std::vector<FieldInfo> fields;
  Structure structure;
  bool batched = false; ///< Whether the first extent of an output counts samples.
};

/// A shared object written by `pipec build`. Copies share it, and it stays loaded while a Loader
/// or a Batch needs it.
class Artifact {
public:
  /// Throws Error if the file is missing, cut or foreign, or does not suit this runtime or CPU.
  static Artifact load(const std::string &path);
  /// The same for one that is linked into the program. Messages call it `name`.
  static Artifact linked(const PipecArtifact &artifact, const std::string &name = "(linked)");

  explicit Artifact(std::shared_ptr<const runtime::Program> program);

  const std::vector<PipelineInfo> &pipelines() const;
  /// The JSON that docs/artifact.md defines.
  std::string_view plan() const;

private:
  friend class Loader;

  std::shared_ptr<const runtime::Program> program;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_ARTIFACT_H
