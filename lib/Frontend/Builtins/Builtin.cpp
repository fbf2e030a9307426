// Finds built-ins, and converts their arguments.

#include "Builtins/Builtin.h"

#include "Builtins/Readers.h"
#include "Semantics/Evaluator.h"

#include "llvm/ADT/StringExtras.h"

namespace pipec::frontend {

using Kind = Object::Kind;

static SmallVector<ArrayRef<Builtin>> getTables(bool isMethod) {
  if (isMethod)
    return {getTransformMethods(), getGroupingMethods(), getOrderMethods(), getCombiningMethods()};
  return {getSources(),       getReaders(),        getCombiningFunctions(), getReductions(),
          getMathFunctions(), getShapeFunctions(), getRandomFunctions(),    getImageFunctions(),
          getTextFunctions(), getCheckFunctions(), getTableReaders()};
}

const Builtin *findBuiltin(StringRef name, bool isMethod) {
  for (ArrayRef<Builtin> table : getTables(isMethod))
    if (const Builtin *found = std::ranges::find(table, name, &Builtin::name); found != table.end())
      return found;
  return nullptr;
}

SmallVector<StringRef> getBuiltinNames(bool isMethod) {
  SmallVector<StringRef> names;
  for (ArrayRef<Builtin> table : getTables(isMethod))
    for (const Builtin &builtin : table)
      names.push_back(builtin.name);
  return names;
}

Call::Call(Evaluator &evaluator, StringRef name, ArrayRef<Argument> arguments)
    : evaluator(evaluator), e(evaluator.getEmitter()), name(name), arguments(arguments) {}

const Argument &Call::find(StringRef parameter) const {
  const Argument *found = std::ranges::find(arguments, parameter, &Argument::name);
  if (found == arguments.end())
    llvm::reportFatalInternalError("the signature of '" + name + "' lacks '" + parameter + "'");
  return *found;
}

const Object &Call::operator[](StringRef parameter) const { return find(parameter).value; }

Position Call::getPosition(StringRef parameter) const { return find(parameter).position; }

void Call::reject(StringRef parameter, StringRef wanted, StringRef actual) const {
  fail(getPosition(parameter), "'", parameter, "' of '", name, "' must be ", wanted, ", but is ",
       actual.empty() ? describe((*this)[parameter]) : actual.str());
}

Object Call::getAs(StringRef parameter, Type type) const {
  return convert(parameter, [&](Emitter &, const Object &value, StringRef what) {
    return coerce(e, value, type, what);
  });
}

Object Call::getArray(StringRef parameter) const { return convert(parameter, unify).front(); }

Object Call::getTensor(StringRef parameter) const {
  if (!(*this)[parameter].isTensor() && !(*this)[parameter].is(Kind::List))
    reject(parameter, "a tensor");
  return getArray(parameter);
}

SmallVector<Object> Call::getUnified(ArrayRef<StringRef> parameters) const {
  SmallVector<Object> values;
  for (StringRef parameter : parameters)
    if (!getCommonScalarType(e, values.emplace_back((*this)[parameter])))
      reject(parameter, "a scalar or a tensor",
             values.back().is(Kind::List) ? "a list of other things" : "");
  Type scalar = getCommonScalarType(e, values);
  for (auto [parameter, value] : llvm::zip(parameters, values))
    value = convert(parameter, [&](Emitter &, const Object &given, StringRef what) {
      return coerceScalars(e, given, scalar, what);
    });
  return values;
}

SmallVector<Object> Call::getList(StringRef parameter, std::optional<size_t> count) const {
  return convert(parameter, getRows, count);
}

Terms Call::getIndices(StringRef parameter, std::optional<size_t> count) const {
  return convert(parameter, [&](Emitter &, const Object &list, StringRef what) {
    Terms indices;
    for (const Object &item : getRows(e, list, what, count))
      indices.push_back(toIndex(e, item, phrase("each item in ", what)));
    return indices;
  });
}

Terms Call::getShape(StringRef parameter) const {
  const Object &shape = (*this)[parameter];
  return shape.hasMembers() || shape.isTensor() ? getIndices(parameter)
                                                : Terms{getIndex(parameter)};
}

int64_t Call::getConstant(StringRef parameter) const {
  std::optional<int64_t> constant = getConstantInteger((*this)[parameter]);
  if (!constant)
    reject(parameter, "a constant integer");
  return *constant;
}

size_t Call::resolveAxis(int64_t axis, size_t rank) const {
  auto count = static_cast<int64_t>(rank);
  if (count == 0)
    reject("axis", "left out for a scalar");
  if (axis < -count || axis >= count)
    reject("axis", phrase("from ", -count, " to ", count - 1),
           (*this)["axis"].hasMembers() ? phrase("a list with ", axis) : "");
  return axis < 0 ? axis + count : axis;
}

bool Call::getFlag(StringRef parameter) const {
  std::optional<bool> constant = getConstantBoolean((*this)[parameter]);
  if (!constant)
    reject(parameter, "the constant true or false");
  return *constant;
}

StringRef Call::getChoice(StringRef parameter, ArrayRef<StringRef> choices) const {
  std::string wanted = phrase("one of the constants \"", llvm::join(choices, "\", \""), "\"");
  std::optional<StringRef> text = getConstantText((*this)[parameter]);
  if (!text)
    reject(parameter, wanted);
  if (!llvm::is_contained(choices, *text))
    reject(parameter, wanted, phrase('"', *text, '"', suggest(*text, choices)));
  return *text;
}

const Object &Call::getFunction(StringRef parameter) const {
  const Object &function = (*this)[parameter];
  if (!function.is(Kind::Function) && !function.is(Kind::Type))
    reject(parameter, "a function, such as x => x + 1");
  return function;
}

Object Call::invoke(StringRef parameter, ArrayRef<Object> values) const {
  llvm::SaveAndRestore at(e.position, getPosition(parameter));
  return evaluator.call(getFunction(parameter),
                        llvm::map_to_vector(values, [&](const Object &value) {
                          return Argument{{}, value, e.position};
                        }));
}

Object Call::invokeOnElement(StringRef parameter, const Object &element) const {
  llvm::SaveAndRestore at(e.position, getPosition(parameter));
  return evaluator.callOnElement(getFunction(parameter), element);
}

} // namespace pipec::frontend
