// The built-in sources, operators and functions, and their view of a call.

#ifndef PIPEC_FRONTEND_BUILTINS_BUILTIN_H
#define PIPEC_FRONTEND_BUILTINS_BUILTIN_H

#include "Semantics/Conversions.h"
#include "Semantics/Tensors.h"

namespace pipec::frontend {

class Call;
class Evaluator;
struct Argument;

/// A row of a table.
struct Builtin {
  StringRef name;
  /// A parameter list in the language. The default `?` marks an argument that may be left out.
  StringRef signature;
  Object (*build)(Emitter &e, const Call &call) = nullptr;
};

/// The signature of a built-in that takes any number of arguments.
constexpr StringRef kVariadic = "(...)";

ArrayRef<Builtin> getSources();
ArrayRef<Builtin> getTransformMethods();
ArrayRef<Builtin> getGroupingMethods();
ArrayRef<Builtin> getOrderMethods();
ArrayRef<Builtin> getCombiningMethods();
ArrayRef<Builtin> getCombiningFunctions();
ArrayRef<Builtin> getReductions();
ArrayRef<Builtin> getMathFunctions();
ArrayRef<Builtin> getShapeFunctions();
ArrayRef<Builtin> getRandomFunctions();
ArrayRef<Builtin> getImageFunctions();
ArrayRef<Builtin> getTextFunctions();
ArrayRef<Builtin> getCheckFunctions();

const Builtin *findBuiltin(StringRef name, bool isMethod);
SmallVector<StringRef> getBuiltinNames(bool isMethod);

/// The arguments by their parameters' names. An error in one points at that argument.
class Call {
public:
  Call(Evaluator &evaluator, StringRef name, ArrayRef<Argument> arguments);

  StringRef getName() const { return name; }
  ArrayRef<Argument> getArguments() const { return arguments; }
  const Object &operator[](StringRef parameter) const;
  bool has(StringRef parameter) const { return !(*this)[parameter].is(Object::Kind::Unknown); }

  /// Fails with "'size' of 'resize' must be <wanted>, but is <actual>".
  [[noreturn]] void reject(StringRef parameter, StringRef wanted, StringRef actual = {}) const;

  /// The result of `conversion(emitter, argument, what, extra...)`.
  template <typename Conversion, typename... Extra>
  auto convert(StringRef parameter, Conversion conversion, Extra... extra) const {
    llvm::SaveAndRestore at(e.position, getPosition(parameter));
    return conversion(e, (*this)[parameter], phrase("'", parameter, "' of '", name, "'"), extra...);
  }

  Term getI64(StringRef parameter) const { return convert(parameter, toI64); }
  Term getIndex(StringRef parameter) const { return convert(parameter, toIndex); }
  Type getType(StringRef parameter) const { return convert(parameter, toType); }
  Object getAs(StringRef parameter, Type type) const;
  /// A scalar or a tensor.
  Object getArray(StringRef parameter) const;
  Object getTensor(StringRef parameter) const;
  /// Scalars or tensors with one scalar type.
  SmallVector<Object> getUnified(ArrayRef<StringRef> parameters) const;
  SmallVector<Object> getList(StringRef parameter, std::optional<size_t> count = {}) const;
  Terms getIndices(StringRef parameter, std::optional<size_t> count = {}) const;
  /// A list of extents, or one extent. They are not checked.
  Terms getShape(StringRef parameter) const;
  int64_t getConstant(StringRef parameter) const;
  /// Counts an axis from the front. It is, or is in, the argument `axis`.
  size_t resolveAxis(int64_t axis, size_t rank) const;
  bool getFlag(StringRef parameter) const;
  StringRef getChoice(StringRef parameter, ArrayRef<StringRef> choices) const;

  /// Calls the function that was passed.
  Object invoke(StringRef parameter, ArrayRef<Object> values) const;
  Object invokeOnElement(StringRef parameter, const Object &element) const;

private:
  const Argument &find(StringRef parameter) const;
  Position getPosition(StringRef parameter) const;
  const Object &getFunction(StringRef parameter) const;

  Evaluator &evaluator;
  Emitter &e;
  StringRef name;
  ArrayRef<Argument> arguments;
};

/// How many integers lead from `start` toward `stop`, as an unsigned i64. `step` is not 0.
Term countSteps(Term start, Term stop, Term step);

/// The lesser and the greater of two scalars of this type. NaN is passed on.
Term lesser(Term a, Term b, Type type);
Term greater(Term a, Term b, Type type);

/// 64 random bits: the low half of a draw.
Term drawBits(Emitter &e, Value key, Term counter);
/// An i64 below `count`, which counts as unsigned.
Term drawBelow(Emitter &e, Value key, Term counter, Term count);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_BUILTINS_BUILTIN_H
