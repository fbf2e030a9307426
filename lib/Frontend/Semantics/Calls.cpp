// Calls: matches arguments to parameters, and specialises an fn once for each signature.

#include "Builtins/Builtin.h"
#include "Semantics/Attribution.h"
#include "Semantics/Conversions.h"
#include "Semantics/Evaluator.h"
#include "Semantics/Gradients.h"
#include "Syntax/Parser.h"

#include "mlir/IR/OwningOpRef.h"

using namespace mlir;

namespace pipec::frontend {

using llvm::SaveAndRestore;
using Kind = Object::Kind;
using ItemKind = ast::Item::Kind;

static Object findMethod(Emitter &e, const Object &receiver, StringRef name) {
  if (receiver.is(Kind::Record) || receiver.is(Kind::Tuple))
    return receiver.getItems()[findMember(e, receiver, name)];
  const Builtin *method =
      receiver.is(Kind::Dataset) ? findBuiltin(name, /*isMethod=*/true) : nullptr;
  if (!method && findBuiltin(name, /*isMethod=*/false))
    e.fail("'", name, "' is a function and not a method; write ", name, "(x, ...)");
  if (!receiver.is(Kind::Dataset))
    e.fail("only a dataset has methods, but this is ", describe(receiver));
  if (!method)
    e.fail("a dataset has no method '", name, "'",
           suggestOrList(name, getBuiltinNames(/*isMethod=*/true), "methods"));
  return Object::ofFunction({.builtin = method});
}

Object Evaluator::visit(const ast::Call &node) {
  SmallVector<Argument> arguments;
  Object callee;
  if (const auto *member = node.callee->as<ast::Member>()) {
    Object receiver = evaluate(member->base);
    callee = findMethod(e, receiver, member->name);
    if (receiver.is(Kind::Dataset))
      arguments.push_back({{}, receiver, e.position, /*isReceiver=*/true});
  } else {
    callee = evaluate(node.callee);
  }
  Faults faults;
  for (const ast::Argument &argument : node.arguments)
    if (std::optional<Object> value = attempt(argument.value, faults))
      arguments.push_back({argument.name.text, *value, argument.name.position});
  faults.raise();
  return call(callee, arguments);
}

ArrayRef<ast::Parameter> Evaluator::getParameters(const Callee &callee) {
  if (!callee.builtin)
    return callee.item ? callee.item->parameters : callee.lambda->parameters;
  auto [entry, isNew] = signatures.try_emplace(callee.builtin);
  if (isNew && callee.builtin->signature != kVariadic)
    entry->second = Parser({}, callee.builtin->signature, signatureArena).parseParameters();
  return entry->second;
}

/// The argument that was given for each parameter, or null.
static SmallVector<const Argument *> matchArguments(StringRef callee,
                                                    ArrayRef<ast::Parameter> parameters,
                                                    ArrayRef<Argument> arguments) {
  auto names = llvm::map_to_vector(
      parameters, [](const ast::Parameter &parameter) { return StringRef(parameter.name.text); });
  size_t hidden = !arguments.empty() && arguments.front().isReceiver ? 1 : 0;
  SmallVector<const Argument *> given(parameters.size());
  bool sawName = false;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    size_t slot = index;
    if (!argument.name.empty()) {
      sawName = true;
      slot = llvm::find(names, argument.name) - names.begin();
      if (slot == names.size())
        fail(argument.position, callee, " has no parameter '", argument.name, "'",
             suggestOrList(argument.name, ArrayRef(names).drop_front(hidden), "parameters"));
    } else if (sawName) {
      fail(argument.position, "a positional argument cannot follow a named one");
    } else if (slot >= names.size()) {
      fail(argument.position, callee, " takes ", countOf(names.size() - hidden, "argument"),
           ", but got ", arguments.size() - hidden);
    }
    if (std::exchange(given[slot], &argument))
      fail(argument.position, "'", names[slot], "' of ", callee, " is given twice");
  }
  return given;
}

