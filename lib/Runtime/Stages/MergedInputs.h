// Gives the inputs of `concatenate` or `mix` one schema.

#ifndef PIPEC_RUNTIME_STAGES_MERGED_INPUTS_H
#define PIPEC_RUNTIME_STAGES_MERGED_INPUTS_H

#include "Stages/Stages.h"

#include <map>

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
  /// Refers to the elements of several sources, whose references it numbers one after another.
  class References final : public Source {
  public:
    /// Throws Error.
    void add(const Source &source);
    int64_t firstOf(size_t source) const { return starts[source]; }

    std::string describe(int64_t reference) const override;
    void read(const int64_t *references, int64_t begin, int64_t end,
              const ReadTarget &target) const override;
    int64_t referenceCount() const override { return starts.back(); }
    int64_t readGrain() const override;

  private:
    size_t sourceOf(int64_t reference) const;

    std::vector<const Source *> sources;
    std::vector<int64_t> starts = {0};
  };

  ChunkPtr renumberReferences(size_t input, const ChunkPtr &chunk);

  Context &context;
  const std::vector<StagePtr> inputs;
  /// By the number of the field.
  std::map<size_t, References> references;
  Schema merged;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_STAGES_MERGED_INPUTS_H
