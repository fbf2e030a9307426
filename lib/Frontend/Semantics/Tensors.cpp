// Generics, slices, stacking and broadcasting.

#include "Semantics/Tensors.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace pipec::frontend {

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static SmallVector<int64_t> getShapeOf(ArrayRef<Term> extents) {
  return llvm::map_to_vector(extents,
                             [](Term extent) { return extent.getConstant().value_or(kDynamic); });
}

static SmallVector<Value> getValues(ArrayRef<Term> terms) { return {terms.begin(), terms.end()}; }

RankedTensorType getTensorType(Emitter &e, ArrayRef<int64_t> shape, Type scalar) {
  if (shape.size() > kMaxRank)
    e.fail("a tensor has at most ", kMaxRank, " axes, but this one has ", shape.size());
  double elements = 1;
  for (int64_t extent : shape)
    elements *= static_cast<double>(std::max<int64_t>(extent, 1));
  auto type = RankedTensorType::get(shape, scalar);
  if (elements > kMaxElements)
    e.fail(pipec::spell(type), " has more than 2^40 elements");
  return type;
}

Term getExtent(Emitter &e, const Object &tensor, size_t axis) {
  if (int64_t extent = tensor.getShape()[axis]; extent != kDynamic)
    return e.index(extent);
  // It is not folded: a `?` stays one, whatever made the tensor.
  return e.term(e.create<tensor::DimOp>(tensor.getValue(), static_cast<int64_t>(axis)));
}

Terms getExtents(Emitter &e, const Object &tensor) {
  Terms extents;
  for (size_t axis = 0; axis < tensor.getRank(); ++axis)
    extents.push_back(getExtent(e, tensor, axis));
  return extents;
}

bool isExtentOf(Term extent, const Object &tensor, size_t axis) {
  if (auto dim = Value(extent).getDefiningOp<tensor::DimOp>())
    return dim.getSource() == tensor.getValue() &&
           dim.getConstantIndex() == static_cast<int64_t>(axis);
  return tensor.getShape()[axis] != kDynamic && extent.getConstant() == tensor.getShape()[axis];
}

std::string getShapeFormat(size_t rank) {
  return "[" + llvm::join(SmallVector<StringRef>(rank, "{}"), ", ") + "]";
}

Terms checkExtents(Emitter &e, ArrayRef<Term> extents) {
  Terms checked(extents);
  if (extents.size() > kMaxRank)
    getTensorType(e, SmallVector<int64_t>(extents.size(), 1), e.builder.getI64Type());
  // The product is taken in floats, where it cannot wrap.
  Type f64 = e.builder.getF64Type();
  Term elements = e.constant(f64, 1);
  for (Term &extent : checked) {
    if (!Value(extent).getDefiningOp<tensor::DimOp>())
      extent = e.require(extent, extent >= 0, "an extent cannot be negative, but is {}", extent);
    elements = elements * e.fold<arith::SIToFPOp>(f64, e.toI64(extent.max(1)));
  }
  Term fits = elements <= kMaxElements;
  std::string message =
      "the shape " + getShapeFormat(extents.size()) + " has more than 2^40 elements";
  for (Term &extent : checked)
    if (!extent.getConstant() || fits.getConstant())
      extent = e.require(extent, fits, message, extents);
  return checked;
}

Object guard(Emitter &e, const Object &tensor, Term condition, StringRef message,
             ArrayRef<Term> details) {
  return {e.require(tensor.getValue(), condition, message, details), tensor.getScalarType()};
}

Object castShape(Emitter &e, const Object &tensor, ArrayRef<int64_t> shape) {
  if (shape == tensor.getShape())
    return tensor;
  Type type = getTensorType(e, shape, getSignless(tensor.getScalarType()));
  return {e.create<tensor::CastOp>(type, tensor.getValue()), tensor.getScalarType()};
}