/// Adds the parameters to the scope, where later types and defaults see them.
SmallVector<Argument> Evaluator::bindParameters(StringRef callee,
                                                ArrayRef<ast::Parameter> parameters,
                                                ArrayRef<Argument> arguments) {
  SmallVector<const Argument *> given = matchArguments(callee, parameters, arguments);
  SmallVector<Argument> bound;
  for (auto [parameter, argument] : llvm::zip(parameters, given)) {
    StringRef name = parameter.name.text;
    if (!argument && !parameter.fallback)
      e.fail(callee, " needs the argument '", name, "'");
    SaveAndRestore at(e.position, argument ? argument->position : e.position);
    Object value = argument ? argument->value : evaluate(parameter.fallback);
    if (parameter.type)
      value = coerce(e, value, evaluateType(parameter.type, "the type of a parameter"),
                     phrase("'", name, "' of ", callee));
    bind(name, value);
    bound.push_back({name, value, e.position});
  }
  return bound;
}

Object Evaluator::call(const Object &callee, ArrayRef<Argument> arguments) {
  if (callee.is(Kind::Type)) {
    if (arguments.size() != 1 || !arguments[0].name.empty())
      e.fail("a cast takes one positional argument");
    Object result = castTo(e, arguments[0].value, callee.getScalarType());
    return callee.getRank() == 0 ? result : coerce(e, result, callee.getType(), "the value");
  }
  if (!callee.is(Kind::Function))
    e.fail("cannot call ", describe(callee));

  const Callee &target = callee.getCallee();
  SaveAndRestore closure(scope, target.scope);
  SaveAndRestore frame(currentCall, ++calls);
  if (target.gradients > 0)
    return callGradient(target, arguments);
  if (target.item)
    return attributeToCaller(e, program, *target.item,
                             [&] { return callItem(*target.item, arguments); });
  if (target.lambda) {
    bindParameters("the lambda", target.lambda->parameters, arguments);
    return evaluate(target.lambda->body);
  }
  const Builtin &builtin = *target.builtin;
  SmallVector<Argument> bound(arguments);
  if (builtin.signature != kVariadic)
    bound = bindParameters(phrase("'", builtin.name, "'"), getParameters(target), arguments);
  Call invocation(*this, builtin.name, bound);
  return guardFromGradient(e, builtin.name, builtin.build(e, invocation));
}

Object Evaluator::callOnElement(const Object &callee, const Object &element) {
  ArrayRef<ast::Parameter> parameters;
  if (callee.is(Kind::Function))
    parameters = getParameters(callee.getCallee());
  size_t required = llvm::count_if(
      parameters, [](const ast::Parameter &parameter) { return !parameter.fallback; });
  if (required == 1 || parameters.size() < 2)
    return call(callee, Argument{{}, element, e.position});
  size_t members = element.is(Kind::Tuple) ? element.getItems().size() : 0;
  if (members < required || members > parameters.size())
    e.fail("the function takes ", countOf(parameters.size(), "parameter"),
           ", so the element must be a tuple of as many, but is ", describe(element));
  return call(callee, llvm::map_to_vector(element.getItems(), [&](const Object &item) {
                return Argument{{}, item, e.position};
              }));
}

Object Evaluator::callExtern(const ast::Item &item, ArrayRef<Argument> arguments) {
  SmallVector<Type> inputs;
  SmallVector<Value> values;
  for (const Argument &argument : arguments) {
    inputs.push_back(getTypeOf(e, argument.value));
    argument.value.flatten(values);
  }
  Type result =
      item.type ? evaluateType(item.type, "what follows '->'") : e.builder.getTupleType({});
  FunctionType signature =
      e.builder.getFunctionType(inputs, item.type ? TypeRange(result) : TypeRange());
  if (item.kind == ItemKind::ExternSource) {
    e.beginStage(item.name.text);
    return Object::ofDataset(
        e.create<ExternSourceOp>(DatasetType::get(result), item.name.text, signature, values));
  }
  ValueRange fields = e.create<ExternCallOp>(DatasetType::get(result).getFieldTypes(),
                                             item.name.text, signature, item.isPure, values)
                          .getResults();
  return Object::unflatten(result, fields);
}

