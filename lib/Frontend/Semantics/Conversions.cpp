// Implicit conversions and explicit casts.

#include "Semantics/Conversions.h"

#include "Semantics/Tensors.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static Type getStructuredType(Emitter &e, const Object &object,
                              function_ref<Type(const Object &)> getMember) {
  SmallVector<Type> types = llvm::map_to_vector(object.getItems(), getMember);
  if (object.is(Kind::Tuple))
    return e.builder.getTupleType(types);
  auto names = llvm::map_to_vector(object.getNames(),
                                   [&](StringRef name) { return e.builder.getStringAttr(name); });
  return RecordType::get(e.builder.getContext(), names, types);
}

Type toType(Emitter &e, const Object &object, StringRef what) {
  if (object.is(Kind::Type))
    return object.getType();
  if (!object.is(Kind::Tuple) && !object.is(Kind::Record))
    e.fail(what, " must be a type, such as i64 or f32[?, 3], but is ", describe(object));
  return getStructuredType(e, object, [&](const Object &item) { return toType(e, item, what); });
}

Type getTypeOf(Emitter &e, const Object &data) {
  if (data.is(Kind::Value))
    return data.getType();
  return getStructuredType(e, data, [&](const Object &item) { return getTypeOf(e, item); });
}

Object addPlaceholder(Emitter &e, Block &block, Type type) {
  SmallVector<Value> values;
  for (Type field : DatasetType::get(type).getFieldTypes())
    values.push_back(block.addArgument(field, e.getLocation()));
  ValueRange fields = values;
  return Object::unflatten(type, fields);
}

[[noreturn]] static void failMismatch(Emitter &e, const Object &object, Type type, StringRef what) {
  Type wanted = getElementTypeOrSelf(type);
  bool needsCast = (object.is(Kind::Value) || object.is(Kind::Float)) && isNumber(wanted) &&
                   (object.is(Kind::Float)
                        ? isInteger(type)
                        : object.getScalarType() != wanted && !isString(object.getScalarType()));
  e.fail(what, " must be ", pipec::spell(type), ", but is ", describe(object),
         needsCast ? phrase("; cast it with ", pipec::spell(wanted), "(...)") : "");
}

static Value createLiteral(Emitter &e, const Object &literal, Type type, StringRef what) {
  if (literal.is(Kind::Text) && isString(type))
    return e.create<StringOp>(literal.getText());
  if (literal.is(Kind::Boolean) && isBool(type))
    return e.constant(type, literal.getInteger());
  if (literal.is(Kind::Integer) && isInteger(type)) {
    auto [least, greatest] = getRange(type);
    if (literal.getInteger() < least || literal.getInteger() > greatest)
      e.fail(literal.getInteger(), " is out of range for ", pipec::spell(type), ", which holds ",
             least, " to ", greatest);
    return e.constant(type, literal.getInteger());
  }
  if (!literal.isNumberLiteral() || !isFloat(type))
    failMismatch(e, literal, type, what);
  auto number = e.builder.getFloatAttr(type, literal.getFloat());
  if (number.getValue().isInfinity() && std::isfinite(literal.getFloat()))
    e.fail(llvm::format("%g", literal.getFloat()), " is out of range for ", pipec::spell(type));
  return e.create<arith::ConstantOp>(number);
}

/// Makes a tensor of a list, whose items `convert` gives the scalar type.
static Object stackList(Emitter &e, const Object &list, Type scalar,
                        function_ref<Object(const Object &)> convert) {
  if (list.getItems().empty())
    return {e.create<tensor::EmptyOp>(ArrayRef<int64_t>{0}, getSignless(scalar)), scalar};
  return stackRows(e, list.mapItems(convert).getItems());
}

Object coerceScalars(Emitter &e, const Object &object, Type scalar, StringRef what) {
  if (object.is(Kind::List))
    return stackList(e, object, scalar,
                     [&](const Object &item) { return coerceScalars(e, item, scalar, what); });
  if (!object.is(Kind::Value))
    return {createLiteral(e, object, scalar, what), scalar};
  if (object.getScalarType() != scalar)
    failMismatch(e, object, Object(object.getValue(), scalar).getType(), what);
  return object;
}