Object createEmpty(Emitter &e, ArrayRef<Term> extents, Type scalar) {
  Type type = getSignless(getTensorType(e, getShapeOf(extents), scalar));
  SmallVector<Value> dynamic;
  llvm::copy_if(extents, std::back_inserter(dynamic),
                [](Term extent) { return !extent.getConstant(); });
  return {e.create<tensor::EmptyOp>(type, dynamic), scalar};
}

/// Fills `tensor` by running `body`, which ends with linalg.yield, in loops that replace `at`.
static Value fillInLoops(Emitter &e, Value tensor, ArrayRef<Term> extents, ArrayRef<Term> at,
                         Block &body, SmallVector<Value> counters = {}) {
  if (extents.empty()) {
    Value scalar = body.back().getOperand(0);
    body.back().erase();
    e.splice(body);
    Value filled = e.create<tensor::InsertOp>(scalar, tensor, getValues(at));
    for (auto [index, counter] : llvm::zip(at, counters))
      Value(index).replaceAllUsesWith(counter);
    return filled;
  }
  auto loop = e.create<scf::ForOp>(e.index(0), extents.front(), e.index(1), tensor);
  Inside inside(e, *loop.getBody());
  counters.push_back(loop.getInductionVar());
  e.create<scf::YieldOp>(
      fillInLoops(e, loop.getRegionIterArg(0), extents.drop_front(), at, body, counters));
  return loop.getResult(0);
}

Object generate(Emitter &e, ArrayRef<Term> extents, ArrayRef<Input> inputs, ScalarBody body) {
  if (extents.empty())
    return body({}, {});

  // The body comes first, since it decides the result's type.
  auto block = std::make_unique<Block>();
  SmallVector<Value> operands;
  SmallVector<Object> scalars;
  SmallVector<AffineMap> maps;
  for (const Input &input : inputs) {
    Type scalar = input.tensor.getScalarType();
    operands.push_back(input.tensor.getValue());
    scalars.emplace_back(block->addArgument(getSignless(scalar), e.getLocation()), scalar);
    auto results = llvm::map_to_vector(input.axes, [&](std::optional<unsigned> axis) {
      return axis ? e.builder.getAffineDimExpr(*axis) : e.builder.getAffineConstantExpr(0);
    });
    maps.push_back(AffineMap::get(extents.size(), 0, results, e.builder.getContext()));
  }
  maps.push_back(e.builder.getMultiDimIdentityMap(extents.size()));

  Type scalar;
  Terms at;
  int64_t generics = ++e.generics;
  {
    Inside inside(e, *block);
    for (size_t axis = 0; axis < extents.size(); ++axis)
      at.push_back(e.term(e.create<linalg::IndexOp>(axis)));
    Object result = body(at, scalars);
    scalar = result.getType();
    e.create<linalg::YieldOp>(result.getValue());
  }
  block->addArgument(getSignless(scalar), e.getLocation());

  Value empty = createEmpty(e, extents, scalar).getValue();
  // Generics cannot nest: CSE would take the inner linalg.index for the outer one.
  if (e.generics > generics)
    return {fillInLoops(e, empty, extents, at, *block), scalar};
  SmallVector<utils::IteratorType> iterators(extents.size(), utils::IteratorType::parallel);
  auto generic = e.create<linalg::GenericOp>(TypeRange(empty.getType()), operands,
                                             ValueRange(empty), maps, iterators);
  generic.getRegion().push_back(block.release());
  return {generic.getResult(0), scalar};
}

Object generate(Emitter &e, ArrayRef<Term> extents, function_ref<Object(ArrayRef<Term>)> body) {
  return generate(e, extents, {}, [&](ArrayRef<Term> at, ArrayRef<Object>) { return body(at); });
}

Term multiply(Emitter &e, ArrayRef<Term> extents) {
  Term product = e.index(1);
  for (Term extent : extents)
    product = product * extent;
  return product;
}

