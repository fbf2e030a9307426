// What the sources that read files share.

#ifndef PIPEC_FRONTEND_BUILTINS_READERS_H
#define PIPEC_FRONTEND_BUILTINS_READERS_H

#include "Builtins/Stages.h"

namespace pipec::frontend {

ArrayRef<Builtin> getReaders();
ArrayRef<Builtin> getTableReaders();

/// The argument `path`: one string, or a tensor of them.
Value getPaths(Emitter &e, const Call &call);

/// Builds a reader of the files at `path`, whose elements have this type.
template <typename Op>
Object reader(Emitter &e, const Call &call, Type element,
              ArrayRef<mlir::NamedAttribute> options = {}, mlir::ValueRange values = {}) {
  return stage<Op>(e, call, DatasetType::get(element), getPaths(e, call), values,
                   e.builder.getDictionaryAttr(options));
}

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_READERS_H