static Position getResultPosition(const ast::Expr *body) {
  const auto *block = body->as<ast::Block>();
  return block && !block->statements.empty() ? block->statements.back()->position : body->position;
}

Object Evaluator::evaluateBody(const ast::Item &item) {
  Object result = evaluate(item.body);
  SaveAndRestore at(e.position, getResultPosition(item.body));
  if (item.kind == ItemKind::Pipeline && !result.is(Kind::Dataset))
    e.fail("a pipeline must end with a dataset, but this is ",
           result.isUnit() ? "a statement" : describe(result));
  if (!item.type)
    return result;
  return coerce(e, result, evaluateType(item.type, "what follows '->'"),
                phrase("the result of '", item.name.text, "'"));
}

/// Writes all that a specialisation may depend on.
static void appendSignature(const Object &object, llvm::raw_ostream &out) {
  out << static_cast<int>(object.getKind()) << '(';
  if (object.is(Kind::Integer) || object.is(Kind::Boolean))
    out << object.getInteger();
  else if (object.is(Kind::Float))
    out << llvm::bit_cast<uint64_t>(object.getFloat());
  else if (object.is(Kind::Text))
    out << object.getText().size() << ':' << object.getText();
  out << ' ' << object.getType().getAsOpaquePointer();
  for (StringRef name : object.getNames())
    out << ' ' << name.size() << ':' << name;
  for (const Object &item : object.getItems())
    appendSignature(item, out);
  if (object.getFallback())
    appendSignature(*object.getFallback(), out << '=');
  out << ')';
}

/// Whether it can cross into a function: as operands, or as part of the signature.
static bool canPass(const Object &object) {
  return !object.contains([](const Object &part) {
    return part.is(Kind::Dataset) || part.is(Kind::Function) ||
           (part.is(Kind::Type) && !part.isStatic());
  });
}

static Object addArguments(Emitter &e, Block &block, const Object &object) {
  if (object.hasMembers())
    return object.mapItems([&](const Object &item) { return addArguments(e, block, item); });
  if (!object.is(Kind::Value))
    return object;
  return {block.addArgument(object.getValue().getType(), e.getLocation()), object.getScalarType()};
}

/// Only the body tells whether an fn makes datasets or constants. If it does, this is dropped.
Evaluator::Specialization Evaluator::specialize(const ast::Item &item,
                                                ArrayRef<Argument> arguments) {
  SaveAndRestore at(e.position, item.name.position);
  constexpr int64_t kWorkOfFunction = 16;
  e.work += kWorkOfFunction;
  int64_t workBefore = e.work;
  SaveAndRestore deepest(e.deepestRegion, 0);
  OwningOpRef<func::FuncOp> function =
      func::FuncOp::create(e.getLocation(), item.name.text, e.builder.getFunctionType({}, {}));
  Block &block = *function->addEntryBlock();
  Value key = block.addArgument(KeyType::get(e.builder.getContext()), e.getLocation());
  Inside inside(e, block, /*allowsDatasets=*/true);
  SaveAndRestore draws(e.draws, Draws{key});
  SaveAndRestore stages(e.stages, 0);
  SaveAndRestore generics(e.generics, int64_t{0});
  SaveAndRestore inner(scope, static_cast<Binding *>(nullptr));
  for (const Argument &argument : arguments)
    bind(argument.name, addArguments(e, block, argument.value));

  Object result = evaluateBody(item);
  if (e.stages > 0 || !result.isData() || (result.isStatic() && !result.isUnit()))
    return {};
  e.position = getResultPosition(item.body);
  result = materialize(e, result, "the result");
  SmallVector<Value> fields;
  result.flatten(fields);
  e.create<func::ReturnOp>(fields);

  bool takesKey = e.draws.nextSite > 0 || !key.use_empty();
  if (!takesKey)
    block.eraseArgument(0);
  function->setType(
      e.builder.getFunctionType(block.getArgumentTypes(), ValueRange(fields).getTypes()));
  function->setPrivate();
  if (program.isInLibrary(item.position.file))
    function->setName(phrase(item.name.text, ".std"));
  if (int version = versions[&item]++; version > 0)
    function->setName(phrase(function->getName(), ".", version));
  module.push_back(*function);
  return {function.release(),
          getTypeOf(e, result),
          e.draws.nextSite,
          e.work - workBefore,
          e.deepestRegion - e.regionDepth + 1,
          takesKey,
          e.generics > 0};
}