Type getCommonScalarType(Emitter &e, ArrayRef<Object> objects) {
  Type typed;
  bool hasFloat = false;
  auto isUnfit = [&](const Object &part) {
    hasFloat |= part.is(Kind::Float);
    if (!typed && part.is(Kind::Value))
      typed = part.getScalarType();
    else if (!typed && (part.is(Kind::Boolean) || part.is(Kind::Text)))
      typed = e.getType(part.is(Kind::Text) ? "string" : "bool");
    return part.getKind() > Kind::Value && !part.is(Kind::List);
  };
  if (llvm::any_of(objects, [&](const Object &object) { return object.contains(isUnfit); }))
    return {};
  return typed ? typed : e.getType(hasFloat ? "f32" : "i64");
}

bool canHaveScalars(Emitter &e, const Object &object, Type scalar) {
  Type own = getCommonScalarType(e, object);
  if (own == scalar || (object.is(Kind::List) && object.getItems().empty()))
    return true;
  return object.isStatic() && (isInteger(own) ? isNumber(scalar) : isFloat(own) && isFloat(scalar));
}

SmallVector<Object> unify(Emitter &e, ArrayRef<Object> objects, StringRef what) {
  Type scalar = getCommonScalarType(e, objects);
  for (const Object &object : objects)
    if (!scalar && !getCommonScalarType(e, object))
      e.fail(what, " must be a scalar, a tensor or a list of those, but is ", describe(object));
  return llvm::map_to_vector(
      objects, [&](const Object &object) { return coerceScalars(e, object, scalar, what); });
}

Object materialize(Emitter &e, const Object &object, StringRef what) {
  if (object.is(Kind::Tuple) || object.is(Kind::Record))
    return object.mapItems([&](const Object &item) { return materialize(e, item, what); });
  if (!object.is(Kind::List) && !object.isData())
    e.fail(what, " must be data, but is ", describe(object));
  return unify(e, object, object.is(Kind::List) ? phrase("each item in ", what) : what).front();
}

static Object coerceTensor(Emitter &e, const Object &object, RankedTensorType type,
                           StringRef what) {
  Object tensor = object;
  if (object.is(Kind::List))
    tensor = coerceScalars(e, object, type.getElementType(), phrase("each item in ", what));
  if (!tensor.isTensor() || tensor.getScalarType() != type.getElementType() ||
      failed(verifyCompatibleShape(tensor.getShape(), type.getShape())))
    failMismatch(e, tensor, type, what);

  Terms extents = getExtents(e, tensor);
  Term matches = e.constant(e.builder.getI1Type(), 1);
  for (auto [extent, wanted] : llvm::zip(extents, type.getShape()))
    if (ShapedType::isStatic(wanted))
      matches = matches & extent.equals(wanted);
  std::string message = phrase(what, " must be ", pipec::spell(type), ", but has the shape ",
                               getShapeFormat(extents.size()));
  return castShape(e, guard(e, tensor, matches, message, extents), type.getShape());
}

Object coerce(Emitter &e, const Object &object, Type type, StringRef what) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return coerceTensor(e, object, tensor, what);
  if (!isa<TupleType, RecordType>(type)) {
    if (object.is(Kind::List) || object.isTensor())
      failMismatch(e, object, type, what);
    return coerceScalars(e, object, type, what);
  }

  auto record = dyn_cast<RecordType>(type);
  ArrayRef<Type> members = getMemberTypes(type);
  if (!object.is(record ? Kind::Record : Kind::Tuple) || object.getItems().size() != members.size())
    failMismatch(e, object, type, what);
  std::vector<Object> items;
  std::vector<std::string> names;
  for (auto [index, member] : llvm::enumerate(members)) {
    size_t source = index;
    std::string label = std::to_string(index);
    if (record) {
      // Fields are matched by name, in any order.
      const std::string &name = names.emplace_back(record.getNames()[index].str());
      if (object.getNames()[index] != name)
        source = llvm::find(object.getNames(), name) - object.getNames().begin();
      if (source == members.size())
        failMismatch(e, object, type, what);
      // Braces would read as a slot in the message of a check.
      label = StringRef(name).contains("{}") ? label : phrase("'", name, "'");
    }
    items.push_back(
        coerce(e, object.getItems()[source], member, phrase("field ", label, " of ", what)));
  }
  return Object::ofMembers(object.getKind(), std::move(items), std::move(names));
}

/// The shape that a scalar, a tensor or a list would have as a tensor.
static SmallVector<int64_t> predictShape(const Object &object) {
  if (!object.is(Kind::List))
    return SmallVector<int64_t>(object.getShape());
  SmallVector<int64_t> shape{static_cast<int64_t>(object.getItems().size())};
  if (!object.getItems().empty())
    shape.append(predictShape(object.getItems().front()));
  return shape;
}