Object extract(Emitter &e, const Object &tensor, ArrayRef<Term> at) {
  Value source = tensor.getValue();
  // Only constants are looked into: any other fold could drop a check or make a `?` static.
  bool isKnown = matchPattern(source, m_Constant()) &&
                 llvm::all_of(at, [](Term index) { return index.getConstant().has_value(); });
  Value scalar = isKnown ? Value(e.fold<tensor::ExtractOp>(source, getValues(at)))
                         : e.create<tensor::ExtractOp>(source, getValues(at)).getResult();
  return {scalar, tensor.getScalarType()};
}

Term linearize(Emitter &e, ArrayRef<Term> at, ArrayRef<Term> extents) {
  Term flat = e.index(0);
  for (auto [index, extent] : llvm::zip(at, extents))
    flat = flat * extent + index;
  return flat;
}

Box Box::whole(Emitter &e, const Object &tensor) {
  return {Terms(tensor.getRank(), e.index(0)), getExtents(e, tensor)};
}

Terms Box::getKeptSizes() const {
  return llvm::filter_to_vector<4>(sizes, [](Term size) { return static_cast<bool>(Value(size)); });
}

namespace {
struct SliceOperands {
  SliceOperands(Emitter &e, const Object &tensor, const Box &box)
      : strides(tensor.getRank(), e.builder.getIndexAttr(1)) {
    for (auto [offset, size, extent] : llvm::zip(box.offsets, box.sizes, tensor.getShape())) {
      // MLIR refuses a static offset at the very end, even for an empty slice.
      bool isAtEnd = offset.getConstant() == extent;
      offsets.push_back(isAtEnd ? Value(offset) : getAsOpFoldResult(Value(offset)));
      sizes.push_back(Value(size) ? getAsOpFoldResult(Value(size)) : e.builder.getIndexAttr(1));
    }
  }
  SmallVector<OpFoldResult> offsets, sizes, strides;
};
} // namespace

/// MLIR takes a slice to drop its first axes of extent 1, even if it keeps one of those.
static bool isAmbiguous(const Box &box) {
  auto isOne = [](Term size) { return Value(size) && size.getConstant() == 1; };
  return llvm::any_of(ArrayRef(box.sizes).drop_until(isOne),
                      [](Term size) { return !Value(size); });
}

static Box keepAllAxes(Emitter &e, Box box) {
  for (Term &size : box.sizes)
    size = Value(size) ? size : e.index(1);
  return box;
}

static Object copy(Emitter &e, ArrayRef<Term> extents, const Input &input) {
  return generate(e, extents, input,
                  [](ArrayRef<Term>, ArrayRef<Object> scalars) { return scalars[0]; });
}

Object extractBox(Emitter &e, const Object &tensor, const Box &box) {
  Terms kept = box.getKeptSizes();
  if (kept.empty())
    return extract(e, tensor, box.offsets);
  if (isAmbiguous(box)) {
    Input input{extractBox(e, tensor, keepAllAxes(e, box)), {}};
    unsigned next = 0;
    for (Term size : box.sizes)
      input.axes.push_back(Value(size) ? std::optional(next++) : std::nullopt);
    return copy(e, kept, input);
  }
  SliceOperands slice(e, tensor, box);
  auto type = getTensorType(e, getShapeOf(kept), getSignless(tensor.getScalarType()));
  return {e.create<tensor::ExtractSliceOp>(type, tensor.getValue(), slice.offsets, slice.sizes,
                                           slice.strides),
          tensor.getScalarType()};
}

Object insertBox(Emitter &e, const Object &tensor, const Box &box, const Object &part) {
  if (!part.isTensor())
    return {e.create<tensor::InsertOp>(part.getValue(), tensor.getValue(), getValues(box.offsets)),
            tensor.getScalarType()};
  Object source = castShape(e, part, getShapeOf(box.getKeptSizes()));
  if (isAmbiguous(box)) {
    Input input{source, {}};
    for (auto [axis, size] : llvm::enumerate(box.sizes))
      if (Value(size))
        input.axes.push_back(axis);
    Box whole = keepAllAxes(e, box);
    return insertBox(e, tensor, whole, copy(e, whole.sizes, input));
  }
  SliceOperands slice(e, tensor, box);
  return {e.create<tensor::InsertSliceOp>(source.getValue(), tensor.getValue(), slice.offsets,
                                          slice.sizes, slice.strides),
          tensor.getScalarType()};
}