/// Gives the ops of an fn that was evaluated in place the locations that inlining would.
static void markCalled(llvm::iterator_range<Block::iterator> ops, Location caller) {
  for (Operation &op : ops)
    op.walk([&](Operation *part) { part->setLoc(CallSiteLoc::get(part->getLoc(), caller)); });
}

Object Evaluator::callItem(const ast::Item &item, ArrayRef<Argument> arguments) {
  StringRef name = item.name.text;
  Activation activation(e, active, item);
  SmallVector<Argument> bound = bindParameters(phrase("'", name, "'"), item.parameters, arguments);
  if (!item.body)
    return callExtern(item, bound);

  Specialization target;
  try {
    if (item.kind == ItemKind::Function && !e.isDifferentiated &&
        llvm::all_of(bound, [](const Argument &argument) { return canPass(argument.value); })) {
      std::string signature = e.isUnreachable ? "unreachable " : "";
      llvm::raw_string_ostream out(signature);
      for (const Argument &argument : bound)
        appendSignature(argument.value, out);
      e.work += static_cast<int64_t>(signature.size()) / 64;
      auto [entry, isNew] = specializations.try_emplace({&item, signature});
      if (isNew) {
        entry->second = specialize(item, bound);
      } else {
        e.work += entry->second.work;
        reusedWork += entry->second.work;
      }
      target = entry->second;
    }
    if (!target.function) {
      Block &block = *e.builder.getInsertionBlock();
      Block::iterator end = e.builder.getInsertionPoint();
      Operation *before = end == block.begin() ? nullptr : &*std::prev(end);
      Object result = evaluateBody(item);
      if (item.kind == ItemKind::Function && !program.isInLibrary(item.position.file) &&
          !program.isInLibrary(e.position.file))
        markCalled({before ? std::next(before->getIterator()) : block.begin(), end},
                   NameLoc::get(e.builder.getStringAttr(name), e.getLocation()));
      return result;
    }
  } catch (Faults &faults) {
    constexpr size_t kMostNotes = 8;
    auto described =
        llvm::map_range(bound, [](const Argument &argument) { return describe(argument.value); });
    // An fn that is checked on its own has no call to point to.
    for (Fault &fault : faults)
      if (active.size() > 1 && fault.notes.size() < kMostNotes &&
          !program.isInLibrary(e.position.file))
        fault.notes.push_back(
            {e.position, phrase("in this call of '", name, "'", bound.empty() ? "" : " on ",
                                llvm::join(described, ", "))});
    throw;
  }

  e.reach(target.levels);
  e.generics += target.hasGenerics ? 1 : 0;
  SmallVector<Value> operands;
  if (target.takesKey)
    operands.push_back(e.takeSites(name, target.sites));
  for (const Argument &argument : bound)
    argument.value.flatten(operands);
  ValueRange fields = e.create<func::CallOp>(target.function, operands).getResults();
  return Object::unflatten(target.result, fields);
}

} // namespace pipec::frontend