Type joinTypes(Emitter &e, const Object &a, const Object &b) {
  if (Type scalar = getCommonScalarType(e, {a, b})) {
    SmallVector<int64_t> shape = predictShape(a);
    SmallVector<int64_t> other = predictShape(b);
    if (shape.size() != other.size() || !canHaveScalars(e, a, scalar) ||
        !canHaveScalars(e, b, scalar))
      return {};
    for (auto [extent, otherExtent] : llvm::zip(shape, other))
      extent = extent == otherExtent ? extent : ShapedType::kDynamic;
    return shape.empty() ? scalar : RankedTensorType::get(shape, scalar);
  }
  if (!(a.is(Kind::Tuple) || a.is(Kind::Record)) || a.getKind() != b.getKind() ||
      a.getItems().size() != b.getItems().size())
    return {};
  SmallVector<Type> members;
  SmallVector<StringAttr> names;
  for (auto [index, item] : llvm::enumerate(a.getItems())) {
    size_t match = index;
    if (a.is(Kind::Record)) {
      names.push_back(e.builder.getStringAttr(a.getNames()[index]));
      match = llvm::find(b.getNames(), a.getNames()[index]) - b.getNames().begin();
    }
    if (match == b.getItems().size() ||
        !members.emplace_back(joinTypes(e, item, b.getItems()[match])))
      return {};
  }
  if (a.is(Kind::Record))
    return RecordType::get(e.builder.getContext(), names, members);
  return e.builder.getTupleType(members);
}

static Term castInteger(Emitter &e, Term number, Type from, Type to) {
  unsigned width = from.getIntOrFloatBitWidth();
  if (width == to.getIntOrFloatBitWidth())
    return number;
  if (width > to.getIntOrFloatBitWidth())
    return e.fold<arith::TruncIOp>(getSignless(to), Value(number));
  return isSigned(from) ? e.fold<arith::ExtSIOp>(getSignless(to), Value(number))
                        : e.fold<arith::ExtUIOp>(getSignless(to), Value(number));
}

/// Narrows an f64 to f32, rounding to odd, so that a second rounding to 16 bits is as good as one.
static Term narrowToOdd(Emitter &e, Term wide) {
  Term nearest = e.fold<arith::TruncFOp>(e.builder.getF32Type(), Value(wide));
  Term exact = e.fold<math::AbsFOp>(Value(wide));
  Term rounded = e.fold<math::AbsFOp>(Value(e.fold<arith::ExtFOp>(wide.getType(), Value(nearest))));
  Term bits = e.fold<arith::BitcastOp>(e.builder.getI32Type(), Value(nearest));
  bits = (rounded > exact).select(bits - 1, bits);
  return e.fold<arith::BitcastOp>(nearest.getType(),
                                  Value(rounded.differs(exact).select(bits | 1, bits)));
}

static Term castFloat(Emitter &e, Term number, Type to) {
  // No common CPU narrows f64 to 16 bits, and an artifact links no library that does.
  if (number.getType().isF64() && to.getIntOrFloatBitWidth() == 16 && !e.isDifferentiated)
    number = narrowToOdd(e, number);
  if (number.getType() == to)
    return number;
  if (number.getType().getIntOrFloatBitWidth() == 16)
    number = e.fold<arith::ExtFOp>(to.isF64() ? to : e.builder.getF32Type(), Value(number));
  if (number.getType() == to)
    return number;
  return to.isF64() ? e.fold<arith::ExtFOp>(to, Value(number))
                    : e.fold<arith::TruncFOp>(to, Value(number));
}

/// Truncates toward zero and saturates. NaN gives 0.
static Term saturate(Emitter &e, Term number, Type to) {
  if (!number.getType().isF64())
    number = castFloat(e, number, e.builder.getF32Type());
  auto [least, greatest] = getRange(to);
  APFloat top(mlir::cast<FloatType>(number.getType()).getFloatSemantics());
  bool isExact =
      top.convertFromAPInt(APInt(64, greatest), true, APFloat::rmTowardZero) == APFloat::opOK;
  Term high = e.floatConstant(number.getType(), top.convertToDouble());

  Term clamped = isSigned(to) ? number.equals(number).select(number, 0) : number;
  clamped = (clamped > least).select(clamped, least);
  clamped = (clamped < high).select(clamped, high);
  Type wide = e.builder.getIntegerType(greatest > std::numeric_limits<int32_t>::max() ? 64 : 32);
  Term result = castInteger(e, e.fold<arith::FPToSIOp>(wide, Value(clamped)), wide, to);
  return isExact ? result : (number > high).select(result.like(greatest), result);
}

