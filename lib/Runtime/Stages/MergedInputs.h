// Gives the inputs of `concatenate` or `mix` one schema.

#ifndef PIPEC_RUNTIME_STAGES_MERGED_INPUTS_H
#define PIPEC_RUNTIME_STAGES_MERGED_INPUTS_H

#include "Stages/Stages.h"

#include <deque>

namespace pipec::runtime {

class MergedInputs {
public:
  /// A field is a reference in all of the inputs or in none.
  MergedInputs(Context &context, std::vector<StagePtr> inputs);
  MergedInputs(const MergedInputs &) = delete;

  size_t size() const { return inputs.size(); }
  const Stage &operator[](size_t input) const { return *inputs[input]; }

  const Schema &schema() const { return merged; }
  /// Whether any of them blocks or defers.
  Traits traits() const;
  int64_t grain() const;

  void prepare(size_t input, const Pass &pass) { inputs[input]->prepare(pass); }
  /// The identities of the rows include the input's number.
  ChunkPtr pull(size_t input, const Request &request);

private:
  /// Refers to the elements of several sources. A handle is that of one of them times their number,
  /// plus its place among them.
  class References final : public Source {
  public:
    std::string describe(int64_t handle) const override;
    void read(const int64_t *handles, int64_t begin, int64_t end,
              const ReadTarget &target) const override;
    int64_t readGrain() const override;

    std::vector<const Source *> sources;
  };

  ChunkPtr renumberReferences(size_t input, const ChunkPtr &chunk);

  Context &context;
  const std::vector<StagePtr> inputs;
  std::deque<References> references;
  Schema merged;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_MERGED_INPUTS_H
