// Ties the identities and keys of a nested dataset to the element that opened it.

#include "Core/Scope.h"

namespace pipec::runtime {

Scope::Scope(Context &context)
    : context(context), values(context.plan, context.options.params), keepsakes(context.lasting) {}

Scope::Scope(const Scope &outer, const RowMarks &element)
    : context(outer.context), values(outer.values),
      parent{.identity = element.identity,
             .rounds = outer.parent.rounds + element.rounds,
             .isPadding = outer.parent.isPadding || element.isPadding},
      nested(true), base(derivedIdentity(Derivation::Nested, element.identity, 0)),
      keepsakes(std::make_shared<Keepsakes>()) {
  if (outer.nested)
    keep(outer.keepsakes);
}

uint64_t Scope::streamKey(const Pass &pass, uint64_t site) const {
  return runtime::streamKey(context.options.seed, pass.epoch, site, pass.rounds + parent.rounds) +
         base.high;
}

void Scope::noteData(std::function<DataSet()> describe) {
  if (!nested)
    context.dataSets.push_back(std::move(describe));
}

} // namespace pipec::runtime
