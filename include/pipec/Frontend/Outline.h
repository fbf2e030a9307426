// The names that a shell or an editor can complete. This header needs neither MLIR nor LLVM.

#ifndef PIPEC_FRONTEND_OUTLINE_H
#define PIPEC_FRONTEND_OUTLINE_H

#include <string>
#include <vector>

namespace pipec {

struct PipelineOutline {
  std::string name;
  std::vector<std::string> parameters;
};

/// The pipelines of one file, as far as its errors let them be seen.
std::vector<PipelineOutline> outlinePipelines(const std::string &text);

struct Word {
  std::string kind; ///< `keyword`, `type`, `function` or `method`.
  std::string spelling;
};

/// All the words that are built into the language.
std::vector<Word> listWords();

} // namespace pipec

#endif // PIPEC_FRONTEND_OUTLINE_H
