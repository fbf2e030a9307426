// What an expression evaluates to while the program is compiled.

#ifndef PIPEC_FRONTEND_SEMANTICS_OBJECT_H
#define PIPEC_FRONTEND_SEMANTICS_OBJECT_H

#include "Syntax/Ast.h"
#include "pipec/Dialect/Pipe/IR/PipeTypes.h"

#include "mlir/IR/Value.h"

#include <memory>

namespace pipec::frontend {

using llvm::ArrayRef;
using llvm::function_ref;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::RankedTensorType;
using mlir::Type;
using mlir::Value;

struct Binding;
struct Builtin;

/// Something to call: one of an item, a built-in and a lambda with the scope in which it stands.
struct Callee {
  const ast::Item *item = nullptr;
  const Builtin *builtin = nullptr;
  const ast::Lambda *lambda = nullptr;
  Binding *scope = nullptr;
  int gradients = 0; ///< How many times `grad` has been applied to it.
};

/// Immutable, and cheap to copy. A type of the language is an MLIR type with its signedness, as
/// in a dataset type, while the IR of a value is signless.
class Object {
public:
  enum class Kind {
    Integer,
    Float,
    Boolean,
    Text,  ///< Literals. A number has no type until it meets one.
    Value, ///< A scalar or a tensor in the IR.
    Dataset,
    List,
    Tuple,
    Record,
    Type,
    Function,
    Unknown, ///< `?`
  };

  /// The empty tuple, which is the value of a statement.
  Object() = default;
  /// A scalar or a tensor, whose scalars have the type `scalar`.
  Object(Value value, Type scalar);

  static Object ofInteger(int64_t value);
  static Object ofFloat(double value);
  static Object ofBoolean(bool value);
  static Object ofText(std::string value);
  static Object ofDataset(Value dataset);
  static Object ofMembers(Kind kind, std::vector<Object> items,
                          std::vector<std::string> names = {});
  /// `extents` are those written in a tensor type. `fallback` is the default of a schema's field.
  static Object ofType(Type type, std::vector<Object> extents = {},
                       const Object *fallback = nullptr);
  static Object ofFunction(Callee callee);
  static Object unknown() { return Object(Kind::Unknown); }

  /// Rebuilds a value of `type` from its fields, which it removes from the front of `fields`.
  static Object unflatten(Type type, mlir::ValueRange &fields);
  /// Appends the fields of an object that has been given its type.
  void flatten(llvm::SmallVectorImpl<Value> &fields) const;

  Kind getKind() const { return kind; }
  bool is(Kind other) const { return kind == other; }
  bool isNumberLiteral() const { return is(Kind::Integer) || is(Kind::Float); }
  bool isTensor() const { return is(Kind::Value) && mlir::isa<RankedTensorType>(type); }
  bool hasMembers() const { return is(Kind::List) || is(Kind::Tuple) || is(Kind::Record); }
  bool isUnit() const { return is(Kind::Tuple) && getItems().empty(); }
  /// Whether it can be a value at run time: it holds no dataset, type or function.
  bool isData() const;
  /// Whether it holds nothing of the IR, so that it means the same everywhere.
  bool isStatic() const;
  /// Whether `matches` holds for it or for a member at any level.
  bool contains(function_ref<bool(const Object &)> matches) const;

  int64_t getInteger() const { return integer; }
  double getFloat() const { return is(Kind::Float) ? real : static_cast<double>(integer); }
  StringRef getText() const { return parts->text; }
  Value getValue() const { return value; }
  /// The type of a value or a dataset, or the type that a type object stands for.
  Type getType() const { return type; }
  Type getScalarType() const;
  ArrayRef<int64_t> getShape() const;
  size_t getRank() const { return getShape().size(); }
  ArrayRef<Object> getItems() const;
  ArrayRef<std::string> getNames() const;
  const Object *getFallback() const { return parts ? parts->fallback.get() : nullptr; }
  const Callee &getCallee() const { return parts->callee; }
  /// The number of members at all levels, and how many levels there are.
  int64_t getSize() const { return parts ? parts->size : 0; }
  int getDepth() const { return parts ? parts->depth : 0; }
  /// The bytes of its strings, and of the whole name of each member.
  int64_t getBytes() const { return parts ? parts->bytes + std::ssize(parts->text) : 0; }

  /// The same list, tuple or record, with each member replaced.
  Object mapItems(function_ref<Object(const Object &)> replace) const;

private:
  struct Parts {
    std::vector<Object> items;
    std::vector<std::string> names;
    std::string text;
    Callee callee;
    std::shared_ptr<const Object> fallback;
    int64_t size = 0;
    int64_t bytes = 0;
    int depth = 0;
  };
  explicit Object(Kind kind) : kind(kind) {}
  Object(Kind kind, Parts parts);

  Kind kind = Kind::Tuple;
  int64_t integer = 0;
  double real = 0;
  Type type;
  Value value;
  std::shared_ptr<const Parts> parts;
};

/// Says what it is, to follow "but is": `u8[?, 3]`, `the integer 2`, `a function`.
std::string describe(const Object &object);

/// The scalar type with this name, or null.
Type getNamedType(mlir::MLIRContext *context, StringRef name);

inline bool isBool(Type type) { return type.isInteger(1); }
inline bool isInteger(Type type) { return type.isInteger() && !isBool(type); }
inline bool isFloat(Type type) { return mlir::isa<mlir::FloatType>(type); }
inline bool isNumber(Type type) { return isInteger(type) || isFloat(type); }
inline bool isString(Type type) { return mlir::isa<StringType>(type); }
inline bool isSigned(Type type) { return isInteger(type) && !type.isUnsignedInteger(); }

/// The least and the greatest value of an integer type.
std::pair<int64_t, int64_t> getRange(Type integer);

/// The members of a tuple type or a record type.
ArrayRef<Type> getMemberTypes(Type type);

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_OBJECT_H