/// Checks that the axes of `input` have the extents that they follow, and makes them as static.
static void matchExtents(Emitter &e, Input &input, ArrayRef<Term> extents, StringRef problem) {
  Terms own = getExtents(e, input.tensor);
  SmallVector<int64_t> shape(input.tensor.getShape());
  Term matches = e.constant(e.builder.getI1Type(), 1);
  for (auto [index, axis] : llvm::enumerate(input.axes)) {
    if (!axis || isExtentOf(extents[*axis], input.tensor, index))
      continue;
    matches = matches & own[index].equals(extents[*axis]);
    if (shape[index] == kDynamic)
      shape[index] = extents[*axis].getConstant().value_or(kDynamic);
  }
  // Not even a branch that is ruled out can hold static extents that disagree.
  llvm::SaveAndRestore reachable(e.isUnreachable, false);
  std::string message = phrase("the shapes ", getShapeFormat(extents.size()), " and ",
                               getShapeFormat(own.size()), " ", problem);
  own.insert(own.begin(), extents.begin(), extents.end());
  input.tensor = castShape(e, guard(e, input.tensor, matches, message, own), shape);
}

/// The scalars of a constant, or false.
static bool appendConstants(const Object &row, SmallVectorImpl<Attribute> &scalars) {
  Attribute constant;
  if (isString(row.getScalarType()) || !matchPattern(row.getValue(), m_Constant(&constant)))
    return false;
  if (auto dense = dyn_cast<DenseElementsAttr>(constant))
    llvm::append_range(scalars, dense.getValues<Attribute>());
  else
    scalars.push_back(constant);
  return scalars.size() <= kMaxMembers;
}

static void preferStatic(Emitter &e, MutableArrayRef<Term> extents, const Object &tensor) {
  for (auto [extent, own] : llvm::zip(extents, tensor.getShape()))
    if (own != kDynamic && !extent.getConstant())
      extent = e.index(own);
}

static Object requireExtents(Emitter &e, const Object &tensor, ArrayRef<Term> extents,
                             StringRef problem) {
  Input input{tensor,
              llvm::to_vector_of<std::optional<unsigned>>(llvm::seq<unsigned>(extents.size()))};
  matchExtents(e, input, extents, problem);
  return input.tensor;
}

Object stackRows(Emitter &e, ArrayRef<Object> rows) {
  Type scalar = rows.front().getScalarType();
  Terms extents = getExtents(e, rows.front());
  for (const Object &row : rows) {
    if (row.getRank() != extents.size())
      e.fail("cannot stack ", describe(rows.front()), " and ", describe(row));
    preferStatic(e, extents, row);
  }
  SmallVector<Object> checked(rows);
  if (!extents.empty())
    for (Object &row : checked)
      row = requireExtents(e, row, extents, "cannot be stacked");

  extents.insert(extents.begin(), e.index(static_cast<int64_t>(rows.size())));
  auto type = getTensorType(e, getShapeOf(extents), getSignless(scalar));
  SmallVector<Attribute> constants;
  if (llvm::all_of(checked, [&](const Object &row) { return appendConstants(row, constants); }))
    return {e.create<arith::ConstantOp>(DenseElementsAttr::get(type, constants)), scalar};
  if (extents.size() == 1) {
    auto values = llvm::map_to_vector(checked, [](const Object &row) { return row.getValue(); });
    return {e.create<tensor::FromElementsOp>(type, values), scalar};
  }

  Object stacked = createEmpty(e, extents, scalar);
  Box box{Terms(extents.size(), e.index(0)), extents};
  box.sizes.front() = {};
  for (auto [index, row] : llvm::enumerate(checked)) {
    box.offsets.front() = e.index(static_cast<int64_t>(index));
    stacked = insertBox(e, stacked, box, row);
  }
  return stacked;
}

