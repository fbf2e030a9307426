// Datasets that follow one another: the rounds of `repeat`, or the inputs of `concatenate`.

#ifndef PIPEC_RUNTIME_STAGES_SEQUENCE_H
#define PIPEC_RUNTIME_STAGES_SEQUENCE_H

#include "Stages/Stages.h"

namespace pipec::runtime {

class Parts {
public:
  struct Place {
    int64_t part = 0;
    int64_t position = 0;
  };

  virtual ~Parts() = default;

  /// The request has the pass of the whole, and positions within the part.
  virtual ChunkPtr pull(int64_t part, const Request &request) = 0;
  virtual void collect(const Pass &pass, Place place, Hints &hints) const = 0;
  virtual int64_t grain() const = 0;
  virtual std::optional<int64_t> length(int64_t part) const = 0;

  // Only where `areMeasured`.
  virtual Place locate(int64_t position) const = 0;
  /// Answers a request for `rows` rows of the whole in one go, or else gives null.
  virtual ChunkPtr pullAcross(const Request &request, int64_t rows) { return nullptr; }

  int64_t count = 0;
  /// Whether every part has a length.
  bool areMeasured = false;
  /// Whether a part with no rows is the last.
  bool endWhenEmpty = false;
  /// Of the whole.
  Schema schema;
  Traits traits;
};

StagePtr makeSequence(Scope &scope, const StagePlan &plan, std::unique_ptr<Parts> parts);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_SEQUENCE_H
