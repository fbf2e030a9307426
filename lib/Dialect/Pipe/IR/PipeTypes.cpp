// The dialect's types and attributes, and walks over the structure of an element.

#include "pipec/Dialect/Pipe/IR/PipeTypes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace pipec;

#include "pipec/Dialect/Pipe/IR/PipeEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "pipec/Dialect/Pipe/IR/PipeAttributes.cpp.inc"

void PipeDialect::registerTypesAndAttributes() {
  addTypes<DatasetType, KeyType, RecordType, StringType>();
  addAttributes<ParameterAttr>();
}

Type RecordType::parse(AsmParser &parser) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<StringAttr> names;
  SmallVector<Type> types;
  auto parseMember = [&]() -> ParseResult {
    std::string name;
    if (parser.parseKeywordOrString(&name) || parser.parseColonType(types.emplace_back()))
      return failure();
    names.push_back(parser.getBuilder().getStringAttr(name));
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseMember))
    return {};
  return parser.getChecked<RecordType>(start, parser.getContext(), ArrayRef(names),
                                       ArrayRef(types));
}

void RecordType::print(AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(llvm::zip(getNames(), getTypes()), printer, [&](auto member) {
    printer.printKeywordOrString(std::get<0>(member).getValue());
    printer << ": " << std::get<1>(member);
  });
  printer << '>';
}

LogicalResult RecordType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<StringAttr> names, ArrayRef<Type> types) {
  if (names.size() != types.size())
    return emitError() << "a record needs one name for each type";
  DenseSet<StringAttr> seen;
  for (StringAttr name : names)
    if (!seen.insert(name).second)
      return emitError() << "a record has two members named " << name;
  return success();
}

LogicalResult DatasetType::verify(function_ref<InFlightDiagnostic()> emitError, Type element,
                                  std::optional<int64_t> length) {
  for (const Field &field : getFields(element)) {
    auto tensor = dyn_cast<RankedTensorType>(field.type);
    Type scalar = tensor && tensor.getRank() > 0 ? tensor.getElementType() : field.type;
    if (!isa<IntegerType, FloatType, StringType>(scalar))
      return emitError() << "a field is a number, a string or a tensor of those, not "
                         << field.type;
  }
  if (length.value_or(0) < 0)
    return emitError() << "a dataset's length cannot be negative";
  return success();
}

SmallVector<Type> DatasetType::getFieldTypes() const {
  return llvm::map_to_vector(getFields(getElement()),
                             [](const Field &field) { return getSignless(field.type); });
}

static void collectFields(Type type, const std::string &path, SmallVectorImpl<Field> &fields) {
  std::string prefix = path.empty() ? path : path + ".";
  if (auto record = dyn_cast<RecordType>(type)) {
    for (auto [name, member] : llvm::zip(record.getNames(), record.getTypes()))
      collectFields(member, prefix + name.str(), fields);
  } else if (auto tuple = dyn_cast<TupleType>(type)) {
    for (auto [index, member] : llvm::enumerate(tuple.getTypes()))
      collectFields(member, prefix + std::to_string(index), fields);
  } else {
    fields.push_back({path, type});
  }
}

SmallVector<Field> pipec::getFields(Type element) {
  SmallVector<Field> fields;
  collectFields(element, "", fields);
  return fields;
}

/// As mapFields, but null for a removed field.
static Type mapMember(Type type, function_ref<Type(Type)> replace) {
  SmallVector<Type> types;
  if (auto record = dyn_cast<RecordType>(type)) {
    SmallVector<StringAttr> names;
    for (auto [name, member] : llvm::zip(record.getNames(), record.getTypes())) {
      if (Type mapped = mapMember(member, replace)) {
        names.push_back(name);
        types.push_back(mapped);
      }
    }
    return RecordType::get(type.getContext(), names, types);
  }
  if (auto tuple = dyn_cast<TupleType>(type)) {
    for (Type member : tuple.getTypes())
      if (Type mapped = mapMember(member, replace))
        types.push_back(mapped);
    return TupleType::get(type.getContext(), types);
  }
  return replace(type);
}

Type pipec::mapFields(Type element, function_ref<Type(Type)> replace) {
  Type mapped = mapMember(element, replace);
  return mapped ? mapped : TupleType::get(element.getContext());
}

Type pipec::keepFields(Type element, const BitVector &kept) {
  unsigned index = 0;
  return mapFields(element, [&](Type field) { return kept[index++] ? field : Type(); });
}

Type pipec::getSignless(Type field) {
  if (auto tensor = dyn_cast<RankedTensorType>(field))
    return tensor.clone(getSignless(tensor.getElementType()));
  if (auto integer = dyn_cast<IntegerType>(field))
    return IntegerType::get(field.getContext(), integer.getWidth());
  return field;
}

RankedTensorType pipec::getStacked(Type field, int64_t rows) {
  SmallVector<int64_t> shape{rows};
  if (auto tensor = dyn_cast<RankedTensorType>(field))
    llvm::append_range(shape, tensor.getShape());
  return RankedTensorType::get(shape, getElementTypeOrSelf(field));
}

Type pipec::getRow(RankedTensorType stacked) {
  if (stacked.getRank() == 1)
    return stacked.getElementType();
  return stacked.clone(stacked.getShape().drop_front());
}

int64_t pipec::getByteWidth(Type number) {
  return number.isIndex() ? sizeof(int64_t) : llvm::divideCeil(number.getIntOrFloatBitWidth(), 8);
}

static void spellName(StringRef name, raw_ostream &out) {
  bool plain = !name.empty() && !llvm::isDigit(name.front()) &&
               llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  if (plain)
    out << name;
  else
    (out << '"').write_escaped(name, /*UseHexEscapes=*/true) << '"';
}

static void spellTo(Type type, raw_ostream &out) {
  llvm::TypeSwitch<Type>(type)
      .Case([&](DatasetType dataset) { out << "dataset of " << spell(dataset.getElement()); })
      .Case([&](RecordType record) {
        out << '{';
        llvm::interleaveComma(llvm::zip(record.getNames(), record.getTypes()), out, [&](auto pair) {
          spellName(std::get<0>(pair).getValue(), out);
          spellTo(std::get<1>(pair), out << ": ");
        });
        out << '}';
      })
      .Case([&](TupleType tuple) {
        out << '(';
        llvm::interleaveComma(tuple.getTypes(), out, [&](Type member) { spellTo(member, out); });
        out << (tuple.size() == 1 ? ",)" : ")");
      })
      .Case([&](RankedTensorType tensor) {
        spellTo(tensor.getElementType(), out);
        out << '[';
        llvm::interleaveComma(tensor.getShape(), out, [&](int64_t extent) {
          out << (ShapedType::isDynamic(extent) ? "?" : std::to_string(extent));
        });
        out << ']';
      })
      .Case([&](IntegerType integer) {
        if (integer.getWidth() == 1)
          out << "bool";
        else
          out << (integer.isUnsigned() ? 'u' : 'i') << integer.getWidth();
      })
      .Case([&](StringType) { out << "string"; })
      .Default([&](Type other) { out << other; });
}

std::string pipec::spell(Type type) {
  std::string text;
  llvm::raw_string_ostream out(text);
  spellTo(type, out);
  return text;
}