static Term castScalar(Emitter &e, Term number, Type from, Type to) {
  if (isBool(to))
    return number.differs(0);
  if (isFloat(from))
    return isFloat(to) ? castFloat(e, number, to) : saturate(e, number, to);
  if (!isFloat(to))
    return castInteger(e, number, from, to);
  // The hardware rounds twice on the way to bf16, and a folded constant must agree with it.
  if (to.isBF16())
    return castFloat(e, castScalar(e, number, from, e.builder.getF32Type()), to);
  return isSigned(from) ? e.fold<arith::SIToFPOp>(to, Value(number))
                        : e.fold<arith::UIToFPOp>(to, Value(number));
}

Object castTo(Emitter &e, const Object &object, Type scalar) {
  if (object.is(Kind::List))
    return stackList(e, object, scalar,
                     [&](const Object &item) { return castTo(e, item, scalar); });
  Type from = getCommonScalarType(e, object);
  if (!from || isString(from) != isString(scalar))
    e.fail("cannot cast ", describe(object), " to ", pipec::spell(scalar));
  if (object.is(Kind::Integer) && isNumber(scalar))
    from = scalar;
  else if (object.is(Kind::Float))
    from = isFloat(scalar) ? scalar : e.builder.getF64Type();

  Object source = coerceScalars(e, object, from, "the value");
  if (from == scalar)
    return source;
  return elementwise(e, source, [&](ArrayRef<Object> x) {
    return Object(castScalar(e, e.term(x[0]), from, scalar), scalar);
  });
}

Term toI64(Emitter &e, const Object &object, StringRef what) {
  if (!object.is(Kind::Integer) && !(object.is(Kind::Value) && isInteger(object.getType())))
    e.fail(what, " must be an integer, but is ", describe(object));
  return e.term(castTo(e, object, e.builder.getI64Type()));
}

Term toIndex(Emitter &e, const Object &object, StringRef what) {
  return e.toIndex(toI64(e, object, what));
}

std::optional<int64_t> getConstantInteger(const Object &object) {
  if (object.is(Kind::Integer))
    return object.getInteger();
  APInt bits;
  if (!object.is(Kind::Value) || !isInteger(object.getType()) ||
      !matchPattern(object.getValue(), m_ConstantInt(&bits)))
    return std::nullopt;
  return isSigned(object.getType()) ? bits.getSExtValue()
                                    : static_cast<int64_t>(bits.getZExtValue());
}

std::optional<bool> getConstantBoolean(const Object &object) {
  if (object.is(Kind::Boolean))
    return object.getInteger() != 0;
  APInt bits;
  if (object.is(Kind::Value) && isBool(object.getType()) &&
      matchPattern(object.getValue(), m_ConstantInt(&bits)))
    return bits.isOne();
  return std::nullopt;
}

std::optional<StringRef> getConstantText(const Object &object) {
  if (object.is(Kind::Text))
    return object.getText();
  if (auto constant =
          object.is(Kind::Value) ? object.getValue().getDefiningOp<StringOp>() : nullptr)
    return constant.getValue();
  return std::nullopt;
}

SmallVector<Object> getRows(Emitter &e, const Object &object, StringRef what,
                            std::optional<size_t> count) {
  std::string wanted = count ? "a list of " + countOf(*count, "item") : "a list";
  if (object.is(Kind::List) || object.is(Kind::Tuple)) {
    if (count && *count != object.getItems().size())
      e.fail(what, " must have ", countOf(*count, "item"), ", but has ", object.getItems().size());
    return SmallVector<Object>(object.getItems());
  }
  if (!object.isTensor())
    e.fail(what, " must be ", wanted, ", but is ", describe(object));

  SmallVector<int64_t> shape(object.getShape());
  if (count)
    shape.front() = static_cast<int64_t>(*count);
  if (shape.front() < 0 || shape.front() > kMaxMembers)
    e.fail(what, " must have a constant length of at most ", kMaxMembers, ", but is ",
           describe(object));
  Object tensor = coerce(e, object, RankedTensorType::get(shape, object.getScalarType()), what);
  Box box = Box::whole(e, tensor);
  box.sizes.front() = {};
  SmallVector<Object> rows;
  for (int64_t row = 0; row < shape.front(); ++row) {
    box.offsets.front() = e.index(row);
    rows.push_back(extractBox(e, tensor, box));
  }
  return rows;
}

} // namespace pipec::frontend
