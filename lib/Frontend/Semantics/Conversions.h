// Gives objects their types. In errors, `what` names the object, as in "the condition".

#ifndef PIPEC_FRONTEND_SEMANTICS_CONVERSIONS_H
#define PIPEC_FRONTEND_SEMANTICS_CONVERSIONS_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

/// The type that a type expression stands for.
Type toType(Emitter &e, const Object &object, StringRef what);
/// The type of an object that `materialize` or `coerce` returned.
Type getTypeOf(Emitter &e, const Object &data);
/// A value of this type about which nothing is known, made of new arguments of `block`.
Object addPlaceholder(Emitter &e, mlir::Block &block, Type type);

/// Gives literals their default types, and makes lists tensors.
Object materialize(Emitter &e, const Object &object, StringRef what);
/// The implicit conversions: literals take the type, lists become tensors, extents are checked.
Object coerce(Emitter &e, const Object &object, Type type, StringRef what);
/// A scalar or a tensor of any shape, with scalars of this type.
Object coerceScalars(Emitter &e, const Object &object, Type scalar, StringRef what);
/// Makes scalars or tensors with one scalar type: the first that any has, else the default.
SmallVector<Object> unify(Emitter &e, ArrayRef<Object> objects, StringRef what);
/// The scalar type that `unify` would choose. Null if an object is no scalar, tensor or list.
Type getCommonScalarType(Emitter &e, ArrayRef<Object> objects);
/// Whether a scalar, a tensor or a list has this scalar type, or is literals that can take it.
bool canHaveScalars(Emitter &e, const Object &object, Type scalar);
/// A type to which both convert, with `?` where extents differ. Null if there is none.
Type joinTypes(Emitter &e, const Object &a, const Object &b);

/// An explicit cast, of each scalar.
Object castTo(Emitter &e, const Object &object, Type scalar);

/// An integer of any type, as an i64 or an index.
Term toI64(Emitter &e, const Object &object, StringRef what);
Term toIndex(Emitter &e, const Object &object, StringRef what);

/// The value of a literal, or of a scalar that has folded to a constant.
std::optional<int64_t> getConstantInteger(const Object &object);
std::optional<bool> getConstantBoolean(const Object &object);
std::optional<StringRef> getConstantText(const Object &object);

/// The members of a list or a tuple, or the rows of a tensor whose first extent is static. With
/// `count`, there must be that many, and the extent may be `?`.
SmallVector<Object> getRows(Emitter &e, const Object &object, StringRef what,
                            std::optional<size_t> count = std::nullopt);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_CONVERSIONS_H
