// Builds the pipelines, and checks the items that they may never use.

#include "Semantics/Conversions.h"
#include "Semantics/Evaluator.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/JSON.h"

using namespace mlir;

namespace pipec::frontend {

using llvm::SaveAndRestore;
using Kind = Object::Kind;
using ItemKind = ast::Item::Kind;

void Evaluator::run(Faults &faults) {
  // Pipelines come last, so that a fault is reported where it is, and not through a call.
  for (const ast::Item &item : program.getItems())
    if (!item.body)
      attempt(item, faults);
  for (const ast::Item &item : program.getItems())
    if (item.body && item.kind != ItemKind::Pipeline)
      attempt(item, faults);
  int pipelines = 0;
  for (const ast::Item &item : program.getItems()) {
    if (item.kind != ItemKind::Pipeline)
      continue;
    if (++pipelines > kMaxPipelines)
      failFatally(item.position, "the program has more than ", kMaxPipelines, " pipelines");
    attempt(item, faults);
  }
}

/// Evaluates a constant, or calls a function that is fully typed, and throws the IR away.
void Evaluator::checkItem(const ast::Item &item) {
  Block scratch;
  Inside inside(e, scratch, /*allowsDatasets=*/true);
  SaveAndRestore at(e.position, item.name.position);
  SaveAndRestore draws(
      e.draws, Draws{scratch.addArgument(KeyType::get(module.getContext()), e.getLocation())});
  SaveAndRestore global(scope, static_cast<Binding *>(nullptr));
  e.stages = 0;
  if (item.kind == ItemKind::Const) {
    evaluateConstant(item);
    return;
  }

  SmallVector<Argument> arguments;
  for (const ast::Parameter &parameter : item.parameters) {
    if (!parameter.type && !item.body)
      fail(parameter.name.position, "the parameter '", parameter.name.text,
           "' of an extern needs a type");
    if (!parameter.type)
      return;
    Type type = evaluateType(parameter.type, "the type of a parameter");
    if (parameter.fallback) {
      SaveAndRestore atDefault(e.position, parameter.fallback->position);
      coerce(e, evaluate(parameter.fallback), type,
             phrase("the default of '", parameter.name.text, "'"));
    }
    arguments.push_back({{}, addPlaceholder(e, scratch, type), parameter.name.position});
    bind(parameter.name.text, arguments.back().value);
  }
  call(Object::ofFunction({.item = &item}), arguments);
}

/// A default as ParameterAttr holds it.
static Attribute getDefault(Emitter &e, const Object &value, Type scalar, StringRef what) {
  if (value.is(Kind::List) || value.isTensor())
    return e.builder.getArrayAttr(
        llvm::map_to_vector(getRows(e, value, what),
                            [&](const Object &row) { return getDefault(e, row, scalar, what); }));
  Object typed = coerce(e, value, scalar, what);
  if (std::optional<int64_t> integer = getConstantInteger(typed))
    return e.builder.getI64IntegerAttr(*integer);
  Attribute constant;
  if (!matchPattern(typed.getValue(), m_Constant(&constant)))
    e.fail(what, " must be a constant");
  if (auto text = dyn_cast<StringAttr>(constant); text && !llvm::json::isUTF8(text))
    e.fail(what, " must be UTF-8; other bytes can be passed as the parameter");
  return constant;
}

void Evaluator::buildPipeline(const ast::Item &item) {
  SaveAndRestore at(e.position, item.position);
  SaveAndRestore global(scope, static_cast<Binding *>(nullptr));
  Activation activation(e, active, item);
  e.draws = {};
  e.stages = 0;
  auto body = std::make_unique<Block>();
  SmallVector<Attribute> parameters;
  {
    Inside inside(e, *body, /*allowsDatasets=*/true);
    for (const ast::Parameter &parameter : item.parameters) {
      StringRef name = parameter.name.text;
      SaveAndRestore atParameter(e.position, parameter.name.position);
      if (!parameter.type)
        e.fail("the parameter '", name, "' of a pipeline needs a type");
      Type type = evaluateType(parameter.type, "the type of a parameter");
      if (isa<TupleType, RecordType>(type))
        e.fail("the parameter '", name, "' of a pipeline must be a scalar or a tensor, but is ",
               pipec::spell(type));
      Object value(body->addArgument(getSignless(type), e.getLocation()),
                   getElementTypeOrSelf(type));

      Attribute fallback;
      if (parameter.fallback) {
        Block scratch;
        Inside aside(e, scratch);
        e.position = parameter.fallback->position;
        std::string what = phrase("the default of '", name, "'");
        Object written = evaluate(parameter.fallback);
        coerce(e, written, type, what);
        fallback = getDefault(e, written, value.getScalarType(), what);
      }
      parameters.push_back(
          ParameterAttr::get(module.getContext(), e.builder.getStringAttr(name), type, fallback));
      bind(name, value);
    }
    e.create<YieldOp>(evaluateBody(item).getValue());
  }
  if (program.isImported(item))
    return;
  Inside inside(e, *module.getBody());
  auto pipeline = e.create<PipelineOp>(
      e.builder.getStringAttr(item.name.text), e.builder.getArrayAttr(parameters),
      e.builder.getStringAttr(program.hashText(item, e.work)), StringAttr());
  pipeline.getRegion().push_back(body.release());
}

} // namespace pipec::frontend
