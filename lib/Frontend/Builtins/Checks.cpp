// What a function needs to examine its arguments, and to refuse them.

#include "Builtins/Builtin.h"
#include "Semantics/Evaluator.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/Format.h"

using namespace mlir;

namespace pipec::frontend {

using Kind = Object::Kind;

static Object scalarTypeOf(Emitter &e, const Call &call) {
  Type scalar = getCommonScalarType(e, call["x"]);
  if (!scalar)
    call.reject("x", "a scalar, a tensor or a list of those");
  return Object::ofType(scalar);
}

namespace {
/// The text of a check, with a slot for each number that is known only at run time.
class Message {
public:
  Message(Emitter &e, bool isForRunTime) : e(e), isForRunTime(isForRunTime) {}

  /// A brace after a brace would read as a slot.
  void appendText(StringRef part) {
    for (char letter : part)
      text += letter == '}' && text.ends_with('{') ? " }" : std::string(1, letter);
  }

  void appendValue(const Object &value) {
    if (value.is(Kind::List) || value.is(Kind::Tuple))
      appendItems(value.getItems());
    else if (std::optional<StringRef> string = getConstantText(value))
      appendText(*string);
    else if (std::optional<bool> flag = getConstantBoolean(value))
      text += *flag ? "true" : "false";
    else if (value.is(Kind::Integer) || (value.is(Kind::Value) && isInteger(value.getType())))
      appendSlot("{}", toI64(e, value, "the value"));
    else if (value.is(Kind::Float) || (value.is(Kind::Value) && isFloat(value.getType())))
      appendFloat(e.term(castTo(e, value, e.builder.getF64Type())));
    else
      appendText(value.is(Kind::Type) ? pipec::spell(value.getType()) : describe(value));
  }

  std::string text;
  Terms details;

private:
  void appendItems(ArrayRef<Object> items) {
    text += '[';
    llvm::interleave(items, [&](const Object &item) { appendValue(item); }, [&] { text += ", "; });
    text += ']';
  }

  void appendFloat(Term number) {
    if (APFloat known(0.0); matchPattern(Value(number), m_ConstantFloat(&known)))
      text += phrase(llvm::format("%g", known.convertToDouble()));
    else
      appendSlot(isForRunTime ? "%g{}" : "{}",
                 e.fold<arith::BitcastOp>(e.builder.getI64Type(), Value(number)));
  }

  void appendSlot(StringRef slot, Term number) {
    text += slot;
    details.push_back(number);
  }

  Emitter &e;
  bool isForRunTime;
};
} // namespace

static Message formatMessage(Emitter &e, const Argument &format, ArrayRef<Argument> shown,
                             bool isForRunTime) {
  std::optional<StringRef> text = getConstantText(format.value);
  if (!text)
    fail(format.position, "the message of 'require' must be a constant string, but is ",
         describe(format.value));
  SmallVector<StringRef> parts;
  text->split(parts, "{}");
  if (parts.size() != shown.size() + 1)
    fail(format.position, "the message of 'require' has ", countOf(parts.size() - 1, "slot"),
         ", but is followed by ", countOf(shown.size(), "value"));
  Message message(e, isForRunTime);
  for (auto [part, argument] : llvm::zip(parts, shown)) {
    message.appendText(part);
    message.appendValue(argument.value);
  }
  message.appendText(parts.back());
  return message;
}

static Object require(Emitter &e, const Call &call) {
  ArrayRef<Argument> arguments = call.getArguments();
  if (arguments.size() < 3 ||
      llvm::any_of(arguments, [](const Argument &argument) { return !argument.name.empty(); }))
    e.fail("'require' takes a value, a condition, a message and the values that the message ",
           "shows, without names, as in require(n, n > 0, \"n is {}\", n)");
  Term holds =
      e.term(coerce(e, arguments[1].value, e.builder.getI1Type(), "the condition of 'require'"));
  Message message = formatMessage(e, arguments[2], arguments.drop_front(3), !holds.getConstant());

  // What is decided now leaves the value as it is, so that a literal stays one.
  const Object &given = arguments[0].value;
  if (std::optional<int64_t> known = holds.getConstant(); known && (*known != 0 || e.isUnreachable))
    return given;
  if (holds.getConstant())
    e.require(holds, holds, message.text, message.details);

  Object value = materialize(e, given, "a value that 'require' checks at run time");
  SmallVector<Value> fields;
  value.flatten(fields);
  if (fields.empty())
    e.fail("'require' needs a value to guard, but got ", describe(value));
  for (Value &field : fields)
    field = e.require(field, holds, message.text, message.details);
  ValueRange guarded = fields;
  return Object::unflatten(getTypeOf(e, value), guarded);
}

ArrayRef<Builtin> getCheckFunctions() {
  static constexpr Builtin kTable[] = {
      {"dtype", "(x)", scalarTypeOf},
      {"require", kVariadic, require},
  };
  return kTable;
}

} // namespace pipec::frontend
