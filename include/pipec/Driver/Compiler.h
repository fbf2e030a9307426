// The compiler as a library. This header needs neither MLIR nor LLVM.

#ifndef PIPEC_DRIVER_COMPILER_H
#define PIPEC_DRIVER_COMPILER_H

#include "pipec/Driver/Explanation.h"
#include "pipec/Support/PassOptions.h"
#include "pipec/Target/CpuLevel.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pipec {

struct CompileOptions : PassOptions {
  CpuLevel cpu = CpuLevel::Native;
  /// Whether the kernels for the host have the checks of AddressSanitizer.
  bool sanitizeAddresses = false;
};

/// A form of the program on its way to an artifact.
enum class CompileStage { Pipe, Optimized, Plan, Llvm, DeviceLlvm, Ptx };

struct PipelineSignature {
  std::string name;
  std::string parameters;  ///< As in `root: string, batch_size: i64 = 64`.
  std::string elementType; ///< As in `{image: f32[?, 3, 224, 224], label: i64[?]}`.
};

/// One program being compiled. Errors and warnings go to stderr, and a step that fails returns
/// nothing or false. At most one of `check`, `emit`, `explain` and the builds may be called.
class Compilation {
public:
  /// Parses and type-checks the file and its imports. Null if the program is faulty.
  static std::unique_ptr<Compilation> open(const std::string &path, const CompileOptions &options);
  /// The same for the standard input, which stands for a file at `name`.
  static std::unique_ptr<Compilation> openStandardInput(const std::string &name,
                                                        const CompileOptions &options);
  ~Compilation();

  /// The path of each file that the program imports, directly or not.
  std::vector<std::string> imports() const;

  std::vector<PipelineSignature> pipelines() const;

  /// Drops all other pipelines. `name` is one of `pipelines()`.
  void select(const std::string &name);

  /// Runs the optimisations, and with them their warnings, unless they have run.
  [[nodiscard]] bool optimize();

  /// Runs every pass that can find fault with a program, and generates no code.
  [[nodiscard]] bool check();

  /// A hash of all that decides the artifact: the program, the options, the compiler and the CPU.
  std::string fingerprint() const;

  std::optional<std::string> emit(CompileStage stage);

  /// One for each pipeline. The parameters decide only the sizes in them. It must come before
  /// `optimize`.
  std::optional<std::vector<Explanation>> explain(const ParameterTexts &parameters);

  /// The bytes of the artifact.
  std::optional<std::string> build();
  /// The bytes of an object file that defines the artifact as `symbol`, and no other name.
  std::optional<std::string> buildObject(const std::string &symbol);

private:
  struct State;
  explicit Compilation(std::unique_ptr<State> state);

  std::unique_ptr<State> state;
};

} // namespace pipec

#endif // PIPEC_DRIVER_COMPILER_H
