// Schemas: records of types with optional defaults, as in {age: f32 = 0.0, ids: i64[?]}.

#ifndef PIPEC_FRONTEND_BUILTINS_SCHEMAS_H
#define PIPEC_FRONTEND_BUILTINS_SCHEMAS_H

#include "Builtins/Builtin.h"

namespace pipec::frontend {

/// What a format can hold.
enum class SchemaForm {
  Scalars, ///< Like the columns of a table.
  Lists,   ///< Also tensors that one flat list fills: at most one extent is `?`.
  Nested,  ///< Any tensor, and records inside records.
};

struct Schema {
  /// The record that parsing gives.
  Type type;
  /// The entry "schema" of an op's `options`, with one item for each field of `type`.
  /// docs/artifact.md describes it, and the runtime's RecordSchema reads it.
  mlir::NamedAttribute option;
};

/// Reads the argument `schema`.
Schema getSchema(Emitter &e, const Call &call, SchemaForm form);

/// Fails unless `fallback` can be the default of the field `name` of this type.
void checkDefault(Emitter &e, const Object &fallback, Type type, StringRef name);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_SCHEMAS_H
