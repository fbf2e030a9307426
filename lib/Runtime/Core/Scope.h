// What the stages of one instance of a list of stages share.

#ifndef PIPEC_RUNTIME_CORE_SCOPE_H
#define PIPEC_RUNTIME_CORE_SCOPE_H

#include "Core/Context.h"
#include "Core/Values.h"

namespace pipec::runtime {

/// The pipeline has one scope, and each element that opens a nested plan has another. It must
/// outlive its stages, and they must outlive their jobs: before destroying a nested instance, wait
/// for its chunks. Scopes may be made and opened on several threads at once.
///
/// Inside a nested scope, kernels and shuffles take the parent's rounds and padding from here, and
/// rows carry only their own. The stage that hands rows outward adds the parent's to their marks.
class Scope {
public:
  /// The pipeline's scope, with the parameters bound. Throws Error.
  explicit Scope(Context &context);
  /// For an element of `outer`, with a copy of its table of values. `outer` must outlive it.
  Scope(const Scope &outer, const RowMarks &element);

  bool isNested() const { return nested; }

  /// The identity of a source's row.
  Identity identityOf(int64_t index) const { return {base.low + index, base.high}; }
  /// The key of a shuffle or a mix.
  uint64_t streamKey(const Pass &pass, uint64_t site) const;

  /// Keeps memory that cells point to without owning it: for good in the pipeline's scope, else in
  /// `kept()`, which the payloads of rows that leave the scope must borrow.
  void keep(std::shared_ptr<const void> memory) { keepsakes->add(std::move(memory)); }
  const std::shared_ptr<Keepsakes> &kept() const { return keepsakes; }

  /// A source says what it reads, so that a state saved on other data is refused. `describe` is
  /// called only for a state, and never in a nested scope.
  void noteData(std::function<DataSet()> describe);

  Context &context;
  Values values;
  /// The marks of the element, with the rounds and padding of all enclosing ones.
  const RowMarks parent;

private:
  const bool nested = false;
  const Identity base;
  const std::shared_ptr<Keepsakes> keepsakes;
};

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_CORE_SCOPE_H