Object joinTensors(Emitter &e, ArrayRef<Object> parts, size_t axis) {
  Terms extents = getExtents(e, parts.front());
  Term total = e.index(0);
  for (const Object &part : parts) {
    if (part.getRank() != extents.size())
      e.fail("cannot join ", describe(parts.front()), " and ", describe(part));
    preferStatic(e, extents, part);
    total = total + getExtent(e, part, axis);
  }
  Box box{Terms(extents.size(), e.index(0)), extents};
  extents[axis] = total;
  Object joined = createEmpty(e, extents, parts.front().getScalarType());
  for (const Object &part : parts) {
    box.sizes[axis] = getExtent(e, part, axis);
    joined = insertBox(e, joined, box, requireExtents(e, part, box.sizes, "cannot be joined"));
    box.offsets[axis] = box.offsets[axis] + box.sizes[axis];
  }
  return joined;
}

/// Lines up a tensor's last axes with `extents`. Only a static 1 is stretched.
static Input align(Emitter &e, const Object &tensor, ArrayRef<Term> extents) {
  Input input{tensor, {}};
  unsigned axis = extents.size() - tensor.getRank();
  for (int64_t extent : tensor.getShape()) {
    bool isStretched = extent == 1 && extents[axis].getConstant() != 1;
    input.axes.push_back(isStretched ? std::nullopt : std::optional(axis));
    ++axis;
  }
  matchExtents(e, input, extents, "do not broadcast");
  return input;
}

Broadcast broadcast(Emitter &e, ArrayRef<Object> operands) {
  Broadcast result;
  for (const Object &operand : operands) {
    while (result.extents.size() < operand.getRank())
      result.extents.insert(result.extents.begin(), e.index(1));
    size_t skipped = result.extents.size() - operand.getRank();
    for (auto [axis, own] : llvm::enumerate(operand.getShape())) {
      Term &extent = result.extents[skipped + axis];
      if (own != 1 && own != kDynamic && extent.getConstant() != 1 &&
          extent.getConstant().value_or(own) != own) {
        auto tensors =
            llvm::make_filter_range(operands, [](const Object &x) { return x.isTensor(); });
        e.fail(llvm::join(llvm::map_to_vector(tensors, describe), " and "), " do not broadcast");
      }
      if (own != 1 && (extent.getConstant() == 1 || (!extent.getConstant() && own != kDynamic)))
        extent = getExtent(e, operand, axis);
    }
  }
  for (const Object &operand : operands)
    if (operand.isTensor())
      result.inputs.push_back(align(e, operand, result.extents));
  return result;
}

Object broadcastTo(Emitter &e, const Object &value, ArrayRef<Term> extents) {
  if (value.getRank() > extents.size())
    e.fail(describe(value), " does not broadcast to ", countOf(extents.size(), "axis", "axes"));
  if (!value.isTensor())
    return generate(e, extents, [&](ArrayRef<Term>) { return value; });
  Input input = align(e, value, extents);
  if (value.getRank() == extents.size() && !llvm::is_contained(input.axes, std::nullopt))
    return input.tensor;
  return copy(e, extents, input);
}

Object elementwise(Emitter &e, ArrayRef<Object> operands,
                   function_ref<Object(ArrayRef<Object>)> body) {
  Broadcast shape = broadcast(e, operands);
  return generate(e, shape.extents, shape.inputs, [&](ArrayRef<Term>, ArrayRef<Object> scalars) {
    SmallVector<Object> arguments(operands);
    for (Object &argument : arguments)
      if (argument.isTensor())
        argument = scalars.consume_front();
    return body(arguments);
  });
}

} // namespace pipec::frontend
